#include "models/targets/network.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include <fmt/format.h>

#include "learnsweep/numerics/simd.hpp"
#include "models/core/schedule.hpp"

namespace learnsweep {

Target::Shape Network::shape_of(const Setting& setting) {
  const StudentForm& student = setting.student;
  const Teacher& teacher = *setting.teacher;
  const bool classifies =
      setting.kind == Setting::Kind::classification && !setting.has_network_teacher;
  // Within a cluster the label is fixed, and the teachers' fields do not count.
  const std::size_t error_fields = student.units + (setting.mixture ? 0 : teacher.count());
  return {.size = setting.size,
          .inputs = setting.inputs,
          .students = student.units,
          .teachers = teacher.count(),
          .one_field = student.kind == StudentForm::Kind::one_field && teacher.count() == 1 &&
                       !teacher.basis(),
          .teaches = setting.kind != Setting::Kind::no_teacher && !setting.is_data,
          .basis = teacher.basis(),
          .has_outputs = student.has_outputs,
          .classifies = classifies,
          .has_smooth_error = !classifies || error_fields <= kMostNestedFields,
          .labels_change = teacher.changes(),
          .teacher_drift = setting.teacher_drift};
}

Network::Network(Setting setting) : Target(shape_of(setting)), setting_(std::move(setting)) {
  if (const auto& outputs = setting_.student.outputs; outputs && !has_random_outputs())
    fixed_outputs_ = values_by_unit(*outputs, "output_weights", shape().students);
}

std::vector<double> Network::start_outputs(const StreamKey* key) const {
  if (!has_random_outputs()) return fixed_outputs_;
  const Expression& typed = setting_.student.outputs.value();
  std::vector<double> outputs(shape().students);
  for (std::size_t k = 0; k < outputs.size(); ++k) {
    const double z =
        ScalarStream(key != nullptr ? *key : StreamKey(), Purpose::output_weights, k).normal();
    outputs[k] = typed.graph.evaluate(typed.root, std::array{static_cast<double>(k + 1), z});
  }
  return outputs;
}

double Network::time_of(std::int64_t step) const {
  return teacher().changes() ? static_cast<double>(step) / static_cast<double>(shape().size) : 0;
}

void Network::add_jumps(Timetable& timetable, double horizon) const {
  if (teacher().changes()) timetable.add(teacher().expression(), teacher().count(), horizon);
}

NoiseNeeds Network::noise_needs() const {
  return setting_.truth ? setting_.truth->noise_needs() : NoiseNeeds{.normal = noise() > 0};
}

double Network::label(const Example& example) const {
  if (setting_.truth) return setting_.truth->label(example.teacher_fields[0], example.noise);
  if (!setting_.has_network_teacher) return setting_.is_data ? example.label : 0;
  double sum = noise() * example.noise.normal;
  teacher().add_label(example.teacher_fields, time_of(example.step), sum);
  return sum;
}

void Network::labels(const LaneExample& example, Lanes& labels) const {
  if (setting_.truth) return setting_.truth->labels(example, labels);
  if (!setting_.has_network_teacher) return;
  const double noise = setting_.noise;
  for_each_pack(example.lanes, [&](std::size_t i) {
    store(&labels[i], noise > 0 ? noise * load(&example.normal[i]) : Pack(0.0));
  });
  teacher().add_labels(example.lanes, example.along, time_of(example.step), labels);
}

Nodes Network::nodes(const ExampleGrid& grid, const Overlaps& overlaps, double alpha) const {
  Nodes noiseless = grid.nodes(overlaps, teacher(), noise(), alpha);
  if (!draws_labels()) return noiseless;
  const std::size_t count = noiseless.field.rows();
  Nodes nodes = noiseless.repeated(2);
  for (std::size_t i = 0; i < count; ++i) {
    const double positive = std::exp(setting_.truth->log_density(1, nodes.teacher(i, 0)));
    nodes.label[i] = 1;
    nodes.weight[i] *= positive;
    nodes.label[count + i] = -1;
    nodes.weight[count + i] *= 1 - positive;
  }
  return nodes;
}

double Network::answer(std::span<const double> fields, std::span<const double> outputs) const {
  std::array<double, kMaxUnits> values;
  activation().apply(fields.size(), fields.data(), values.data());
  double sum = 0;
  for (std::size_t k = 0; k < fields.size(); ++k)
    sum += (outputs.empty() ? 1 : outputs[k]) * values[k];
  return sum;
}

std::vector<std::string> Network::order_names() const {
  if (setting_.has_field_theory())
    return shape().teaches ? std::vector<std::string>{"q", "r"} : std::vector<std::string>{"q"};
  std::vector<std::string> names;
  for_each_pair(shape().students,
                [&](auto k, auto l) { names.push_back(fmt::format("Q[{},{}]", k, l)); });
  for (std::size_t k = 0; k < shape().students; ++k) {
    for (std::size_t m = 0; m < shape().teachers; ++m)
      names.push_back(fmt::format("R[{},{}]", k, m));
  }
  return names;
}

bool Network::provides(std::string_view quantity) const {
  const bool teaches = shape().teaches;
  const bool has_matrices = !setting_.has_field_theory();
  if (quantity == "q" || quantity == "w") return true;
  if (quantity == "r") return teaches && shape().students == 1 && shape().teachers == 1;
  if (quantity == "teacher") return teaches;
  if (quantity == "feature_matrix") return shape().inputs->features() != nullptr;
  if (quantity == "Q") return has_matrices;
  // Without a flow the theory's matrices stay NaN, so that a script finds them beside any Q and R.
  if (quantity == "R" || quantity == "theory_Q" || quantity == "theory_R")
    return has_matrices && teaches;
  if (quantity == "v") return shape().has_outputs;
  if (quantity == "theory_v") return shape().has_outputs && teaches;
  if (quantity == "C") return setting_.student.covariance != CovarianceShape::none;
  if (quantity == "eg") return teaches || setting_.is_data;
  if (quantity == "eg_sign") return setting_.threshold.has_value();
  return quantity == "eg_train" && shape().inputs->reuse() != nullptr &&
         (setting_.kind == Setting::Kind::classification ||
          setting_.kind == Setting::Kind::regression);
}

void Network::report(const RuleState& state, const Recorder& recorder) const {
  const Overlaps& overlaps = state.overlaps;
  const std::optional<Matrix>& basis = shape().basis;
  const double q = overlaps.squared_length();
  const auto is_sane = [](double v) { return v * v <= kDivergenceThreshold; };
  if (!(q <= kDivergenceThreshold) || !std::ranges::all_of(state.outputs, is_sane)) {
    recorder.set("q", std::numeric_limits<double>::infinity());
    return;
  }
  recorder.set("q", q);
  if (provides("r")) recorder.set("r", overlaps.along(0, 0) * (basis ? (*basis)(0, 0) : 1));
  if (recorder.wants("Q")) recorder.set("Q", overlaps.order_parameters().q.by_rows());
  if (recorder.wants("R")) recorder.set("R", with_teachers(overlaps).by_rows());
  if (recorder.wants(kAlongSlot)) {
    recorder.set(kAlongSlot, overlaps.along.by_rows());
    recorder.set(kAcrossSlot, overlaps.across.by_rows());
  }
  for (const char* name : {"v", kOutputSlot}) {
    const std::span<double> outputs = recorder.slot(name);
    for (std::size_t k = 0; k < outputs.size(); ++k) outputs[k] = state.output(k);
  }
  recorder.leave(state.inputs);
  if (!shape().teaches) return;
  if (recorder.wants("eg")) record_average(recorder, "eg", generalisation_error(state));
  if (setting_.threshold && recorder.wants("eg_sign"))
    record_average(recorder, "eg_sign", error_rate(state));
}

void Network::observe(const Observation& observation, std::span<const Vector> weights,
                      std::span<const double> covariance) const {
  record_vectors(observation, weights);
  record_stored_errors(observation, weights);
  if (weights.empty() || !provides("C") || !observation.recorder.wants("C")) return;
  record_covariance(covariance, observation.recorder.slot("C"));
  if (setting_.student.covariance == CovarianceShape::full)
    restore_covariance(observation.world, observation.recorder.slot("C"));
}

void Network::record_covariance(std::span<const double> covariance,
                                std::span<double> matrix) const {
  const CovarianceShape kept = setting_.student.covariance;
  const std::size_t size = shape().size;
  for (std::size_t i = 0; i < size; ++i) {
    const std::span<double> row = matrix.subspan(i * weight_extent(), size);
    if (kept == CovarianceShape::full) {
      std::ranges::copy(covariance.subspan(i * size, size), row.begin());
      continue;
    }
    std::ranges::fill(row, 0.0);
    row[i] = kept == CovarianceShape::diagonal ? covariance[i]
                                               : covariance[0] / static_cast<double>(size);
  }
}

std::optional<std::vector<Ridge>> Network::ridges(const RuleState& state) const {
  std::optional<std::vector<Ridge>> ridges = teacher().ridges(state.alpha);
  const auto& [along, across] = state.overlaps;
  for (std::size_t k = shape().students; ridges && k-- > 0;) {
    std::vector<double> loadings(shape().teachers + k + 1);
    for (std::size_t j = 0; j < loadings.size(); ++j)
      loadings[j] = j < shape().teachers ? along(k, j) : across(k, j - shape().teachers);
    ridges->insert(ridges->begin(),
                   {setting_.student.activation, -state.output(k), std::move(loadings)});
  }
  return ridges;
}

Integrand Network::error_as_integrand(bool with_slope) const {
  Expression own;
  own.root = activation().applied(own.graph, own.graph.variable(0));
  const Integrand student = Integrand::of(own, 1);
  const Integrand label = Integrand::of(teacher().expression(), shape().teachers);
  const double slopes = with_slope ? 1 : 0;
  return {std::max(student.degree, label.degree) + (with_slope ? student.degree - 1 : 0),
          std::max(student.growth, label.growth) + slopes * std::max(student.growth - 1, 0.0),
          student.is_smooth && label.is_smooth, noise() > 0 ? 1 : 0};
}

std::string Network::theory_caveat() const {
  if (!shape().teaches) return "";
  if (shape().classifies)
    return shape().has_smooth_error ? "" : "With so many units eg is sampled, and good to 0.5%.";
  if (!teacher().ridges(0)) return "This target's eg is sampled, and good to 0.5%.";
  const bool is_sampled =
      setting_.threshold && shape().students + shape().teachers > kMostNestedFields;
  return is_sampled ? "eg_sign is sampled, and good to 0.5%." : "";
}

}  // namespace learnsweep
