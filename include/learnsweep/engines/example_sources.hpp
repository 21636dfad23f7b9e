#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "learnsweep/models/process.hpp"
#include "learnsweep/numerics/vector_stream.hpp"

// The examples of a trajectory are a pure function of its key, the input law and the step. Asking
// for steps in order is fast; a jump costs up to an epoch's worth of draws.

namespace learnsweep {

class FeatureExamples;
class LaneVariates;
class ShellExamples;
class StoredExamples;

/// The teachers and the input covariance of one replica, and room for so much of its pool.
World make_world(const StreamKey& key, const Process& process, double pool_bytes = 0);

/// A replica's stream of N-vectors, in which any step can be taken up.
class EpochStream {
 public:
  EpochStream(const StreamKey& key, Purpose purpose);

  /// Calls `draw(stream, number, is_first)` for `step`, and before that for the steps of its epoch
  /// that must be passed over. `is_first` says that the stream has just been seeded.
  template <class Draw>
  void draw_to(std::int64_t step, const Draw& draw) {
    bool is_first = step != next_step_ || step == epoch_end_;
    VectorStream& stream = is_first || !stream_ ? seed_for(step) : *stream_;
    for (; next_step_ <= step; ++next_step_)
      draw(stream, next_step_, std::exchange(is_first, false));
  }

 private:
  VectorStream& seed_for(std::int64_t step);

  StreamKey key_;
  Purpose purpose_;
  std::int64_t epoch_steps_;
  std::int64_t next_step_ = -1;
  std::int64_t epoch_end_ = -1;
  std::optional<VectorStream> stream_;
};

/// One replica's examples on the full engine.
class ExampleSource {
 public:
  static constexpr std::int64_t kNoiseEpoch = 256;

  /// `world` and `law` must outlive it.
  ExampleSource(const World& world, const InputLaw& law, NoiseNeeds needs);

  /// The next examples may come with the field of this `State::leading_vector`.
  void project_onto(const double* vector) { leading_ = vector; }
  /// Valid until the next call.
  const Example& at(std::int64_t step);

 private:
  void draw_input(std::int64_t step);
  /// These three return |x|².
  double draw_next(VectorStream& stream, std::int64_t step);
  double draw_in_pieces(VectorStream& stream);
  double draw_with_fields(VectorStream& stream);
  void draw_in_bulk(VectorStream& stream);
  void draw_noise(std::int64_t epoch);

  EpochStream inputs_;
  const World& world_;
  const InputLaw& law_;
  NoiseNeeds needs_;
  Vector x_;
  std::vector<double> teacher_fields_, piece_fields_;
  bool in_pieces_;
  bool is_signs_;
  bool with_fields_ = false;
  const double* leading_ = nullptr;
  Vector bulk_;  ///< several short inputs, or empty
  std::size_t bulk_used_ = 0;
  std::int64_t noise_epoch_ = -1;
  std::array<double, kNoiseEpoch> normals_{}, uniforms_{}, flips_{};
  Example example_;
  std::shared_ptr<StoredExamples> stored_;     ///< null for fresh examples
  std::shared_ptr<FeatureExamples> features_;  ///< null unless fresh examples have features
};

/// The examples of up to kMaxLanes replicas on the reduced engine.
class LaneExampleSource {
 public:
  /// `keys` and `process` must outlive it.
  LaneExampleSource(std::span<const StreamKey> keys, const Process& process, NoiseNeeds needs);

  /// Valid until the next call.
  const LaneExample& at(std::int64_t step) { return stretch(step, step + 1).front(); }
  /// Likewise, the steps from `from` on: at least one, and none from `to` on.
  std::span<const LaneExample> stretch(std::int64_t from, std::int64_t to);

  /// Whether there is a single replica, with plain Gaussian inputs.
  [[nodiscard]] bool has_steps_in_lanes() const { return !steps_along_.empty(); }
  /// If so: its examples for kMaxLanes steps, one in each lane, among which is `step`.
  const LaneExample& steps_in_lanes(std::int64_t step);

 private:
  using Variates = std::shared_ptr<LaneVariates>;

  void draw_chunk(std::int64_t chunk);

  LaneExample steps_{.step = -1, .lanes = kMaxLanes};
  std::vector<Lanes> steps_along_;
  std::vector<LaneExample> examples_;  ///< of one chunk
  Variates fields_, shapes_;           ///< null if they are not needed
  std::vector<std::pair<Variates, Lanes LaneExample::*>> others_;
  const InputLaw& law_;
  double size_;
  std::size_t spanned_;  ///< M + K
  std::int64_t chunk_ = -1;
  std::shared_ptr<ShellExamples> shells_;  ///< null without shells
};

}  // namespace learnsweep
