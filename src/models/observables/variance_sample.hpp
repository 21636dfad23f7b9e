#pragma once

#include <cstdint>
#include <vector>

#include "learnsweep/models/process.hpp"
#include "models/averages/field_setting.hpp"

namespace learnsweep {

/// How much of a covariance a learner keeps.
enum class CovarianceShape : std::uint8_t { none, scalar, diagonal, full };

/// A learner's belief about the teacher.
struct Posterior {
  std::span<const double> weights;  ///< padded
  /// By the learner's shape: empty; the one number Tr C; the diagonal; or N × N without padding.
  std::span<const double> covariance;
};

/// What v = xᵀCx is for a test input x = b B + z e + rest, where e is the student's direction
/// across the teacher. The terms in b and z are exact, and the rest is a sample.
struct VarianceSample {
  /// One draw of the rest: its squared length, and C's entries for its direction n.
  struct Rest {
    double squared_length;
    double with_teacher;  ///< BᵀCn
    double with_student;  ///< eᵀCn
    double with_itself;   ///< nᵀCn
  };

  double teacher = 0;       ///< BᵀCB
  double mixed = 0;         ///< BᵀCe
  double student = 0;       ///< eᵀCe
  double mean_of_rest = 0;  ///< E[nᵀCn]
  std::vector<Rest> rests;  ///< empty at N = 2

  /// For C = (trace/N) I and inputs of unit covariance.
  static VarianceSample isotropic(const StreamKey& key, std::int64_t step, double trace);
  static VarianceSample of(const World& world, std::int64_t step, const Posterior& posterior,
                           CovarianceShape shape, const Interruption& interruption);

  /// The part of v in the plane of B and e.
  [[nodiscard]] double in_plane(double b, double z) const {
    return b * b * teacher + 2 * b * z * mixed + z * z * student;
  }
};

}  // namespace learnsweep
