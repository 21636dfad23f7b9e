#include "models/committee/setting.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <limits>

#include "learnsweep/models/errors.hpp"
#include "learnsweep/models/field_setting.hpp"
#include "models/committee/generalisation.hpp"

namespace learnsweep::committee {
namespace {

Activation activation_named(std::string_view name) {
  if (name == "erf") return Activation::erf;
  return name == "relu" ? Activation::relu : Activation::linear;
}

/// Lays vectors end to end, without their padding.
void copy_vectors(std::span<const Vector> vectors, std::size_t size, std::span<double> slot) {
  if (slot.empty()) return;
  for (std::size_t k = 0; k < vectors.size(); ++k) {
    std::copy_n(vectors[k].begin(), size, &slot[k * size]);
  }
}

}  // namespace

Setting Setting::read(Keys& keys, double default_q0) {
  Setting setting{.size = static_cast<std::uint64_t>(keys.number("N")),
                  .students = static_cast<std::size_t>(keys.number("K")),
                  .teachers = static_cast<std::size_t>(keys.number("M")),
                  .activation = activation_named(keys.choice("activation")),
                  .noise = keys.number("noise"),
                  .inputs = read_inputs(keys)};
  if (const std::size_t units = setting.students + setting.teachers; setting.size < units) {
    throw Refusal(
        "N", fmt::format("{} dimensions are too few for K + M = {} units", setting.size, units),
        fmt::format("Set N to {} or more.", units));
  }
  setting.start = Start::read(keys, setting.students, setting.teachers, default_q0);
  return setting;
}

double Setting::label(const Example& example) const {
  std::array<double, kMaxUnits> outputs{};
  std::ranges::copy(example.teacher_fields, outputs.begin());
  activate(activation, teachers, outputs.data(), outputs.data());
  double sum = noise * example.noise.normal;
  for (std::size_t m = 0; m < teachers; ++m) sum += outputs[m];
  return sum;
}

double Setting::report(const Overlaps& overlaps, const Recorder& recorder) const {
  const OrderParameters order = overlaps.order_parameters();
  if (const double q = order.q.trace(); q <= kDivergenceThreshold) {
    const double error = generalisation_error(activation, overlaps);
    recorder.set("q", q);
    recorder.set("Q", order.q.values());
    recorder.set("R", order.r.values());
    recorder.set("eg", error);
    return error;
  }
  recorder.set("q", std::numeric_limits<double>::infinity());
  return std::numeric_limits<double>::quiet_NaN();
}

void Setting::report_weights(std::span<const Vector> weights, const World& world,
                             const Recorder& recorder) const {
  copy_vectors(weights, size, recorder.slot("w"));
  copy_vectors(world.teachers, size, recorder.slot("teacher"));
}

double Setting::report_seconds(Engine engine) const {
  const auto k = static_cast<double>(students);
  const double pairs = k * (static_cast<double>(teachers) + k / 2 + 1);
  // Without noise, eg soon needs quadruple precision.
  const double per_pair = noise > 0 ? 4e-8 : 3e-6;
  const double vectors = engine == Engine::full ? 3e-10 * static_cast<double>(size) : 0;
  return 3e-7 + pairs * (per_pair + vectors);
}

bool CommitteeProcess::provides(std::string_view quantity) const {
  // Without a flow the theory's matrices stay NaN, so that a script finds them beside any Q and R.
  constexpr std::array<std::string_view, 8> kProvided = {"q",        "eg",       "Q", "R",
                                                         "theory_Q", "theory_R", "w", "teacher"};
  return std::ranges::find(kProvided, quantity) != kProvided.end();
}

std::size_t CommitteeProcess::extent(std::string_view axis) const {
  if (axis == "unit" || axis == "unit_2") return students();
  if (axis == "teacher_unit") return teachers();
  return setting_.weight_extent();
}

}  // namespace learnsweep::committee
