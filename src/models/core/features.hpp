#pragma once

#include <memory>
#include <span>
#include <vector>

#include "learnsweep/models/process.hpp"
#include "numerics/matrix.hpp"

// With `latent_size: D`, a task draws a latent vector c, and the student sees x = g(F c/√D). This
// is what the rest of the program knows of that. The folder `features` has the ways to compute it.

namespace learnsweep {

class RealInputs;
struct FieldFunction;
struct Overlaps;
struct Rates;
struct Start;

/// One replica's features. Its vectors are along the axes in which its learners work.
class Features {
 public:
  Features(const StreamKey& key, World latent) : key_(key), latent_(std::move(latent)) {}
  virtual ~Features() = default;

  /// Where the teachers are, and the spectrum.
  [[nodiscard]] const World& latent() const { return latent_; }
  [[nodiscard]] World& latent() { return latent_; }

  /// How many examples to draw at once.
  [[nodiscard]] virtual std::size_t block_size() const { return kMaxLanes; }
  /// Fills each column with a fresh input, and with its teachers' fields.
  virtual void draw(VectorStream& stream, Matrix& inputs, Matrix& fields) const = 0;

  /// Q = E[h hᵀ] and R = E[h bᵀ], for a normal c.
  /// A linear map has the same on sphere, binary and student-t inputs, whose covariance is alike.
  [[nodiscard]] virtual Overlaps overlaps(std::span<const Vector> weights) const = 0;
  /// As `Target::inputs_of`, given the loadings that follow from those overlaps.
  [[nodiscard]] virtual std::shared_ptr<const RealInputs> real_inputs(
      std::span<const Vector> weights, const Matrix& loadings,
      const Interruption& interruption) const = 0;
  /// The lower triangle of E[x xᵀ].
  [[nodiscard]] virtual Matrix second_moments() const = 0;
  /// E[x b], for each teacher.
  [[nodiscard]] virtual std::vector<Vector> correlations() const = 0;
  /// The weights whose field comes nearest to each teacher's.
  [[nodiscard]] virtual std::vector<Vector> predictors() const = 0;
  /// Standard normal weights.
  [[nodiscard]] virtual Vector normal_weights(Purpose purpose, std::uint64_t index) const;

  /// Turns N numbers, which lie `stride` apart, from those axes to the features' own.
  virtual void restore(double* /*vector*/, std::size_t /*stride*/) const {}
  /// F by rows, unless `slot` is empty or has it already.
  void write_matrix(std::span<double> slot) const;

 protected:
  static constexpr std::size_t kColumnsInPart = 256;

  [[nodiscard]] std::size_t size() const { return key_.size; }
  [[nodiscard]] const StreamKey& key() const { return key_; }
  /// The columns of F from `first` on, which is a multiple of their usual number.
  [[nodiscard]] Matrix columns_from(std::size_t first) const;

 private:
  StreamKey key_;
  World latent_;
};

/// What all replicas of a point share.
class FeatureLaw {
 public:
  virtual ~FeatureLaw() = default;

  /// D
  [[nodiscard]] virtual std::size_t latent_size() const = 0;
  /// Whether the features and the teachers' fields are drawn as one normal vector, without c.
  [[nodiscard]] virtual bool is_normal() const = 0;
  /// Whether this learner works along their principal axes, where a step costs O(N).
  /// That changes only the rounding, if the learner turns with its inputs. One that treats each
  /// weight apart, as adam does, must get the same examples in the features' own basis, at O(N²).
  [[nodiscard]] bool is_diagonal_for(const Process& process) const {
    return is_normal() && process.is_equivariant();
  }
  [[nodiscard]] virtual World world(const StreamKey& key, const Process& process) const = 0;

  struct Need {
    double seconds;
    double bytes;
  };
  /// To make a replica's features, and so many inputs.
  [[nodiscard]] virtual Need cost(const Process& process, double steps,
                                  std::span<const Quantity> recorded, const Rates& rates) const = 0;
  /// Nominal times: of one vector's overlaps, and of one average over the real inputs.
  [[nodiscard]] virtual double overlap_seconds() const = 0;
  [[nodiscard]] virtual double average_seconds(std::size_t fields,
                                               const FieldFunction& function) const = 0;
};

/// Throws if this replica's features allow no weights with the start's overlaps.
std::vector<Vector> start_on_features(const Start& start, const World& world);

}  // namespace learnsweep
