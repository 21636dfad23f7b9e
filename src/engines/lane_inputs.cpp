#include "engines/lane_inputs.hpp"

#include "learnsweep/numerics/simd.hpp"

namespace learnsweep {
namespace {

constexpr auto kStepsInGroup = static_cast<std::int64_t>(LaneVectorStream::kVectors);

std::vector<StreamKey> keys_of(std::span<const World> worlds) {
  std::vector<StreamKey> keys;
  keys.reserve(worlds.size());
  for (const World& world : worlds) keys.push_back(world.key);
  return keys;
}

}  // namespace

LaneInputs::LaneInputs(std::span<const World> worlds, const InputLaw& law, NoiseNeeds needs,
                       bool needs_squared_length, bool teachers_drift)
    : input_{.example = {.lanes = worlds.size()}},
      teacher_fields_(worlds[0].teachers.size()),
      keys_(keys_of(worlds)),
      stream_(keys_, Purpose::inputs, worlds[0].size()),
      needs_squared_length_(needs_squared_length),
      epoch_groups_(input_epoch_steps(worlds[0].size()) / kStepsInGroup),
      rows_(lane_rows(worlds[0].size())),
      teachers_(teacher_fields_.size() * rows_),
      components_(kStepsInGroup * rows_) {
  input_.example.along = teacher_fields_;
  if (!law.is_standard_normal() || teachers_drift) {
    for (const World& world : worlds) sources_.emplace_back(world, law, needs);
    input_.x = std::span(components_).first(rows_);
    return;
  }
  for (std::size_t lane = 0; lane < worlds.size(); ++lane) {
    for (std::size_t j = 0; j < teachers_.size(); ++j)
      teachers_[j][lane] = worlds[lane].teachers[j / rows_][j % rows_];
  }
  const auto add = [&](Lanes LaneExample::*member, NoiseKind kind) {
    noises_.push_back({member, kind, std::vector<Lanes>(ExampleSource::kNoiseEpoch)});
  };
  if (needs.normal) add(&LaneExample::normal, NoiseKind::normal);
  if (needs.uniform) add(&LaneExample::uniform, NoiseKind::uniform);
  if (needs.flip) add(&LaneExample::flip, NoiseKind::flip);
}

const LaneInput& LaneInputs::at(std::int64_t step) {
  input_.example.step = step;
  if (!sources_.empty()) {
    copy_from_sources(step);
    return input_;
  }
  draw_inputs(step);
  draw_noise(step);
  for (std::size_t m = 0; m < teacher_fields_.size(); ++m)
    lane_dot(std::span(teachers_).subspan(m * rows_, rows_), input_.x, keys_.size(),
             teacher_fields_[m]);
  if (needs_squared_length_) lane_dot(input_.x, input_.x, keys_.size(), input_.squared_length);
  return input_;
}

void LaneInputs::copy_from_sources(std::int64_t step) {
  std::size_t lane = 0;
  for (ExampleSource& source : sources_) {
    try {
      if (!faults_[lane]) copy_to_lane(source.at(step), lane);
    } catch (...) {
      faults_[lane] = std::current_exception();
    }
    ++lane;
  }
}

void LaneInputs::copy_to_lane(const Example& own, std::size_t lane) {
  Lanes* const x = components_.data();
  const std::size_t rows = rows_;
#pragma GCC unroll 4
  for (std::size_t j = 0; j < rows; ++j) x[j][lane] = own.x[j];
  for (std::size_t m = 0; m < teacher_fields_.size(); ++m)
    teacher_fields_[m][lane] = own.teacher_fields[m];
  input_.example.normal[lane] = own.noise.normal;
  input_.example.uniform[lane] = own.noise.uniform;
  input_.example.flip[lane] = own.noise.flip;
  input_.squared_length[lane] = own.squared_length;
  input_.label[lane] = own.label;
}

void LaneInputs::draw_inputs(std::int64_t step) {
  const std::int64_t group = step / kStepsInGroup;
  if (group != group_) {
    const std::int64_t epoch_start = group - group % epoch_groups_;
    if (group_ < epoch_start || group_ > group) {
      stream_.begin_epoch(group / epoch_groups_);
      group_ = epoch_start - 1;
    }
    for (; group_ < group; ++group_) stream_.normals(components_);
  }
  input_.x = std::span(components_).subspan(step % kStepsInGroup * rows_, rows_);
}

void LaneInputs::draw_noise(std::int64_t step) {
  const std::int64_t epoch = step / ExampleSource::kNoiseEpoch;
  const bool is_new = std::exchange(noise_epoch_, epoch) != epoch;
  for (Noise& noise : noises_) {
    // Whole cache lines at a time, since a column of so many rows would not stay in the cache.
    constexpr std::size_t kLine = 8;
    for (std::size_t first = 0; is_new && first < keys_.size(); first += kLine) {
      std::array<std::array<double, ExampleSource::kNoiseEpoch>, kLine> values;
      const std::size_t count = std::min(kLine, keys_.size() - first);
      for (std::size_t n = 0; n < count; ++n)
        draw_label_noise(keys_[first + n], epoch, noise.kind, values[n]);
      for (std::size_t s = 0; s < noise.epoch.size(); ++s) {
        for (std::size_t n = 0; n < count; ++n) noise.epoch[s][first + n] = values[n][s];
      }
    }
    const double* const from = &noise.epoch[step % ExampleSource::kNoiseEpoch][0];
    double* const to = &(input_.example.*noise.member)[0];
    for_each_pack(keys_.size(), [=](std::size_t i) { store(to + i, load(from + i)); });
  }
}

}  // namespace learnsweep
