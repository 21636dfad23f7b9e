#include "learnsweep/engines/example_sources.hpp"

#include <algorithm>
#include <utility>

#include "engines/shell_examples.hpp"
#include "learnsweep/numerics/vector_algebra.hpp"
#include "models/inputs/stored_examples.hpp"

namespace learnsweep {
namespace {

/// An epoch has about this many input components, which makes its seeding negligible.
constexpr std::int64_t kEpochComponents = 1 << 15;
/// A piece of an input of this length stays in the first cache, beside the teachers' pieces.
constexpr std::size_t kPiece = 1024;

}  // namespace

World make_world(const StreamKey& key, const Process& process) {
  World world{.key = key, .variances = process.inputs().variances(key.size)};
  const Vector teacher_variances = process.inputs().teacher_variances(key.size);
  while (world.teachers.size() < process.teachers()) world.add_teacher(teacher_variances);
  return world;
}

ExampleSource::ExampleSource(const World& world, const InputLaw& law, NoiseNeeds needs)
    : world_(world),
      law_(law),
      needs_(needs),
      x_(padded(world.size())),
      teacher_fields_(world.teachers.size()),
      piece_fields_(world.teachers.size()),
      in_pieces_(law.is_standard_normal() && x_.size() > 8 * kPiece),
      epoch_steps_(std::max<std::int64_t>(1, kEpochComponents / std::ssize(x_))),
      example_{.x = x_, .teacher_fields = teacher_fields_} {
  if (law.reuse() != nullptr) stored_ = std::make_shared<StoredExamples>(world, law, needs);
}

void ExampleSource::draw_input(std::int64_t step) {
  if (step != next_step_ || step == epoch_end_) {
    const std::int64_t epoch = step / epoch_steps_;
    stream_.emplace(world_.key, Purpose::inputs, epoch);
    next_step_ = epoch * epoch_steps_;
    epoch_end_ = next_step_ + epoch_steps_;
  }
  for (; next_step_ <= step; ++next_step_) {
    if (in_pieces_) {
      draw_in_pieces();
      continue;
    }
    ScalarStream shape(world_.key, Purpose::input_shape, next_step_);
    law_.draw(world_, *stream_, shape, x_);
  }
  if (!in_pieces_)
    example_.squared_length = project_with_length(world_.teachers, x_, teacher_fields_.data());
}

// A long input leaves the cache before it is whole, so each piece is projected as it is drawn.
void ExampleSource::draw_in_pieces() {
  example_.squared_length = 0;
  std::ranges::fill(teacher_fields_, 0.0);
  for (std::size_t first = 0; first < x_.size(); first += kPiece) {
    const std::span piece = std::span(x_).subspan(first, std::min(kPiece, x_.size() - first));
    stream_->normals(piece);
    std::ranges::fill(piece.subspan(std::min(piece.size(), world_.size() - first)), 0.0);
    example_.squared_length +=
        project_with_length(world_.teachers, piece, piece_fields_.data(), first);
    for (std::size_t m = 0; m < piece_fields_.size(); ++m) teacher_fields_[m] += piece_fields_[m];
  }
}

void ExampleSource::draw_noise(std::int64_t epoch) {
  const auto stream = [&](int kind) {
    return VectorStream(world_.key, Purpose::label_noise, 3 * epoch + kind);
  };
  if (needs_.normal) stream(0).normals(normals_);
  if (needs_.uniform) stream(1).uniforms(uniforms_);
  if (needs_.flip) stream(2).uniforms(flips_);
  noise_epoch_ = epoch;
}

const Example& ExampleSource::at(std::int64_t step) {
  if (stored_) return stored_->presented(step);
  draw_input(step);
  if (step / kNoiseEpoch != noise_epoch_) draw_noise(step / kNoiseEpoch);
  const std::size_t slot = step % kNoiseEpoch;
  example_.step = step;
  example_.noise = {normals_[slot], uniforms_[slot], flips_[slot]};
  return example_;
}

LaneExampleSource::LaneExampleSource(std::span<const StreamKey> keys, const Process& process,
                                     NoiseNeeds needs)
    : example_{.lanes = keys.size()},
      field_stream_(keys, Purpose::fields),
      rest_stream_(keys, Purpose::chi_squared),
      shape_stream_(keys, Purpose::lane_shape),
      normal_stream_(keys, Purpose::lane_normal),
      uniform_stream_(keys, Purpose::lane_uniform),
      flip_stream_(keys, Purpose::lane_flip),
      components_(kChunk * (process.teachers() + process.followed_vectors())),
      law_(process.inputs()),
      needs_(needs),
      size_(static_cast<double>(process.size())),
      spanned_(process.teachers() + process.followed_vectors()) {
  if (!law_.shells().empty())
    shells_ = std::make_shared<ShellExamples>(keys, process, std::exchange(needs_.rest, false));
}

void LaneExampleSource::draw_chunk(std::int64_t chunk) {
  const auto ready = [chunk](LaneStream& stream) -> LaneStream& {
    if (chunk % kChunksPerEpoch == 0) stream.begin_epoch(chunk / kChunksPerEpoch);
    return stream;
  };
  if (!shells_) ready(field_stream_).normals(components_);
  if (needs_.rest)
    ready(rest_stream_).chi_squared(size_ - static_cast<double>(spanned_), chunk * kChunk, rests_);
  if (law_.needs_lane_uniform()) ready(shape_stream_).uniforms(shapes_);
  if (needs_.normal) ready(normal_stream_).normals(normals_);
  if (needs_.uniform) ready(uniform_stream_).uniforms(uniforms_);
  if (needs_.flip) ready(flip_stream_).uniforms(flips_);
}

const LaneExample& LaneExampleSource::at(std::int64_t step) {
  const std::int64_t chunk = step / kChunk;
  const std::int64_t epoch_start = chunk - chunk % kChunksPerEpoch;
  if (chunk_ < epoch_start || step <= example_.step) chunk_ = epoch_start - 1;
  while (chunk_ < chunk) draw_chunk(++chunk_);

  const std::size_t row = step % kChunk;
  example_.step = step;
  example_.along = std::span(components_).subspan(row * spanned_, spanned_);
  example_.rest = rests_[row];
  if (needs_.normal) example_.normal = normals_[row];
  if (needs_.uniform) example_.uniform = uniforms_[row];
  if (needs_.flip) example_.flip = flips_[row];
  if (shells_) shells_->fill(example_);
  law_.reshape(example_, size_, shapes_[row]);
  return example_;
}

}  // namespace learnsweep
