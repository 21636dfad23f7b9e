#pragma once

#include <cstddef>
#include <functional>
#include <vector>

#include "learnsweep/numerics/vector_stream.hpp"
#include "models/averages/real_inputs.hpp"
#include "numerics/sobol.hpp"

namespace learnsweep {

/// A field this much smaller than its terms is 0 but for rounding.
inline constexpr double kRoundedField = 1e-13;

/// A squared error below this is rounding.
inline constexpr double kLeastError = 1e-28;
/// The work that one average may take, in nanoseconds on the reference machine.
inline constexpr double kMostDraws = 1e10;

/// Computes a function for kMaxLanes inputs at a time.
// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): in the order of their construction
class Evaluator {
 public:
  Evaluator(const FieldFunction& function, std::size_t fields, const StreamKey& key);

  /// The caller fills in each input's ξ.
  [[nodiscard]] std::span<Lanes> coordinates() { return coordinates_; }
  [[nodiscard]] std::span<const Lanes> fields() const { return fields_; }
  /// Until the next call, all values have the same label noise.
  void draw_noise();
  void find_fields(const Matrix& loadings);
  const Lanes& values(const Matrix& loadings);

 private:
  const FieldFunction& function_;
  VectorStream noise_;
  std::vector<Lanes> coordinates_;
  std::vector<Lanes> fields_;
  LaneExample example_;
  Lanes values_;
};

/// Averages for normal fields with several loadings. Without a closed form they are estimates from
/// the same few points, so that their differences have little noise, and no bias.
// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): in the order of their construction
class NormalMeans {
 public:
  NormalMeans(const FieldFunction& function, std::size_t fields, const StreamKey& key);

  /// Takes new points at each call. With `of_size`, it averages the function's absolute value.
  std::vector<double> operator()(std::span<const Matrix> loadings, bool of_size = false);
  /// The time of one average, on the reference machine.
  [[nodiscard]] double nanoseconds() const;

 private:
  const FieldFunction& function_;
  Evaluator evaluator_;
  SobolNormals normals_;
  ScalarStream random_;
};

/// One draw of a sampled average.
struct Draw {
  double value;
  double control = 0;  ///< its mean is 0, and it varies with the value
  /// Its mean is the normal one. While the draws miss that, they may be missing a rare event.
  double witness;
};

/// One average that is being taken.
class Averaging {
 public:
  Averaging(const RealInputs& real, const FieldFunction& averaged, double for_normal_inputs);

  /// Calls `draw`, which appends some draws, until their mean is good enough.
  [[nodiscard]] Average settle(std::size_t least, double nanoseconds_each,
                               const std::function<void(std::vector<Draw>&)>& draw,
                               double most_work = kMostDraws) const;
  /// The mean of the function's absolute value, if its own mean is this.
  [[nodiscard]] double size_at(double mean) const { return std::abs(mean) + cancelled_; }
  [[nodiscard]] std::size_t fields() const { return inputs.loadings().rows(); }
  [[nodiscard]] Evaluator evaluator() const { return {function, fields(), inputs.key()}; }

  const RealInputs& inputs;
  const FieldFunction& function;
  double normal_mean;
  /// The standard error that is worth much work, as a part of the function's mean size.
  double usual_error;

 private:
  double cancelled_ = 0;
};

/// The positions of the streams of `Purpose::real_inputs`.
enum class TestStream : std::uint8_t { noise, shifts, choices, components, lanes, shapes };

inline std::uint64_t position_of(TestStream stream) {
  return static_cast<std::uint64_t>(stream);
}

}  // namespace learnsweep
