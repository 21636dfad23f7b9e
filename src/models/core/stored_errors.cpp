// The errors on the examples of a pool or a data file.
#include <array>

#include "learnsweep/numerics/vector_algebra.hpp"
#include "models/core/target.hpp"
#include "models/inputs/stored_examples.hpp"

namespace learnsweep {
namespace {

/// A student that answers 0 must guess.
double error_of(double answer, double label, bool classifies) {
  if (!classifies) return (answer - label) * (answer - label) / 2;
  const double margin = answer * label;
  return margin > 0 ? 0 : margin < 0 ? 1 : margin + 0.5;
}

}  // namespace

void Target::record_stored_errors(const Observation& observation,
                                  std::span<const Vector> weights) const {
  if (shape_.inputs->reuse() == nullptr || weights.empty()) return;
  StoredExamples examples(observation.world, *shape_.inputs, noise_needs());
  const std::uint64_t between_looks = (1U << 20U) / shape_.size + 1;
  const auto record = [&](std::string_view name, std::uint64_t count, auto fetch, bool by_sign) {
    if (count == 0 || !observation.recorder.wants(name)) return;
    std::array<double, kMaxUnits> fields{};
    double sum = 0;
    for (std::uint64_t number = 0; number < count; ++number) {
      if ((number + 1) % between_looks == 0) observation.interruption();
      const Example& example = (examples.*fetch)(number, observation.step);
      project(weights, example.x, fields.data());
      sum += error_of(answer(std::span(fields).first(weights.size()), observation.outputs),
                      label(example), by_sign);
    }
    observation.recorder.set(name, sum / static_cast<double>(count));
  };
  record("eg_train", examples.sizes().training, &StoredExamples::training, shape_.classifies);
  record("eg", examples.sizes().test, &StoredExamples::test, shape_.classifies);
  record("eg_sign", examples.sizes().test, &StoredExamples::test, true);
}

double Target::stored_error_seconds(std::string_view name) const {
  const InputLaw& inputs = *shape_.inputs;
  const Reuse* reuse = inputs.reuse();
  if (reuse == nullptr || (name != "eg_train" && name != "eg" && name != "eg_sign")) return 0;
  const double per_component =
      inputs.fresh().nanoseconds_per_component() + 0.1 * static_cast<double>(shape_.students);
  const double each =
      (inputs.is_from_file() ? 80 : 320) + per_component * static_cast<double>(shape_.size);
  return 1e-9 * each * static_cast<double>(name == "eg_train" ? reuse->training : reuse->test);
}

}  // namespace learnsweep
