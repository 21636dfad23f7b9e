// Independent components ±1.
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
    stream.bit_signs(x, world.size(), {x.data(), x.data()});
  }
  [[nodiscard]] bool is_bit_signs() const override { return true; }
};

}  // namespace

void add_binary_inputs(Catalog& catalog) {
  catalog.add(InputEntry{"binary", "independent components +1 or -1",
                         [](Keys&) { return std::make_unique<BinaryInputs>(); }});
}

}  // namespace learnsweep
