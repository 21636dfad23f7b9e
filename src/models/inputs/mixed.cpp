// Reents and Urbanczik's last example: half of the inputs are normal, and the others are a fixed
// vector, 0 or B/N. A committee's B is its first teacher.
#include <algorithm>

#include "learnsweep/numerics/vector_algebra.hpp"
#include "models/inputs/entries.hpp"

namespace learnsweep {
namespace {

class MixedInputs final : public InputLaw {
 public:
  explicit MixedInputs(bool on_teacher) : on_teacher_(on_teacher) {}

  [[nodiscard]] std::string identity() const override {
    return on_teacher_ ? "mixed teacher" : "mixed zero";
  }
  [[nodiscard]] bool reducible() const override { return true; }
  [[nodiscard]] Components components() const override {
    return {.kind = Components::Kind::normal, .atom = on_teacher_ ? 1.0 : 0.0};
  }
  [[nodiscard]] bool needs_lane_uniform() const override { return true; }
  [[nodiscard]] bool has_tiny_inputs() const override { return on_teacher_; }
  [[nodiscard]] double activity() const override { return kActivity; }

  void draw(const World& world, VectorStream& stream, ScalarStream& shape,
            std::span<double> x) const override {
    InputLaw::draw(world, stream, shape, x);
    if (shape.uniform() < kActivity) return;
    std::ranges::fill(x, 0.0);
    if (on_teacher_) scale_and_add(1, x, 1 / static_cast<double>(world.size()), world.teachers[0]);
  }

  void reshape(LaneExample& example, double size, const Lanes& uniform) const override {
    const auto replace = [&](Lanes& values, double atom) {
      for (std::size_t i = 0; i < padded(example.lanes); ++i) {
        values[i] = uniform[i] < kActivity ? values[i] : atom;
      }
    };
    replace(example.along.front(), on_teacher_ ? 1 / size : 0);
    for (Lanes& component : example.along.subspan(1)) replace(component, 0);
    replace(example.rest, 0);
  }

 private:
  static constexpr double kActivity = 0.5;
  bool on_teacher_;
};

}  // namespace

void add_mixed_inputs(Catalog& catalog) {
  catalog.add(KeySpec{.name = "atom",
                      .meaning = "the fixed vector of mixed inputs: 0, or the teacher over N",
                      .kind = KeySpec::Kind::choice,
                      .fallback = "zero",
                      .choices = {"zero", "teacher"},
                      .roles = KeyRoles{.examples = true}});
  catalog.add(InputEntry{
      "mixed", "gaussian half of the time, and otherwise a fixed vector",
      [](Keys& keys) { return std::make_unique<MixedInputs>(keys.choice("atom") == "teacher"); }});
}

}  // namespace learnsweep
