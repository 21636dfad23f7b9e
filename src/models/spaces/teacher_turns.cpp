// The exact drift of the teachers, for vectors that are held by their overlaps.
//
// Teacher m turns in the plane that it spans with a random unit vector U_m. Rotations of L's
// columns gather U_m in column m, and the turn then mixes that column with column m of R. The later
// columns are a lower triangle again, across all of U_1 to U_m, so the next teacher is served
// alike. That leaves M diagonals above L's own to be cleared.
#include "models/spaces/teacher_turns.hpp"

#include <cmath>

#include "models/spaces/overlap_space.hpp"

namespace learnsweep {

TeacherTurns::TeacherTurns(const RuleProcess& process, std::span<const StreamKey> keys)
    : stream_(keys, Purpose::teacher_drift),
      teachers_(process.teachers()),
      rows_(process.followed_vectors()),
      size_(process.size()),
      components_(teachers_ * kChunk * rows_),
      rests_(teachers_ * kChunk) {
  const auto [rate, interval] = process.teacher_drift();
  const double loss = rate * static_cast<double>(interval) / static_cast<double>(size_);
  sine_ = std::sqrt(-std::expm1(-2 * loss));
  versine_ = -std::expm1(-loss);
}

void TeacherTurns::turn_to(std::int64_t update) {
  const std::int64_t chunk = update / kChunk;
  slot_ = static_cast<std::size_t>(update % kChunk);
  if (chunk == chunk_) return;
  const std::int64_t epoch_start = chunk - chunk % kChunksPerEpoch;
  if (chunk_ < epoch_start || chunk_ > chunk) chunk_ = epoch_start - 1;
  while (chunk_ < chunk) draw_chunk(++chunk_);
}

void TeacherTurns::draw_chunk(std::int64_t chunk) {
  if (chunk % kChunksPerEpoch == 0) stream_.begin_epoch(chunk / kChunksPerEpoch);
  stream_.normals(components_);
  for (std::size_t m = 0; m < teachers_; ++m) {
    const std::uint64_t freedom = size_ - teachers_ - m - rows_;
    // Rejected proposals are replaced from streams by step, so these lie beyond all other uses.
    const auto first =
        (std::int64_t{3} << 61U) + static_cast<std::int64_t>((chunk * teachers_ + m) * kChunk);
    if (freedom > 0) {
      stream_.chi_squared(static_cast<double>(freedom), first,
                          std::span(rests_).subspan(m * kChunk, kChunk));
    }
  }
}

void OverlapSpace::turn_teachers(const TeacherTurns& turns) {
  const std::size_t columns = rows_ + teachers_;
  wide_.resize(std::max(wide_.size(), rows_ * columns));
  // With one teacher, the room that each row has for a step is enough.
  const bool is_in_place = teachers_ == 1;
  Lanes* const triangle = &entry(0, 0, teachers_);
  const auto across = [=, wide = wide_.data()](std::size_t row, std::size_t j) -> Lanes& {
    return is_in_place ? triangle[row_start(row) + j] : wide[row * columns + j];
  };
  if (!is_in_place)
    for_each_pair(rows_, [&](auto k, auto j) { across(k, j) = triangle[row_start(k) + j]; });
  const Pack sine(turns.sine());
  const Pack versine(turns.versine());
  for (std::size_t m = 0; m < teachers_; ++m) {
    const LanePart direction = turns.direction(m);
    gather(direction.along, *direction.rest,
           [&](std::size_t row, std::size_t j) -> Lanes& { return across(row, m + j); });
    for (std::size_t row = 0; row < rows_; ++row) {
      packs([&, &along = entry(0, row, m), &towards = across(row, m)](std::size_t i) {
        const Pack r = get(along, i);
        const Pack u = get(towards, i);
        put(along, i, r + fms(sine, u, versine * r));
        put(towards, i, u - fma(sine, r, versine * u));
      });
    }
  }
  clear_band(teachers_, across);
  if (!is_in_place)
    for_each_pair(rows_, [&](auto k, auto j) { triangle[row_start(k) + j] = across(k, j); });
}

}  // namespace learnsweep
