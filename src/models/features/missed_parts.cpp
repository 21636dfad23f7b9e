#include "models/features/missed_parts.hpp"

#include "learnsweep/numerics/vector_algebra.hpp"
#include "models/core/overlaps.hpp"

namespace learnsweep {

World world_with_missed_parts(std::size_t size, std::vector<Vector> seen, bool is_complete) {
  const std::size_t count = seen.size();
  Matrix missed(count, count);
  for_each_pair(is_complete ? 0 : count,
                [&](auto m, auto n) { missed(m, n) = (m == n ? 1 : 0) - dot(seen[m], seen[n]); });
  const Matrix root = semidefinite_root(missed, 0);
  World world{.key = {.size = size + count}};
  for (std::size_t m = 0; m < count; ++m) {
    seen[m].resize(padded(world.size()));
    for (std::size_t n = 0; n < count; ++n) seen[m][size + n] = root(m, n);
    world.add_teacher_along(std::move(seen[m]));
  }
  return world;
}

}  // namespace learnsweep
