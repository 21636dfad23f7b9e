#include "learnsweep/engines/example_sources.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "engines/feature_examples.hpp"
#include "engines/full_streams.hpp"
#include "learnsweep/numerics/vector_algebra.hpp"
#include "models/inputs/stored_examples.hpp"

namespace learnsweep {
namespace {

/// Normals are drawn at full speed only in hundreds, so inputs up to this length come in bulk.
constexpr std::size_t kLongestInBulk = 128;
constexpr std::size_t kInputsInBulk = 8;
/// A piece of an input of this length stays in the first cache, beside the teachers' pieces.
constexpr std::size_t kPiece = 1024;

}  // namespace

World make_world(const StreamKey& key, const Process& process, double pool_bytes) {
  const FeatureLaw* law = process.inputs().features();
  World world = law != nullptr ? law->world(key, process)
                               : draw_world(key, process.inputs(), process.teachers());
  if (const double room = std::min(pool_bytes, KeptPool::wanted_bytes(process)); room > 0)
    world.pool = std::make_shared<KeptPool>(world, room);
  return world;
}

EpochStream::EpochStream(const StreamKey& key, Purpose purpose)
    : key_(key), purpose_(purpose), epoch_steps_(input_epoch_steps(key.size)) {}

VectorStream& EpochStream::seed_for(std::int64_t step) {
  const std::int64_t epoch = step / epoch_steps_;
  next_step_ = epoch * epoch_steps_;
  epoch_end_ = next_step_ + epoch_steps_;
  return stream_.emplace(key_, purpose_, epoch);
}

ExampleSource::ExampleSource(const World& world, const InputLaw& law, NoiseNeeds needs)
    : inputs_(world.key, Purpose::inputs),
      world_(world),
      law_(law),
      needs_(needs),
      x_(padded(world.size())),
      teacher_fields_(world.teachers.size()),
      piece_fields_(world.teachers.size()),
      in_pieces_(law.is_standard_normal() && x_.size() > 8 * kPiece),
      is_signs_(law.is_bit_signs()),
      example_{.x = x_, .teacher_fields = teacher_fields_} {
  // A stream draws its rows of kPadding in pairs, and drops an odd one.
  if (law.is_standard_normal() && x_.size() <= kLongestInBulk)
    bulk_.resize(kInputsInBulk * 2 * padded(x_.size() / 2));
  with_fields_ =
      !world.teachers.empty() && bulk_.empty() && (is_signs_ || law.is_standard_normal());
  if (law.reuse() != nullptr) stored_ = std::make_shared<StoredExamples>(world, law, needs);
  if (world.features && !stored_) features_ = std::make_shared<FeatureExamples>(world);
}

void ExampleSource::draw_input(std::int64_t step) {
  if (features_) return features_->fill(step, example_);
  inputs_.draw_to(step, [&](VectorStream& stream, std::int64_t number, bool is_first) {
    if (is_first) bulk_used_ = kInputsInBulk;
    example_.squared_length = draw_next(stream, number);
  });
}

double ExampleSource::draw_next(VectorStream& stream, std::int64_t step) {
  if (in_pieces_) return draw_in_pieces(stream);
  if (with_fields_) return draw_with_fields(stream);
  if (!bulk_.empty()) {
    draw_in_bulk(stream);
  } else if (const auto length = law_.draw_projected(world_, stream, x_, teacher_fields_.data())) {
    return *length;
  } else {
    ScalarStream shape(world_.key, Purpose::input_shape, step);
    law_.draw(world_, stream, shape, x_);
  }
  return project_with_length(world_.teachers, example_.x, teacher_fields_.data());
}

// The first teacher, and the student or else the next teacher.
double ExampleSource::draw_with_fields(VectorStream& stream) {
  const std::span<const Vector> teachers = world_.teachers;
  const std::size_t taken = leading_ != nullptr ? 1 : std::min<std::size_t>(teachers.size(), 2);
  const VectorStream::Along along{teachers[0].data(),
                                  leading_ != nullptr ? leading_ : teachers[taken - 1].data()};
  const auto [fields, squared_length] = is_signs_ ? stream.bit_signs(x_, world_.size(), along)
                                                  : stream.normals(x_, world_.size(), along);
  teacher_fields_[0] = fields[0];
  if (taken == 2) teacher_fields_[1] = fields[1];
  if (taken < teachers.size()) project(teachers.subspan(taken), x_, &teacher_fields_[taken]);
  example_.projected = leading_;
  example_.projected_field = fields[1];
  return squared_length;
}

void ExampleSource::draw_in_bulk(VectorStream& stream) {
  const std::size_t stride = bulk_.size() / kInputsInBulk;
  if (bulk_used_ == kInputsInBulk) {
    stream.normals(bulk_);
    for (std::size_t first = 0; first < bulk_.size(); first += stride)
      std::fill_n(bulk_.data() + first + world_.size(), x_.size() - world_.size(), 0.0);
    bulk_used_ = 0;
  }
  example_.x = std::span(bulk_).subspan(stride * bulk_used_++, x_.size());
}

// A long input leaves the cache before it is whole, so each piece is projected as it is drawn.
double ExampleSource::draw_in_pieces(VectorStream& stream) {
  double squared_length = 0;
  std::ranges::fill(teacher_fields_, 0.0);
  for (std::size_t first = 0; first < x_.size(); first += kPiece) {
    const std::span piece = std::span(x_).subspan(first, std::min(kPiece, x_.size() - first));
    stream.normals(piece);
    std::ranges::fill(piece.subspan(std::min(piece.size(), world_.size() - first)), 0.0);
    squared_length += project_with_length(world_.teachers, piece, piece_fields_.data(), first);
    for (std::size_t m = 0; m < piece_fields_.size(); ++m) teacher_fields_[m] += piece_fields_[m];
  }
  return squared_length;
}

void ExampleSource::draw_noise(std::int64_t epoch) {
  if (needs_.normal) draw_label_noise(world_.key, epoch, NoiseKind::normal, normals_);
  if (needs_.uniform) draw_label_noise(world_.key, epoch, NoiseKind::uniform, uniforms_);
  if (needs_.flip) draw_label_noise(world_.key, epoch, NoiseKind::flip, flips_);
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

}  // namespace learnsweep
