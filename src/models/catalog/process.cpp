// What a process costs, unless it knows better.
#include "learnsweep/models/process.hpp"

#include <algorithm>
#include <exception>

namespace learnsweep {
namespace {

/// In a world of this size whose teachers are the first axes, which takes no time to make.
double size_at_start(const Process& process, std::size_t size) {
  World world{.key = {.size = size},
              .teachers = std::vector(process.teachers(), Vector(padded(size)))};
  for (std::size_t m = 0; m < process.teachers(); ++m) world.teachers[m][m % size] = 1;
  if (process.inputs().has_variances()) world.variances.assign(padded(size), 1);
  try {
    const std::unique_ptr<State> state = process.start(world);
    return static_cast<double>(Archive::count([&](Archive& each) { state->archive(each); }));
  } catch (const std::exception&) {
    return 0;  // each trajectory will fail with this reason, and save nothing
  }
}

}  // namespace

double Process::state_size(Engine engine, std::int64_t /*steps*/) const {
  if (engine == Engine::reduced)
    return static_cast<double>(Archive::count([&](Archive& each) { lanes()->archive(0, each); }));
  // The small sizes have the same padding as N, so Newton's formula is exact with or without it.
  constexpr std::size_t kRoomForUnits = 64;
  const std::size_t least =
      padded(std::min(teachers() + students(), kRoomForUnits)) + size() % kPadding;
  if (size() <= least + 2 * kPadding) return size_at_start(*this, size());
  const double first = size_at_start(*this, least);
  const double second = size_at_start(*this, least + kPadding);
  const double third = size_at_start(*this, least + 2 * kPadding);
  const double strides = static_cast<double>(size() - least) / kPadding;
  return first + strides * (second - first + (strides - 1) / 2 * (third - 2 * second + first));
}

Cost Process::cost(Engine engine, std::int64_t steps,
                   std::span<const Quantity> /*quantities*/) const {
  const double numbers = state_size(engine, steps);
  const bool is_in_lanes = engine == Engine::reduced || has_lane_vectors();
  // One pass finds the fields and one moves the weights. Overlaps must be rotated besides.
  const double passes = engine == Engine::reduced ? 8 : 2;
  return {.step_seconds = is_in_lanes ? 0 : 3e-8,
          .observation_seconds = 3e-7,
          .memory_bytes = numbers * sizeof(double),
          .state_size = numbers,
          .step_vector_adds = passes * numbers};
}

}  // namespace learnsweep
