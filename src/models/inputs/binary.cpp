// Independent components ±1.
#include <algorithm>

#include "learnsweep/numerics/vector_algebra.hpp"
#include "learnsweep/numerics/vector_stream.hpp"
#include "models/inputs/entries.hpp"

namespace learnsweep {
namespace {

class BinaryInputs final : public InputLaw {
 public:
  [[nodiscard]] std::string identity() const override { return "binary"; }
  [[nodiscard]] Components components() const override { return {Components::Kind::signs}; }
  [[nodiscard]] double nanoseconds_per_component() const override { return 0.17; }

  void draw(const World& world, VectorStream& stream, ScalarStream& /*shape*/,
            std::span<double> x) const override {
    stream.bit_signs(x, x);
    std::ranges::fill(x.subspan(world.size()), 0.0);
  }

  [[nodiscard]] std::optional<double> draw_projected(const World& world, VectorStream& stream,
                                                     std::span<double> x,
                                                     double* fields) const override {
    if (world.teachers.empty()) return std::nullopt;
    fields[0] = stream.bit_signs(x, world.teachers[0]);
    std::ranges::fill(x.subspan(world.size()), 0.0);
    project(std::span(world.teachers).subspan(1), x, fields + 1);
    return static_cast<double>(world.size());
  }
};

}  // namespace

void add_binary_inputs(Catalog& catalog) {
  catalog.add(InputEntry{"binary", "independent components +1 or -1",
                         [](Keys&) { return std::make_unique<BinaryInputs>(); }});
}

}  // namespace learnsweep
