// Independent Student-t components with `dof` degrees of freedom, scaled to variance 1.
#include <algorithm>
#include <cmath>

#include "learnsweep/numerics/vector_stream.hpp"
#include "models/inputs/entries.hpp"

namespace learnsweep {
namespace {

class StudentInputs final : public InputLaw {
 public:
  explicit StudentInputs(double dof) : dof_(dof) {}

  [[nodiscard]] std::string identity() const override { return "student-t " + to_text(dof_); }
  [[nodiscard]] Components components() const override {
    return {.kind = Components::Kind::student_t, .dof = dof_};
  }
  [[nodiscard]] double nanoseconds_per_component() const override { return 2.3; }

  /// E[x⁴/(size + x²)], less the normal law's 3/size. The integral is taken over ln x².
  [[nodiscard]] double tail_share(double size) const override {
    double mass = 0;
    double light = 0;
    for (int node = -240; node < 240; ++node) {
      const double square = std::exp(0.25 * node);
      const double weight =
          std::sqrt(square) * std::exp(-(dof_ + 1) / 2 * std::log1p(square / (dof_ - 2)));
      mass += weight;
      light += weight * square / (1 + square / size);
    }
    return std::max(1 - light / mass - 3 / size, 0.0);
  }

  void draw(const World& world, VectorStream& stream, ScalarStream& /*shape*/,
            std::span<double> x) const override {
    stream.student_t(dof_, x);
    std::ranges::fill(x.subspan(world.size()), 0.0);
  }

 private:
  double dof_;
};

}  // namespace

void add_student_t_inputs(Catalog& catalog) {
  catalog.add(KeySpec{.name = "dof",
                      .meaning = "degrees of freedom of student-t inputs",
                      .bounds = {.low = 2, .high = 1e12, .excludes_low = true},
                      .example = 8.0,
                      .roles = KeyRoles{.examples = true}});
  catalog.add(
      InputEntry{"student-t", "independent heavy-tailed components of variance 1",
                 [](Keys& keys) { return std::make_unique<StudentInputs>(keys.number("dof")); }});
}

}  // namespace learnsweep
