#pragma once

#include <cstdint>
#include <vector>

#include "learnsweep/engines/example_sources.hpp"

namespace learnsweep {

/// Turns one replica's teachers on the full engine. With a rate of 0 it does and saves nothing.
class DriftingTeachers {
 public:
  /// `world` must outlive it.
  DriftingTeachers(World& world, const TeacherDrift& drift);

  /// Call once every learner has had the example `step`.
  void after(std::int64_t step) {
    if (!towards_.empty() && (step + 1) % interval_ == 0) turn(step / interval_);
  }
  void archive(Archive& archive);

 private:
  void turn(std::int64_t update);
  void draw(std::int64_t update);
  /// Makes direction m perpendicular to the teachers and to the earlier directions.
  void straighten(std::size_t m);
  void restore_orthonormality();

  World& world_;  ///< that of the teachers, which with features is the latent one
  std::int64_t interval_;
  double cosine_;
  double sine_;
  std::vector<Vector> towards_;  ///< a direction for each teacher, of any length
  std::vector<double> squared_lengths_;
  std::vector<double> parts_;  ///< scratch for a direction's projections
  EpochStream normals_;
};

}  // namespace learnsweep
