#pragma once

#include <array>
#include <cstdint>

namespace learnsweep {

/// Every use of randomness. The numbers are part of the results: add to the list, change none.
enum class Purpose : std::uint8_t {
  teacher = 1,
  start = 2,
  inputs = 3,       ///< components of x, on the full engine
  input_shape = 4,  ///< what a law needs beyond normals: a coin, a cluster
  label_noise = 5,  ///< on the full engine
  fields = 6,       ///< the reduced engine's normals
  chi_squared = 7,  ///< the reduced engine's proposals
  chi_squared_retry = 8,
  lane_shape = 9,    ///< input_shape, on the reduced engine
  lane_normal = 10,  ///< the three kinds of label noise, on the reduced engine
  lane_uniform = 11,
  lane_flip = 12,
  test_sample = 13,  ///< examples drawn to measure an observable
  batch_rest = 14,   ///< a batch's part in the directions that the reduced engine does not follow
  output_weights = 15,
  pooled_inputs = 16,
  pooled_shape = 17,
  pooled_noise = 18,
  order = 19,        ///< in which stored examples come again
  split = 20,        ///< of a data set into its training and test parts
  real_inputs = 21,  ///< for averages over inputs that are not normal
  teacher_drift = 22,
  biases = 23,
  class_noise = 24,  ///< on the fields of the task argmax
  features = 25,     ///< the matrix that makes them, and the key of their latent space
};

/// All that a trajectory's randomness depends on.
struct StreamKey {
  std::uint64_t seed = 1;
  std::uint64_t size = 0;  ///< N
  std::uint64_t replica = 0;
};

/// 256 random bits, a pure function of the arguments (Threefry-4x64).
std::array<std::uint64_t, 4> random_block(const StreamKey& key, Purpose purpose,
                                          std::uint64_t position, std::uint64_t index);

/// Double-precision variates, one at a time, for everything outside the inner loops. Streams at
/// different positions (usually step numbers) are independent.
class ScalarStream {
 public:
  ScalarStream(const StreamKey& key, Purpose purpose, std::uint64_t position = 0)
      : key_(key), purpose_(purpose), position_(position) {}

  std::uint64_t bits();
  /// In the open interval (0, 1).
  double uniform();
  double normal();
  /// Any `dof` ≥ 0.
  double chi_squared(double dof);

 private:
  StreamKey key_;
  Purpose purpose_;
  std::uint64_t position_;
  std::uint64_t drawn_ = 0;
  std::array<std::uint64_t, 4> block_{};
};

}  // namespace learnsweep
