// The errors on the examples of a pool or a data file.
#include <algorithm>
#include <optional>

#include "learnsweep/numerics/vector_algebra.hpp"
#include "models/inputs/stored_examples.hpp"
#include "models/targets/answers.hpp"
#include "models/targets/network.hpp"
#include "numerics/input_block.hpp"

namespace learnsweep {
namespace {

/// A student that answers 0 must guess.
double error_of(double answer, double label, bool classifies) {
  if (!classifies) return (answer - label) * (answer - label) / 2;
  const double margin = answer * label;
  return margin > 0 ? 0 : margin < 0 ? 1 : margin + 0.5;
}

}  // namespace

void Network::record_stored_errors(const Observation& observation,
                                   std::span<const Vector> weights) const {
  if (shape().inputs->reuse() == nullptr || weights.empty()) return;
  StoredExamples examples(observation.world, *shape().inputs, noise_needs());
  StudentAnswers student(setting_.student, observation.scalars);
  std::vector<double> fields(weights.size());
  std::optional<InputBlock> block;
  if (InputBlock::is_worthwhile(weights.size(), shape().size))
    block.emplace(shape().size, kMaxLanes);
  const std::uint64_t between_looks = (1U << 20U) / (shape().size * weights.size()) + 1;
  const auto record = [&](std::string_view name, std::uint64_t count, auto fetch, bool by_sign) {
    if (count == 0 || !observation.recorder.wants(name)) return;
    double sum = 0;
    Lanes labels;
    Lanes mistakes;
    for (std::uint64_t first = 0; first < count; first += kMaxLanes) {
      const std::size_t lanes = std::min<std::uint64_t>(kMaxLanes, count - first);
      for (std::size_t i = 0; i < lanes; ++i) {
        if ((first + i + 1) % between_looks == 0) observation.interruption();
        const Example& example = (examples.*fetch)(first + i, observation.step);
        labels[i] = label(example);
        if (block) {
          std::ranges::copy(example.x, (*block)[i].begin());
          continue;
        }
        project(weights, example.x, fields.data());
        for (std::size_t k = 0; k < fields.size(); ++k) student.fields()[k][i] = fields[k];
      }
      if (block) block->project(lanes, weights, student.fields().data());
      const Lanes& answers = student.find();
      if (shape().classes > 0) student.find_mistakes(labels, mistakes);
      for (std::size_t i = 0; i < lanes; ++i)
        sum += shape().classes > 0 ? mistakes[i] : error_of(answers[i], labels[i], by_sign);
    }
    observation.recorder.set(name, sum / static_cast<double>(count));
  };
  record("eg_train", examples.sizes().training, &StoredExamples::training, shape().classifies);
  record("eg", examples.sizes().test, &StoredExamples::test, shape().classifies);
  record("eg_sign", examples.sizes().test, &StoredExamples::test, true);
}

double Network::stored_error_seconds(std::string_view name) const {
  const InputLaw& inputs = *shape().inputs;
  const Reuse* reuse = inputs.reuse();
  if (reuse == nullptr || (name != "eg_train" && name != "eg" && name != "eg_sign")) return 0;
  const auto students = static_cast<double>(shape().students);
  const bool is_in_blocks = InputBlock::is_worthwhile(shape().students, shape().size);
  const double per_component =
      inputs.fresh().nanoseconds_per_component() + (is_in_blocks ? 0.05 : 0.1) * students;
  const double each = (inputs.is_from_file() ? 80 : 320) + 2 * students +
                      StudentAnswers::nanoseconds(setting_.student) +
                      per_component * static_cast<double>(shape().size);
  return 1e-9 * each * static_cast<double>(name == "eg_train" ? reuse->training : reuse->test);
}

}  // namespace learnsweep
