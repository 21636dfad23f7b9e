#pragma once

#include <span>
#include <vector>

#include "learnsweep/numerics/vector_stream.hpp"
#include "models/core/process.hpp"

namespace learnsweep {

/// The directions towards which the teachers turn on the reduced engine. They are a function of
/// the replica and the number of the update.
class TeacherTurns {
 public:
  /// `keys` must outlive it.
  TeacherTurns(const RuleProcess& process, std::span<const StreamKey> keys);

  void turn_to(std::int64_t update);
  /// A normal vector in the directions that the teachers and their earlier turns leave free.
  [[nodiscard]] LanePart direction(std::size_t teacher) const {
    const std::size_t row = teacher * kChunk + slot_;
    return {std::span(components_).subspan(row * rows_, rows_), &rests_[row]};
  }

  [[nodiscard]] double sine() const { return sine_; }
  /// 1 − the angle's cosine, which keeps its digits at large N.
  [[nodiscard]] double versine() const { return versine_; }

 private:
  static constexpr std::int64_t kChunk = 16;
  static constexpr std::int64_t kChunksPerEpoch = 64;

  void draw_chunk(std::int64_t chunk);

  LaneStream stream_;
  double sine_;
  double versine_;
  std::size_t teachers_;
  std::size_t rows_;
  std::uint64_t size_;
  std::vector<Lanes> components_;
  std::vector<Lanes> rests_;
  std::int64_t chunk_ = -1;
  std::size_t slot_ = 0;
};

}  // namespace learnsweep
