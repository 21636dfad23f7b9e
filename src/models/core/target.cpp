#include "models/core/target.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "learnsweep/numerics/vector_algebra.hpp"
#include "models/core/features.hpp"

namespace learnsweep {

void Target::record_vectors(const Observation& observation, std::span<const Vector> weights) const {
  const World& world = observation.world;
  const auto record = [&](std::string_view name, std::span<const Vector> vectors,
                          std::size_t size) {
    const std::span<double> slot = observation.recorder.slot(name);
    for (std::size_t k = 0; k < vectors.size() && !slot.empty(); ++k) {
      std::copy_n(vectors[k].begin(), size, &slot[k * size]);
    }
  };
  record("w", weights, world.size());
  if (world.features) {
    const std::span<double> slot = observation.recorder.slot("w");
    for (std::size_t k = 0; k < weights.size() && !slot.empty(); ++k)
      world.features->restore(&slot[k * world.size()], 1);
    world.features->write_matrix(observation.recorder.slot("feature_matrix"));
  }
  if (!observation.recorder.wants("teacher")) return;
  const World& of_teachers = world.features ? world.features->latent() : world;
  std::vector<Vector> teachers = of_teachers.teachers;
  for (std::size_t m = teachers.size(); shape_.basis && m-- > 0;) {
    scale(teachers[m], (*shape_.basis)(m, m));
    for (std::size_t n = 0; n < m; ++n)
      scale_and_add(1, teachers[m], (*shape_.basis)(m, n), teachers[n]);
  }
  record("teacher", teachers, of_teachers.size());
}

std::size_t Target::weight_extent() const {
  const FeatureLaw* law = shape_.inputs->features();
  return std::max(shape_.students * shape_.size,
                  shape_.teachers * (law != nullptr ? law->latent_size() : shape_.size));
}

void Target::restore_covariance(const World& world, std::span<double> matrix) const {
  if (!world.features || matrix.empty()) return;
  const std::size_t extent = weight_extent();
  const std::size_t count = shape_.students * shape_.size;
  for (const auto& [between, within] : {std::pair<std::size_t, std::size_t>(extent, 1),
                                        std::pair<std::size_t, std::size_t>(1, extent)}) {
    for (std::size_t line = 0; line < count; ++line) {
      for (std::size_t first = 0; first < count; first += shape_.size)
        world.features->restore(&matrix[line * between + first * within], within);
    }
  }
}

void Target::report_weights(const Observation& observation, const Vector& weights) const {
  report({.overlaps = measure({&weights, 1}, observation.world),
          .alpha = static_cast<double>(observation.step) / static_cast<double>(shape_.size),
          .inputs = inputs_of(observation, {&weights, 1})},
         observation.recorder);
}

Matrix Target::with_teachers(const Overlaps& overlaps) const {
  if (!shape_.basis) return overlaps.along;
  Matrix result(shape_.students, shape_.teachers);
  for_each_pair(shape_.teachers, [&](auto m, auto n) {
    scale_and_add(1, result.column(m), (*shape_.basis)(m, n), overlaps.along.column(n));
  });
  return result;
}

std::size_t TargetProcess::extent(std::string_view axis) const {
  if (axis == "unit" || axis == "unit_2") return students();
  if (axis == "teacher_unit") return teachers();
  if (axis == "class") return target_->shape().classes;
  if (axis == "feature") return size();
  if (axis == "latent") return inputs().features()->latent_size();
  return target_->weight_extent();
}

std::vector<std::string> TargetProcess::warnings(Engine /*engine*/, std::int64_t steps) const {
  std::vector<std::string> sentences;
  const Reuse* reuse = inputs().reuse();
  if (reuse != nullptr && counts_every_example() && std::cmp_greater(steps, reuse->training)) {
    sentences.push_back(fmt::format(
        "After alpha = {:.4g} the examples come again, and an on-line Bayesian learner takes each "
        "for a new one, so its posterior becomes too narrow. For a single pass, end there.",
        static_cast<double>(reuse->training) / static_cast<double>(size())));
  }
  return sentences;
}

void TargetProcess::predict(std::span<const std::int64_t> steps,
                            std::span<const Recorder> recorders,
                            const Interruption& interruption) const {
  target_->predict(steps, recorders, interruption);
  for (std::size_t i = 0; i < steps.size(); ++i) predict_at(steps[i], recorders[i]);
}

}  // namespace learnsweep
