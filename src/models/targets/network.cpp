#include "models/targets/network.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include <fmt/format.h>

#include "learnsweep/models/errors.hpp"
#include "learnsweep/models/field_setting.hpp"
#include "learnsweep/numerics/simd.hpp"
#include "learnsweep/numerics/vector_algebra.hpp"

namespace learnsweep {
namespace {

/// Formulas may name these, and see their defaults once they are read.
void read_shared_keys(Keys& keys) {
  for (const char* key : {"N", "K", "noise"}) keys.number(key);
  keys.choice("activation");
}

}  // namespace

std::shared_ptr<const Network> Network::read(Keys& keys) {
  read_shared_keys(keys);
  const bool is_committee = keys.choice("task") == "committee";
  if (is_committee) keys.number("M");
  const UnitFunction::Pointer activation = UnitFunction::read(keys, "activation");
  Parts parts{activation,
              is_committee ? Teacher::committee(keys, activation, true) : Teacher::typed(keys),
              keys.number("noise")};
  read_outputs(keys, parts);
  parts.threshold = read_threshold(keys, parts.teacher);
  return std::shared_ptr<const Network>(new Network(keys, std::move(parts), 1));
}

Network::Parts Network::without_teacher(Keys& keys, std::size_t teachers) {
  for (const char* key : {"N", "K"}) keys.number(key);
  Parts parts{UnitFunction::read(keys, "activation"), Teacher::absent(teachers), 0};
  read_outputs(keys, parts);
  return parts;
}

void Network::read_outputs(Keys& keys, Parts& parts) {
  if (keys.choice("output_weights") != "1")
    parts.outputs =
        read_formula(keys, "output_weights", std::array<std::string_view, 2>{"unit", "z"});
  parts.has_outputs = keys.optional_number("eta_output") || parts.outputs;
}

std::shared_ptr<const Network> Network::read_committee(Keys& keys, double default_q0) {
  read_shared_keys(keys);
  const UnitFunction::Pointer activation = UnitFunction::read(keys, "activation");
  Parts parts{activation, Teacher::committee(keys, activation, false), keys.number("noise")};
  return std::shared_ptr<const Network>(new Network(keys, std::move(parts), default_q0));
}

Target::Shape Network::read_shape(Keys& keys, const Parts& parts) {
  Shape shape{.size = static_cast<std::uint64_t>(keys.number("N")),
              .inputs = parts.inputs ? parts.inputs : read_inputs(keys),
              .students = static_cast<std::size_t>(keys.number("K")),
              .teachers = parts.teacher.count(),
              .teaches = parts.teaches,
              .basis = parts.teacher.basis(),
              .has_outputs = parts.has_outputs,
              .classifies = parts.classifies};
  shape.has_smooth_error = !parts.classifies || shape.students <= kMostNestedFields;
  if (const std::size_t units = shape.students + shape.teachers;
      shape.teaches && shape.size < units) {
    throw Refusal("N",
                  fmt::format("{} dimensions are too few for K + M = {} units", shape.size, units),
                  fmt::format("Set N to {} or more.", units));
  }
  return shape;
}

Start Network::read_start(Keys& keys, const Shape& shape, double default_q0) {
  if (shape.teaches)
    return Start::read(keys, shape.students, shape.teachers, default_q0, shape.basis);
  return {true,
          {Matrix(shape.students, shape.teachers),
           Matrix::scaled_identity(shape.students, std::sqrt(keys.number("q0", default_q0)))}};
}

Network::Network(Keys& keys, Parts parts, double default_q0)
    : Target(read_shape(keys, parts)),
      parts_(std::move(parts)),
      start_(read_start(keys, shape(), default_q0)) {
  if (parts_.outputs && !has_random_outputs())
    fixed_outputs_ = values_by_unit(*parts_.outputs, "output_weights", shape().students);
}

std::vector<double> Network::start_outputs(const StreamKey* key) const {
  if (!has_random_outputs()) return fixed_outputs_;
  std::vector<double> outputs(shape().students);
  for (std::size_t k = 0; k < outputs.size(); ++k) {
    const double z =
        ScalarStream(key != nullptr ? *key : StreamKey(), Purpose::output_weights, k).normal();
    outputs[k] = parts_.outputs->graph.evaluate(parts_.outputs->root,
                                                std::array{static_cast<double>(k + 1), z});
  }
  return outputs;
}

double Network::time_of(std::int64_t step) const {
  return teacher().changes() ? static_cast<double>(step) / static_cast<double>(shape().size) : 0;
}

double Network::label(const Example& example) const {
  double sum = noise() * example.noise.normal;
  teacher().add_label(example.teacher_fields, time_of(example.step), sum);
  return sum;
}

void Network::labels(const LaneExample& example, Lanes& labels) const {
  const double noise = parts_.noise;
  for_each_pack(example.lanes, [&](std::size_t i) {
    store(&labels[i], noise > 0 ? noise * load(&example.normal[i]) : Pack(0.0));
  });
  teacher().add_labels(example.lanes, example.along, time_of(example.step), labels);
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
  if (quantity == "v" || quantity == "theory_v") return shape().has_outputs;
  if (quantity == "eg_sign") return parts_.threshold.has_value();
  if (quantity == "eg_train") return shape().inputs->reuse() != nullptr;
  // Without a flow the theory's matrices stay NaN, so that a script finds them beside any Q and R.
  constexpr std::array<std::string_view, 8> kProvided = {"q",        "eg",       "Q", "R",
                                                         "theory_Q", "theory_R", "w", "teacher"};
  return std::ranges::find(kProvided, quantity) != kProvided.end();
}

void Network::report(const RuleState& state, const Recorder& recorder) const {
  const Overlaps& overlaps = state.overlaps;
  const double q = overlaps.squared_length();
  std::vector<double> outputs = state.outputs;
  outputs.resize(shape().students, 1);
  const auto is_sane = [](double v) { return v * v <= kDivergenceThreshold; };
  if (!(q <= kDivergenceThreshold) || !std::ranges::all_of(outputs, is_sane)) {
    recorder.set("q", std::numeric_limits<double>::infinity());
    return;
  }
  recorder.set("q", q);
  if (recorder.wants("Q")) recorder.set("Q", overlaps.order_parameters().q.by_rows());
  if (recorder.wants("R")) recorder.set("R", with_teachers(overlaps).by_rows());
  if (recorder.wants(kAlongSlot)) {
    recorder.set(kAlongSlot, overlaps.along.by_rows());
    recorder.set(kAcrossSlot, overlaps.across.by_rows());
  }
  for (const char* name : {"v", kOutputSlot}) {
    if (recorder.wants(name)) recorder.set(name, outputs);
  }
  recorder.leave(state.inputs);
  if (!shape().teaches) return;
  if (recorder.wants("eg")) record_average(recorder, "eg", generalisation_error(state));
  if (parts_.threshold && recorder.wants("eg_sign"))
    record_average(recorder, "eg_sign", error_rate(state));
}

std::optional<std::vector<Ridge>> Network::ridges(const RuleState& state) const {
  std::optional<std::vector<Ridge>> ridges = teacher().ridges(state.alpha);
  const auto& [along, across] = state.overlaps;
  for (std::size_t k = shape().students; ridges && k-- > 0;) {
    std::vector<double> loadings(shape().teachers + k + 1);
    for (std::size_t j = 0; j < loadings.size(); ++j)
      loadings[j] = j < shape().teachers ? along(k, j) : across(k, j - shape().teachers);
    ridges->insert(ridges->begin(), {parts_.activation, -state.output(k), std::move(loadings)});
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

// The variables are the fields of the M orthonormal teachers, the K students' and the noise.
std::optional<formula::Id> Network::example_value(const std::string& name, const RuleState& state,
                                                  formula::Graph& graph) const {
  const std::size_t teachers = shape().teachers;
  const auto names = [&](char letter, std::size_t index) {
    return name == fmt::format("{}{}", letter, index + 1) ||
           (index == 0 && name == std::string{letter});
  };
  formula::Id sum = graph.constant(0);
  if (name == "y") {
    const Expression label = teacher().expression_at(state.alpha);
    if (noise() > 0) sum = graph.scaled(noise(), graph.variable(teachers + shape().students));
    return graph.add(
        sum, graph.copy(label.graph, label.root, [&](std::size_t m) { return graph.variable(m); }));
  }
  for (std::size_t m = 0; m < teachers; ++m) {
    if (!names('b', m)) continue;
    if (!shape().basis) return graph.variable(m);
    for (std::size_t n = 0; n <= m; ++n) {
      if (const double loading = (*shape().basis)(m, n); loading != 0)
        sum = graph.add(sum, graph.scaled(loading, graph.variable(n)));
    }
    return sum;
  }
  for (std::size_t k = 0; k < shape().students; ++k) {
    const formula::Id field = graph.variable(teachers + k);
    if (names('h', k)) return field;
    if (name == "f")
      sum = graph.add(sum, graph.scaled(state.output(k), activation().applied(graph, field)));
  }
  return name == "f" ? std::optional(sum) : std::nullopt;
}

std::vector<formula::NormalField> Network::normal_fields(const Overlaps& overlaps) {
  const std::size_t teachers = overlaps.teachers();
  const std::size_t count = teachers + overlaps.students() + 1;
  std::vector<formula::NormalField> fields(count, {0, std::vector<double>(count)});
  for (std::size_t m = 0; m < teachers; ++m) fields[m].loadings[m] = 1;
  for (std::size_t k = 0; k < overlaps.students(); ++k) {
    std::vector<double>& row = fields[teachers + k].loadings;
    for (std::size_t m = 0; m < teachers; ++m) row[m] = overlaps.along(k, m);
    for (std::size_t j = 0; j <= k; ++j) row[teachers + j] = overlaps.across(k, j);
  }
  fields.back().loadings.back() = 1;
  return fields;
}

double Network::normal_mean(const Expression& of, const Overlaps& overlaps) const {
  return formula::gaussian_mean({{1, of.graph, of.root, normal_fields(overlaps)}},
                                kMostNestedFields, aim_for(shape().size));
}

formula::MeanEffort Network::normal_effort(const Expression& of) const {
  return formula::mean_effort(of.graph, of.root, kMostNestedFields);
}

FieldFunction Network::as_function(const Expression& of) const {
  return formula_function(of.graph, of.root, shape().teachers + shape().students);
}

double Network::observation_seconds(Engine engine, std::span<const Quantity> quantities) const {
  const auto k = static_cast<double>(shape().students);
  const double pairs = k * (static_cast<double>(shape().teachers) + k / 2 + 1);
  const double vectors = engine == Engine::full ? 3e-10 * static_cast<double>(shape().size) : 0;
  const auto wants = [&](const char* name) {
    return std::ranges::count(quantities, name, &Quantity::name) > 0;
  };
  return 3e-7 + pairs * vectors + (wants("eg") ? error_seconds() : 0) +
         (shape().teaches && parts_.threshold && wants("eg_sign") ? error_rate_seconds() : 0) +
         (teacher().changes() ? 1e-5 : 0) + stored_error_seconds(quantities);
}

std::string Network::theory_caveat() const {
  if (!teacher().ridges(0)) return "This target's eg is sampled, and good to 0.5%.";
  const bool is_sampled =
      parts_.threshold && shape().students + shape().teachers > kMostNestedFields;
  return is_sampled ? "eg_sign is sampled, and good to 0.5%." : "";
}

}  // namespace learnsweep
