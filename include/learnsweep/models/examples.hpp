#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "learnsweep/numerics/aligned.hpp"
#include "learnsweep/numerics/lanes.hpp"
#include "learnsweep/numerics/streams.hpp"

namespace learnsweep {

class Features;
class KeptPool;

/// The random numbers from which a task makes its label. Points share them, whatever their noise.
struct LabelNoise {
  double normal = 0;
  double uniform = 0.5;  ///< in (0, 1)
  double flip = 0.5;     ///< another uniform, compared with the probability `flip`
};

/// The fixed part of one replica on the full engine. All points of a block share it.
struct World {
  StreamKey key;
  /// Orthonormal under the input covariance Σ, in random directions.
  std::vector<Vector> teachers;
  /// Σ's diagonal; empty for the identity.
  Vector variances;
  /// If set, it takes the place of a vector of independent standard normal components.
  std::function<Vector(Purpose, std::uint64_t index)> normal_vector;
  /// The roots of `variances`, if they have been worked out.
  Vector spreads;
  /// Null unless the inputs are features of a latent vector. The teachers then belong to that, and
  /// those above are 0. Their fields come from `InputLaw::draw_projected`.
  std::shared_ptr<Features> features;
  /// The first examples of a pool, where there is room to keep them.
  std::shared_ptr<KeptPool> pool;

  [[nodiscard]] std::size_t size() const { return key.size; }
  /// Gives components of variance 1 the variances of Σ.
  void spread(std::span<double> x) const;
  /// uᵀΣv
  [[nodiscard]] double overlap(std::span<const double> u, std::span<const double> v) const;
  /// A random unit vector that is orthogonal to the teachers and to `others`, all under Σ.
  /// Draws with different `index` are independent.
  [[nodiscard]] Vector orthogonal_direction(Purpose purpose, std::uint64_t index,
                                            std::span<const Vector> others = {}) const;
  /// Draws one more teacher, whose components have these variances before it is made orthonormal.
  /// Empty means equal ones.
  void add_teacher(std::span<const double> component_variances);
  /// Makes this vector orthonormal to the teachers, and adds it. False if it lies in their span.
  bool add_teacher_along(Vector direction);
  /// A unit vector in a uniformly random direction.
  [[nodiscard]] Vector random_direction(Purpose purpose, std::uint64_t index) const;
};

/// One example on the full engine.
struct Example {
  std::int64_t step = 0;      ///< examples seen before this one
  std::span<const double> x;  ///< padded
  double squared_length = 0;  ///< |x|²
  std::span<const double> teacher_fields;
  LabelNoise noise;
  // The rest is for stored examples.
  std::uint64_t number = 0;
  bool is_repeat = false;
  double label = 0;  ///< from a data file
  /// The `State::leading_vector` whose field was found while x was drawn, if there is one.
  const double* projected = nullptr;
  double projected_field = 0;
  const double* upcoming = nullptr;  ///< the next input, if it already lies in memory
};

/// The part of each lane's input in one shell, before it is scaled to that shell's variance. Its
/// basis is as in LaneExample, and directions for which the shell has no room hold 0.
struct LanePart {
  std::span<const Lanes> along;
  const Lanes* rest;
};

/// One example for each lane, in an orthonormal basis that begins with the M teachers, goes on
/// with K directions that span the followed vectors with them, and leaves N − M − K others.
// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): users' initialisers rest on this order
struct LaneExample {
  std::int64_t step = 0;
  std::size_t lanes = 0;   ///< in use; the rest of the last Pack holds harmless values
  std::span<Lanes> along;  ///< M teacher fields, then K further components
  Lanes rest;              ///< squared length in the other directions
  /// The members of LabelNoise. Only those that a process asks for are filled.
  Lanes normal, uniform, flip;
  /// If the inputs have shells. Then `along` holds only the teachers' fields.
  std::span<const LanePart> shells;
};

/// Which members of LabelNoise a process reads.
struct NoiseNeeds {
  bool normal = false;
  bool uniform = false;
  bool flip = false;
  bool rest = true;  ///< LaneExample's
};

}  // namespace learnsweep
