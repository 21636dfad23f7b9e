// Averages over keyed test inputs. The normal vector from which each was made is its control.
#include <array>

#include "learnsweep/numerics/vector_algebra.hpp"
#include "models/averages/methods.hpp"

namespace learnsweep {
namespace {

constexpr std::size_t kLeastInputs = 1024;

/// The evaluator holds the coordinates of the normal inputs, and `reshape` gives it the real ones.
template <class Reshape>
void add_pairs(const Averaging& averaging, Evaluator& evaluator, std::vector<Draw>& draws,
               const Reshape& reshape) {
  evaluator.draw_noise();
  const Lanes normal = evaluator.values(averaging.inputs.loadings());
  reshape();
  const Lanes& real = evaluator.values(averaging.inputs.loadings());
  for (std::size_t i = 0; i < kMaxLanes; ++i)
    draws.push_back({real[i], normal[i] - averaging.normal_mean, normal[i]});
}

}  // namespace

Average over_reshaped_fields(const Averaging& averaging) {
  const StreamKey& key = averaging.inputs.key();
  const auto size = static_cast<double>(key.size);
  const auto fields = static_cast<double>(averaging.fields());
  std::array<StreamKey, kMaxLanes> keys;
  ScalarStream seeds(key, Purpose::real_inputs, position_of(TestStream::lanes));
  for (StreamKey& own : keys) own = {seeds.bits(), key.size, key.replica};
  LaneStream lanes(keys, Purpose::real_inputs);
  lanes.begin_epoch(0);
  VectorStream stream(key, Purpose::real_inputs, position_of(TestStream::components));
  Evaluator evaluator = averaging.evaluator();
  LaneExample example{.lanes = kMaxLanes, .along = evaluator.coordinates()};
  std::array<Lanes, 8> rests;
  Lanes uniform;
  const double each = 8 + 2 * averaging.function.nanoseconds + fields * (2 + 0.2 * fields);
  return averaging.settle(kLeastInputs, each, [&](std::vector<Draw>& draws) {
    lanes.chi_squared(size - fields, example.step, rests);
    for (const Lanes& rest : rests) {
      for (Lanes& coordinate : example.along) stream.normals(coordinate.value);
      if (averaging.inputs.law().needs_lane_uniform()) stream.uniforms(uniform.value);
      example.rest = rest;
      add_pairs(averaging, evaluator, draws,
                [&] { averaging.inputs.law().reshape(example, size, uniform); });
      ++example.step;
    }
  });
}

Average over_drawn_inputs(const Averaging& averaging) {
  const RealInputs& inputs = averaging.inputs;
  const World& world = inputs.world();
  VectorStream stream(world.key, Purpose::real_inputs, position_of(TestStream::components));
  ScalarStream shape(world.key, Purpose::real_inputs, position_of(TestStream::shapes));
  Evaluator evaluator = averaging.evaluator();
  Vector x(padded(world.size()));
  std::vector<double> along(averaging.fields());
  std::vector<Lanes> real(along.size());
  const auto note = [&](std::span<Lanes> coordinates, std::size_t lane) {
    project(inputs.directions(), x, along.data());
    for (std::size_t n = 0; n < along.size(); ++n) coordinates[n][lane] = along[n];
  };
  const double per_component =
      0.6 + inputs.law().nanoseconds_per_component() + 0.2 * static_cast<double>(along.size());
  const double each =
      50 + 2 * averaging.function.nanoseconds + per_component * static_cast<double>(x.size());
  return averaging.settle(kLeastInputs, each, [&](std::vector<Draw>& draws) {
    for (std::size_t lane = 0; lane < kMaxLanes; ++lane) {
      VectorStream before = stream;
      inputs.law().draw(world, stream, shape, x);
      note(real, lane);
      before.normals(x);
      world.spread(x);
      note(evaluator.coordinates(), lane);
      // The next input shares no random number with this control, however few the law has used.
      stream = VectorStream({shape.bits(), world.key.size}, Purpose::real_inputs, 0);
    }
    add_pairs(averaging, evaluator, draws,
              [&] { std::ranges::copy(real, evaluator.coordinates().begin()); });
  });
}

}  // namespace learnsweep
