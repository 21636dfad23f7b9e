// Independent normal components. With `condition` above 1 their variances are log-spaced, with that
// ratio between the ends and a mean of 1.
#include <algorithm>
#include <cmath>

#include "learnsweep/numerics/vector_stream.hpp"
#include "models/inputs/entries.hpp"

namespace learnsweep {

void InputLaw::draw(const World& world, VectorStream& stream, ScalarStream& /*shape*/,
                    std::span<double> x) const {
  stream.normals(x);
  std::ranges::fill(x.subspan(world.size()), 0.0);
}

namespace {

class GaussianInputs final : public InputLaw {
 public:
  explicit GaussianInputs(double condition) : condition_(condition) {}

  [[nodiscard]] std::string identity() const override { return "gaussian " + to_text(condition_); }
  [[nodiscard]] Family family() const override { return Family::normal; }
  [[nodiscard]] bool reducible() const override { return condition_ == 1; }
  [[nodiscard]] bool is_standard_normal() const override { return condition_ == 1; }
  [[nodiscard]] bool closes_flow() const override { return condition_ == 1; }

  [[nodiscard]] Vector variances(std::size_t size) const override {
    if (condition_ == 1) return {};
    Vector variances(padded(size));
    double sum = 0;
    for (std::size_t i = 0; i < size; ++i) {
      variances[i] = std::pow(condition_, -static_cast<double>(i) / static_cast<double>(size - 1));
      sum += variances[i];
    }
    for (double& variance : variances) variance *= static_cast<double>(size) / sum;
    return variances;
  }

  void draw(const World& world, VectorStream& stream, ScalarStream& shape,
            std::span<double> x) const override {
    InputLaw::draw(world, stream, shape, x);
    world.spread(x);
  }

 private:
  double condition_;
};

}  // namespace

void add_gaussian_inputs(Catalog& catalog) {
  catalog.add(KeySpec{.name = "condition",
                      .meaning = "ratio of the largest to the smallest variance of gaussian inputs",
                      .fallback = 1.0,
                      .bounds = {.low = 1, .high = 1e12},
                      .roles = KeyRoles{.examples = true}});
  catalog.add(InputEntry{"gaussian", "independent normal components",
                         [](Keys& keys) -> std::unique_ptr<InputLaw> {
                           if (auto shaped = read_spectra(keys)) return shaped;
                           return std::make_unique<GaussianInputs>(keys.number("condition"));
                         }});
}

}  // namespace learnsweep
