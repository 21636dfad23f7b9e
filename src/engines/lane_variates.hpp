#pragma once

#include <array>
#include <span>
#include <vector>

#include "learnsweep/numerics/vector_stream.hpp"

namespace learnsweep {

/// One kind of the reduced engine's random numbers, for a chunk of steps at a time.
///
/// A generator fills a whole register at once. With few replicas its spare lanes draw the epochs
/// that follow, and a tape keeps those numbers until their time.
class LaneVariates {
 public:
  static constexpr std::int64_t kChunk = 16;
  static constexpr std::int64_t kChunksPerEpoch = 64;
  /// The lanes that few replicas fill in this way.
  static constexpr std::size_t kTapeLanes = 8;

  enum class Law : std::uint8_t { normal, uniform, chi_squared };

  /// `keys` must outlive it, and are not read before the first draw.
  LaneVariates(std::span<const StreamKey> keys, Purpose purpose, Law law, std::size_t per_step = 1,
               double dof = 0);
  LaneVariates(const LaneVariates&) = delete;
  LaneVariates& operator=(const LaneVariates&) = delete;

  /// `per_step` rows for each step. The caller may change them, and they last until the next call.
  std::span<Lanes> rows(std::int64_t chunk);
  /// For a single replica: puts the chunk's steps in the lanes from `first` on, of `per_step` rows.
  void along_lanes(std::int64_t chunk, Lanes* rows, std::size_t first);

 private:
  void draw(std::int64_t chunk, std::span<Lanes> rows);
  /// The first replica's numbers, row by row with the steps innermost. The others' follow.
  const double* on_tape(std::int64_t chunk);

  std::span<const StreamKey> own_keys_;
  std::size_t replicas_;
  std::size_t epochs_;           ///< drawn at once
  std::vector<StreamKey> keys_;  ///< those again for each epoch
  LaneStream stream_;
  Law law_;
  std::size_t per_step_;
  double dof_;
  std::vector<Lanes> rows_;
  std::vector<double> tape_;
  std::int64_t first_epoch_ = -1;
  std::int64_t chunks_drawn_ = 0;  ///< of that epoch
};

}  // namespace learnsweep
