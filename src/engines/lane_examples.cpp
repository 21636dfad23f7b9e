// The reduced engine's examples.
#include <algorithm>

#include "engines/lane_variates.hpp"
#include "engines/shell_examples.hpp"
#include "learnsweep/engines/example_sources.hpp"
#include "learnsweep/numerics/simd.hpp"

namespace learnsweep {

LaneExampleSource::LaneExampleSource(std::span<const StreamKey> keys, const Process& process,
                                     NoiseNeeds needs)
    : examples_(LaneVariates::kChunk, {.lanes = keys.size()}),
      law_(process.inputs()),
      size_(static_cast<double>(process.size())),
      spanned_(process.teachers() + process.followed_vectors()) {
  using enum LaneVariates::Law;
  const auto add = [&](Lanes LaneExample::*member, auto... arguments) {
    others_.emplace_back(std::make_shared<LaneVariates>(keys, arguments...), member);
  };
  if (!law_.shells().empty()) {
    shells_ = std::make_shared<ShellExamples>(keys, process, needs.rest);
  } else {
    fields_ = std::make_shared<LaneVariates>(keys, Purpose::fields, normal, spanned_);
    const double freedom = size_ - static_cast<double>(spanned_);
    if (needs.rest) add(&LaneExample::rest, Purpose::chi_squared, chi_squared, 1U, freedom);
  }
  if (law_.needs_lane_uniform())
    shapes_ = std::make_shared<LaneVariates>(keys, Purpose::lane_shape, uniform);
  if (needs.normal) add(&LaneExample::normal, Purpose::lane_normal, normal);
  if (needs.uniform) add(&LaneExample::uniform, Purpose::lane_uniform, uniform);
  if (needs.flip) add(&LaneExample::flip, Purpose::lane_flip, uniform);
  if (keys.size() == 1 && law_.is_standard_normal()) steps_along_.resize(spanned_);
  steps_.along = steps_along_;
}

void LaneExampleSource::draw_chunk(std::int64_t chunk) {
  chunk_ = chunk;
  for (const auto& [variates, member] : others_) {
    const Lanes* row = variates->rows(chunk).data();
    for (LaneExample& example : examples_) {
      double* const to = &(example.*member)[0];
      for_each_pack(example.lanes, [=](std::size_t i) { store(to + i, load(&(*row)[i])); });
      ++row;
    }
  }
  static const Lanes kUnused;
  const std::span<Lanes> fields = fields_ ? fields_->rows(chunk) : std::span<Lanes>();
  const Lanes* const shapes = shapes_ ? shapes_->rows(chunk).data() : nullptr;
  const bool reshapes = !law_.is_standard_normal();
  for (std::size_t s = 0; s < examples_.size(); ++s) {
    LaneExample& example = examples_[s];
    example.step = chunk * LaneVariates::kChunk + static_cast<std::int64_t>(s);
    if (fields.empty()) continue;
    example.along = fields.subspan(s * spanned_, spanned_);
    if (reshapes) law_.reshape(example, size_, shapes != nullptr ? shapes[s] : kUnused);
  }
}

std::span<const LaneExample> LaneExampleSource::stretch(std::int64_t from, std::int64_t to) {
  constexpr std::int64_t kChunk = LaneVariates::kChunk;
  if (from / kChunk != chunk_) draw_chunk(from / kChunk);
  const std::span left = std::span(examples_).subspan(from % kChunk);
  if (!shells_) return left.first(std::min(std::ssize(left), to - from));
  shells_->fill(left.front());
  return left.first(1);
}

const LaneExample& LaneExampleSource::steps_in_lanes(std::int64_t step) {
  const std::int64_t first = step - step % std::int64_t{kMaxLanes};
  if (std::exchange(steps_.step, first) == first) return steps_;
  chunk_ = -1;  // drawing for the tape overwrites its rows
  for (std::size_t lane = 0; lane < kMaxLanes; lane += LaneVariates::kChunk) {
    const std::int64_t chunk = (first + static_cast<std::int64_t>(lane)) / LaneVariates::kChunk;
    fields_->along_lanes(chunk, steps_along_.data(), lane);
    for (const auto& [variates, member] : others_)
      variates->along_lanes(chunk, &(steps_.*member), lane);
  }
  return steps_;
}

}  // namespace learnsweep
