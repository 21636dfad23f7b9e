#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "learnsweep/models/process.hpp"
#include "learnsweep/numerics/vector_stream.hpp"

// The examples of a trajectory are a pure function of its key, the input law and the step. Asking
// for steps in order is fast; a jump costs up to an epoch's worth of draws.

namespace learnsweep {

class ShellExamples;
class StoredExamples;

/// The teachers and the input covariance of one replica.
World make_world(const StreamKey& key, const Process& process);

/// One replica's examples on the full engine.
class ExampleSource {
 public:
  /// `world` and `law` must outlive it.
  ExampleSource(const World& world, const InputLaw& law, NoiseNeeds needs);

  /// Valid until the next call.
  const Example& at(std::int64_t step);

 private:
  static constexpr std::int64_t kNoiseEpoch = 256;

  void draw_input(std::int64_t step);
  void draw_in_pieces();
  void draw_noise(std::int64_t epoch);

  const World& world_;
  const InputLaw& law_;
  NoiseNeeds needs_;
  Vector x_;
  std::vector<double> teacher_fields_, piece_fields_;
  bool in_pieces_;
  std::int64_t epoch_steps_;
  std::int64_t next_step_ = -1;
  std::int64_t epoch_end_ = -1;
  std::optional<VectorStream> stream_;
  std::int64_t noise_epoch_ = -1;
  std::array<double, kNoiseEpoch> normals_{}, uniforms_{}, flips_{};
  Example example_;
  std::shared_ptr<StoredExamples> stored_;  ///< null for fresh examples
};

/// The examples of up to kMaxLanes replicas on the reduced engine.
class LaneExampleSource {
 public:
  /// `keys` and `process` must outlive it.
  LaneExampleSource(std::span<const StreamKey> keys, const Process& process, NoiseNeeds needs);

  /// Valid until the next call.
  const LaneExample& at(std::int64_t step);

 private:
  /// Variates are drawn for this many steps at once.
  static constexpr std::int64_t kChunk = 16;
  static constexpr std::int64_t kChunksPerEpoch = 64;
  using Chunk = std::array<Lanes, kChunk>;

  void draw_chunk(std::int64_t chunk);

  LaneExample example_;
  Chunk rests_, shapes_, normals_, uniforms_, flips_;
  LaneStream field_stream_, rest_stream_, shape_stream_, normal_stream_, uniform_stream_,
      flip_stream_;
  std::vector<Lanes> components_;
  const InputLaw& law_;
  NoiseNeeds needs_;
  double size_;
  std::size_t spanned_;  ///< M + K
  std::int64_t chunk_ = -1;
  std::shared_ptr<ShellExamples> shells_;  ///< null without shells
};

}  // namespace learnsweep
