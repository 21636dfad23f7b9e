#include "engines/shell_examples.hpp"

#include <algorithm>
#include <cmath>

#include "learnsweep/numerics/simd.hpp"
#include "models/inputs/shells.hpp"

namespace learnsweep {
namespace {

/// Up to here a sum of squares is faster than proposals, of which many would be rejected.
constexpr std::uint64_t kMostSquares = 6;

}  // namespace

ShellExamples::ShellExamples(std::span<const StreamKey> keys, const Process& process,
                             bool needs_rest)
    : shells_(process.inputs().shells()),
      lanes_(keys.size()),
      teachers_(process.teachers()),
      width_(teachers_ + process.followed_vectors()),
      needs_rest_(needs_rest),
      field_stream_(keys, Purpose::fields),
      rest_stream_(keys, Purpose::chi_squared),
      components_(shells_.size() * kChunk * width_),
      rests_(shells_.size() * kChunk),
      loadings_(shells_.size() * teachers_ * (teachers_ + 1) / 2),
      fields_(teachers_),
      scratch_(kChunk),
      parts_(shells_.size()) {
  for (std::size_t lane = 0; lane < lanes_; ++lane) {
    const World world = shell_world(keys[lane], shells_, teachers_, width_);
    auto loading = loadings_.begin();
    for (std::size_t m = 0; m < teachers_; ++m) {
      for (std::size_t s = 0; s < shells_.size(); ++s) {
        for (std::size_t j = 0; j <= m; ++j)
          (*loading++)[lane] = std::sqrt(shells_[s].variance) * world.teachers[m][s * width_ + j];
      }
    }
  }
}

void ShellExamples::draw_rests(std::size_t shell, std::int64_t chunk) {
  const std::span rests = std::span(rests_).subspan(shell * kChunk, kChunk);
  const std::uint64_t freedom = shells_[shell].size - width_;
  if (freedom > kMostSquares) {
    const auto place = static_cast<std::uint64_t>(chunk) * shells_.size() + shell;
    rest_stream_.chi_squared(static_cast<double>(freedom),
                             static_cast<std::int64_t>(place * kChunk), rests);
    return;
  }
  for (std::uint64_t n = 0; n < freedom; ++n) {
    rest_stream_.normals(scratch_);
    for (std::size_t row = 0; row < rests.size(); ++row) {
      for_each_pack(lanes_, [&](std::size_t i) {
        const Pack z = load(&scratch_[row][i]);
        store(&rests[row][i], fma(z, z, n > 0 ? load(&rests[row][i]) : Pack(0.0)));
      });
    }
  }
}

void ShellExamples::draw_chunk(std::int64_t chunk) {
  if (chunk % kChunksPerEpoch == 0) {
    field_stream_.begin_epoch(chunk / kChunksPerEpoch);
    rest_stream_.begin_epoch(chunk / kChunksPerEpoch);
  }
  field_stream_.normals(components_);
  for (std::size_t s = 0; s < shells_.size(); ++s) {
    if (needs_rest_ && shells_[s].size > width_) draw_rests(s, chunk);
    for (std::uint64_t j = shells_[s].size; j < width_; ++j) {
      for (std::size_t row = 0; row < kChunk; ++row)
        components_[(s * kChunk + row) * width_ + j] = {};
    }
  }
}

void ShellExamples::find_teacher_fields() {
  const Lanes* first = loadings_.data();
  for (std::size_t m = 0; m < teachers_; ++m) {
    for (std::size_t block = 0; block < lanes_; block += kPadding) {
      auto sums = zero_packs<kPadding / kPackSize>();
      const Lanes* loading = first;
      for (const LanePart& part : parts_) {
        for (std::size_t j = 0; j <= m; ++j, ++loading) {
          for (std::size_t n = 0; n < sums.size(); ++n) {
            const std::size_t i = block + n * kPackSize;
            sums[n] = fma(load(&(*loading)[i]), load(&part.along[j][i]), sums[n]);
          }
        }
      }
      for (std::size_t n = 0; n < sums.size(); ++n)
        store(&fields_[m][block + n * kPackSize], sums[n]);
    }
    first += parts_.size() * (m + 1);
  }
}

void ShellExamples::fill(LaneExample& example) {
  const std::int64_t chunk = example.step / kChunk;
  const std::int64_t epoch_start = chunk - chunk % kChunksPerEpoch;
  if (chunk_ < epoch_start || chunk_ > chunk) chunk_ = epoch_start - 1;
  while (chunk_ < chunk) draw_chunk(++chunk_);

  for (std::size_t s = 0; s < parts_.size(); ++s) {
    const std::size_t row = s * kChunk + example.step % kChunk;
    parts_[s] = {std::span(components_).subspan(row * width_, width_), &rests_[row]};
  }
  find_teacher_fields();
  example.along = fields_;
  example.shells = parts_;
}

}  // namespace learnsweep
