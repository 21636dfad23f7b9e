#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "learnsweep/models/process.hpp"
#include "learnsweep/numerics/vector_stream.hpp"

namespace learnsweep {

/// The inputs of up to kMaxLanes replicas, shell by shell, and the teachers' fields that they give.
class ShellExamples {
 public:
  /// `keys` and `process` must outlive it.
  ShellExamples(std::span<const StreamKey> keys, const Process& process, bool needs_rest);

  /// Sets `along` and `shells`, for the example's step.
  void fill(LaneExample& example);

 private:
  /// Fewer steps at once than without shells, so that the variates stay in the cache.
  static constexpr std::int64_t kChunk = 8;
  static constexpr std::int64_t kChunksPerEpoch = 128;

  void draw_chunk(std::int64_t chunk);
  void draw_rests(std::size_t shell, std::int64_t chunk);
  void find_teacher_fields();

  std::span<const Shell> shells_;
  std::size_t lanes_;
  std::size_t teachers_;
  std::size_t width_;  ///< the directions that are followed in each shell
  bool needs_rest_;
  LaneStream field_stream_, rest_stream_;
  std::vector<Lanes> components_;  ///< by shell, step and direction
  std::vector<Lanes> rests_;       ///< by shell and step
  std::vector<Lanes> loadings_;    ///< by teacher, shell and direction
  std::vector<Lanes> fields_, scratch_;
  std::vector<LanePart> parts_;
  std::int64_t chunk_ = -1;
};

}  // namespace learnsweep
