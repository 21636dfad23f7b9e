#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "learnsweep/models/examples.hpp"

namespace learnsweep {

class DataSet;
class FeatureLaw;
class VectorStream;

/// Neighbouring components with equal variances, in the inputs and in the teachers.
struct Shell {
  std::uint64_t size;
  double variance;
  double teacher_variance;
  /// If so, `teacher_variance` is the square of each of the teacher's components.
  bool has_fixed_teacher = false;
};

/// A finite set of examples, which come in turn and then again.
struct Reuse {
  std::uint64_t training = 1;
  std::uint64_t test = 0;  ///< the last ones of a data set
  bool with_replacement = false;
};

/// What is known of the components of x. The more that is, the faster `eg` and mean(…) are found.
struct Components {
  enum class Kind : std::uint8_t {
    unknown,
    normal,       ///< but for the share 1 − `InputLaw::activity` of the inputs, which are `atom`
    sphere,       ///< |x|² = N, in a uniform direction
    independent,  ///< with one symmetric law of variance 1, whose tails are light
    signs,
    student_t,
  };

  Kind kind = Kind::unknown;
  double kurtosis = 0;  ///< E x⁴ − 3, of `independent` ones
  double dof = 0;
  double atom = 0;  ///< in units of the first teacher over N
};

/// The distribution of the inputs. The engines draw a standard normal vector, and the law reshapes
/// it; so the base class is the law `gaussian` with a unit covariance.
class InputLaw {
 public:
  virtual ~InputLaw() = default;

  /// Equal for two laws just if they turn the same random numbers into the same inputs.
  [[nodiscard]] virtual std::string identity() const = 0;

  enum class Family : std::uint8_t { other, normal, sphere };
  /// Whether x is exactly normal, or uniform on a sphere. Opper's asymptotes are known for those.
  [[nodiscard]] virtual Family family() const { return Family::other; }

  [[nodiscard]] virtual Components components() const {
    if (family() == Family::normal || is_standard_normal()) return {Components::Kind::normal};
    return {family() == Family::sphere ? Components::Kind::sphere : Components::Kind::unknown};
  }
  /// The law of an example that no learner has seen.
  [[nodiscard]] virtual const InputLaw& fresh() const { return *this; }

  /// Σ's diagonal, padded; empty for the identity.
  [[nodiscard]] virtual Vector variances(std::size_t /*size*/) const { return {}; }
  [[nodiscard]] virtual bool has_variances() const { return !variances(2).empty(); }
  /// Likewise, the mean squares of the first teacher's components before it is normalised.
  [[nodiscard]] virtual Vector teacher_variances(std::size_t /*size*/) const { return {}; }
  /// Those components themselves, for the teacher with this index; empty if they are random.
  [[nodiscard]] virtual Vector fixed_teacher(std::size_t /*size*/, std::size_t /*index*/) const {
    return {};
  }
  /// Null unless the inputs are features of a latent vector.
  [[nodiscard]] virtual const FeatureLaw* features() const { return nullptr; }
  /// Empty unless the inputs are normal, and invariant under rotations within each of these.
  [[nodiscard]] virtual std::span<const Shell> shells() const { return {}; }

  /// Null if every example is fresh.
  [[nodiscard]] virtual const Reuse* reuse() const { return nullptr; }
  [[nodiscard]] virtual bool is_from_file() const { return false; }
  /// Null unless the examples come from a file. Throws if that cannot be read.
  [[nodiscard]] virtual std::shared_ptr<const DataSet> data() const { return nullptr; }
  /// The memory for those, which all threads share.
  [[nodiscard]] virtual double data_bytes() const { return 0; }

  /// Fills the padded `x` from `stream`. How much it draws must depend on N alone. `shape` serves
  /// for anything else, and is this step's own.
  virtual void draw(const World& world, VectorStream& stream, ScalarStream& shape,
                    std::span<double> x) const;

  /// An optional fast path: `draw`, and the teachers' fields too. Returns |x|², or else does
  /// nothing.
  [[nodiscard]] virtual std::optional<double> draw_projected(const World& /*world*/,
                                                             VectorStream& /*stream*/,
                                                             std::span<double> /*x*/,
                                                             double* /*fields*/) const {
    return std::nullopt;
  }

  /// Whether the law is invariant under rotations about the teachers, so that the reduced engine
  /// is exact.
  [[nodiscard]] virtual bool reducible() const { return false; }
  /// Whether `draw` is the default one. The engine may then draw long inputs its own, faster way.
  [[nodiscard]] virtual bool is_standard_normal() const { return false; }
  /// Likewise, whether it is `VectorStream::bit_signs`.
  [[nodiscard]] virtual bool is_bit_signs() const { return false; }
  /// Whether x is standard normal across the teachers, whatever it is along them.
  [[nodiscard]] virtual bool is_normal_across() const { return is_standard_normal(); }
  /// Turns the lanes' standard normal inputs into this law's. `uniform` is fresh at each step if
  /// `needs_lane_uniform`.
  virtual void reshape(LaneExample& /*example*/, double /*size*/, const Lanes& /*uniform*/) const {}
  [[nodiscard]] virtual bool needs_lane_uniform() const { return false; }

  /// Whether the fields tend to those of unit Gaussian inputs as N grows, so that flows hold.
  [[nodiscard]] virtual bool closes_flow() const { return true; }
  /// How far they still are from that in `size` dimensions, through heavy tails: the share of the
  /// variance that comes from single components as large as all others together.
  [[nodiscard]] virtual double tail_share(double /*size*/) const { return 0; }
  /// The fraction of examples that move a learner as N → ∞.
  [[nodiscard]] virtual double activity() const { return 1; }
  /// Whether some inputs shrink with N without being 0. A learner that is sure of its labels can be
  /// moved far by one of them.
  [[nodiscard]] virtual bool has_tiny_inputs() const { return false; }
  /// The nominal time to draw one component.
  [[nodiscard]] virtual double nanoseconds_per_component() const { return 0.6; }
};

/// One replica's teachers and input covariance, for a law without features.
World draw_world(const StreamKey& key, const InputLaw& law, std::size_t teachers);

}  // namespace learnsweep
