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
          .has_smooth_error =
              !classifies || (error_fields <= kMostNestedFields && student.classes == 0),
          .labels_change = teacher.changes(),
          .teacher_drift = setting.teacher_drift,
          .has_biases = student.has_biases,
          .classes = student.classes,
          .is_wide = setting.is_wide,
          .has_lanewise_labels = setting.has_network_teacher};
}

Network::Network(Setting setting) : Target(shape_of(setting)), setting_(std::move(setting)) {
  const StudentForm& student = setting_.student;
  if (student.outputs && !is_random(student.outputs)) {
    fixed_scalars_.outputs = values_by_unit(*student.outputs, "output_weights", student.units,
                                            std::max<std::size_t>(student.classes, 1));
  }
  if (student.biases && !is_random(student.biases))
    fixed_scalars_.biases = values_by_unit(*student.biases, "student_bias", student.units);
}

Scalars Network::start_scalars(const StreamKey* key) const {
  const StudentForm& student = setting_.student;
  const auto draw = [&](const std::optional<Expression>& formula, std::size_t classes,
                        Purpose purpose, std::vector<double>& values) {
    if (formula && is_random(formula))
      values = values_by_unit(*formula, student.units, classes, key != nullptr ? *key : StreamKey(),
                              purpose);
  };
  Scalars scalars = fixed_scalars_;
  draw(student.outputs, std::max<std::size_t>(student.classes, 1), Purpose::output_weights,
       scalars.outputs);
  draw(student.biases, 1, Purpose::biases, scalars.biases);
  return scalars;
}

Overlaps Network::measure(std::span<const Vector> weights, const World& world) const {
  // Without a teacher, no average needs the triangle.
  return shape().teaches || !shape().is_wide ? Overlaps::of(weights, world)
                                             : Overlaps::in_components(weights, world);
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

void Network::noiseless_labels(const LaneExample& example, Lanes& labels) const {
  labels = {};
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
  const bool is_theory = quantity.starts_with("theory_");
  const std::string_view scalar = quantity.substr(is_theory ? quantity.find('_') + 1 : 0);
  if (scalar == "v" || scalar == "v_class" || scalar == "biases") {
    const bool has_it = scalar == "biases"
                            ? shape().has_biases
                            : shape().has_outputs && (scalar == "v") == (shape().classes == 0);
    return has_it && (teaches || !is_theory);
  }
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
  if (!(q <= kDivergenceThreshold) || !std::ranges::all_of(state.scalars.outputs, is_sane) ||
      !std::ranges::all_of(state.scalars.biases, is_sane)) {
    recorder.set("q", std::numeric_limits<double>::infinity());
    return;
  }
  recorder.set("q", q);
  if (provides("r")) recorder.set("r", overlaps.along(0, 0) * (basis ? (*basis)(0, 0) : 1));
  if (recorder.wants("Q")) recorder.set("Q", overlaps.order_parameters().q.by_rows());
  if (recorder.wants("R")) recorder.set("R", with_teachers(overlaps).by_rows());
  record_scalars(state.scalars, recorder);
  if (recorder.state() != nullptr) *recorder.state() = state;
  if (!shape().teaches) return;
  if (recorder.wants("eg")) record_average(recorder, "eg", generalisation_error(state));
  if (setting_.threshold && recorder.wants("eg_sign"))
    record_average(recorder, "eg_sign",
                   shape().is_wide ? sampled_error(state, true) : error_rate(state));
}

void Network::record_scalars(const Scalars& scalars, const Recorder& recorder) const {
  const std::size_t classes = std::max<std::size_t>(shape().classes, 1);
  const std::span<double> outputs = recorder.slot(shape().classes > 0 ? "v_class" : "v");
  for (std::size_t n = 0; n < outputs.size(); ++n)
    outputs[n] = scalars.output(n % classes * shape().students + n / classes);
  const std::span<double> biases = recorder.slot("biases");
  for (std::size_t k = 0; k < biases.size(); ++k) biases[k] = scalars.bias(k);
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
  const std::optional<std::vector<Ridge>> taught = teacher().ridges(state.alpha);
  if (!taught) return std::nullopt;
  const auto& [along, across] = state.overlaps;
  const bool is_triangle = across.columns() == across.rows() && !shape().is_wide;
  std::vector<Ridge> ridges;
  ridges.reserve(shape().students + taught->size());
  for (std::size_t k = 0; k < shape().students; ++k) {
    std::vector<double> loadings(shape().teachers + (is_triangle ? k + 1 : across.columns()));
    for (std::size_t j = 0; j < loadings.size(); ++j)
      loadings[j] = j < shape().teachers ? along(k, j) : across(k, j - shape().teachers);
    ridges.push_back({setting_.student.activation, -state.scalars.output(k), std::move(loadings),
                      state.scalars.bias(k)});
  }
  ridges.insert(ridges.end(), taught->begin(), taught->end());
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
  if (!shape().teaches || shape().is_wide) return "";
  if (shape().classes > 0) return "With several classes eg is sampled, and as a rule good to 1%.";
  if (shape().classifies)
    return shape().has_smooth_error ? "" : "With so many units eg is sampled, and good to 0.5%.";
  if (!teacher().ridges(0)) return "This target's eg is sampled, and good to 0.5%.";
  const bool is_sampled =
      setting_.threshold && shape().students + shape().teachers > kMostNestedFields;
  return is_sampled ? "eg_sign is sampled, and good to 0.5%." : "";
}

}  // namespace learnsweep
