#include "engines/lane_variates.hpp"

#include <algorithm>

#include "learnsweep/numerics/simd.hpp"

namespace learnsweep {

LaneVariates::LaneVariates(std::span<const StreamKey> keys, Purpose purpose, Law law,
                           std::size_t per_step, double dof)
    : own_keys_(keys),
      replicas_(keys.size()),
      epochs_(std::max<std::size_t>(kTapeLanes / replicas_, 1)),
      keys_(replicas_ * epochs_),
      stream_(keys_, purpose),
      law_(law),
      per_step_(per_step),
      dof_(dof),
      rows_(kChunk * per_step) {
  stream_.stagger(replicas_, kChunk * kChunksPerEpoch);
}

void LaneVariates::draw(std::int64_t chunk, std::span<Lanes> rows) {
  if (chunk % kChunksPerEpoch == 0) {
    for (std::size_t lane = 0; lane < keys_.size(); ++lane)
      keys_[lane] = own_keys_[lane % replicas_];
    stream_.begin_epoch(chunk / kChunksPerEpoch);
  }
  if (law_ == Law::normal) stream_.normals(rows);
  if (law_ == Law::uniform) stream_.uniforms(rows);
  if (law_ == Law::chi_squared) stream_.chi_squared(dof_, chunk * kChunk, rows);
}

const double* LaneVariates::on_tape(std::int64_t chunk) {
  const std::int64_t epoch = chunk / kChunksPerEpoch;
  const std::int64_t place = chunk % kChunksPerEpoch;
  if (first_epoch_ < 0 || static_cast<std::size_t>(epoch - first_epoch_) >= epochs_) {
    first_epoch_ = epoch;
    chunks_drawn_ = 0;
  }
  const std::size_t length = rows_.size();
  for (; chunks_drawn_ <= place; ++chunks_drawn_) {
    draw(first_epoch_ * kChunksPerEpoch + chunks_drawn_, rows_);
    const std::size_t start = chunks_drawn_ * kTapeLanes * length;
    tape_.resize(std::max(tape_.size(), start + kTapeLanes * length));
    for (std::size_t j = 0; j < per_step_; ++j) {
      double* const to = &tape_[start + j * kChunk];
      for (std::size_t s = 0; s < kChunk; ++s) {
        const Lanes& row = rows_[s * per_step_ + j];
#pragma GCC unroll 8
        for (std::size_t lane = 0; lane < kTapeLanes; ++lane) to[lane * length + s] = row[lane];
      }
    }
  }
  return &tape_[(place * kTapeLanes + (epoch - first_epoch_) * replicas_) * length];
}

std::span<Lanes> LaneVariates::rows(std::int64_t chunk) {
  if (epochs_ == 1) {
    const std::int64_t epoch = chunk / kChunksPerEpoch;
    if (epoch != first_epoch_ || chunks_drawn_ > chunk % kChunksPerEpoch) chunks_drawn_ = 0;
    first_epoch_ = epoch;
    for (; chunks_drawn_ <= chunk % kChunksPerEpoch; ++chunks_drawn_)
      draw(epoch * kChunksPerEpoch + chunks_drawn_, rows_);
    return rows_;
  }
  const double* const from = on_tape(chunk);
  const std::size_t length = rows_.size();
  for (std::size_t j = 0; j < per_step_; ++j) {
    for (std::size_t s = 0; s < kChunk; ++s) {
      Lanes& row = rows_[s * per_step_ + j];
      // Idle lanes copy the first.
      store(&row[0], Pack(from[j * kChunk + s]));
      for (std::size_t lane = 1; lane < replicas_; ++lane)
        row[lane] = from[lane * length + j * kChunk + s];
    }
  }
  return rows_;
}

void LaneVariates::along_lanes(std::int64_t chunk, Lanes* rows, std::size_t first) {
  const double* const from = on_tape(chunk);
  for (std::size_t j = 0; j < per_step_; ++j) {
    for (std::size_t s = 0; s < kChunk; s += kPackSize)
      store(&rows[j][first + s], load(from + j * kChunk + s));
  }
}

}  // namespace learnsweep
