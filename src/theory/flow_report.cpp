#include "theory/flow_report.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "theory/fluctuations.hpp"
#include "theory/validity.hpp"

namespace learnsweep {
namespace {

constexpr double kPromisedAccuracy = 1e-5;
/// A value is withheld if its estimated error passes this.
constexpr double kLostAccuracy = 1e-3;
/// An approximate flow may err by this in a tiny eg, as long as the note says so.
constexpr double kTinyError = 1e-7;

Columns columns_of(const Flow& flow, const FlowState& state, const Setup& setup, double time,
                   double coarseness, std::string* gap = nullptr) {
  Columns columns = blank_columns(setup.predictions, 1);
  const Recorder values(setup.predictions, columns, 0, "theory_");
  setup.record(gap != nullptr ? values.with_reason(*gap) : values, time,
               [&](const Recorder& recorder) { flow.report(time, state.at, recorder); });
  if (!state.covariance.empty()) {
    report_variances(flow, time, state.at, state.covariance, setup,
                     Recorder(setup.predictions, columns, 0), coarseness);
  }
  return columns;
}

/// As far from the flow as the twin, on the other side.
FlowState mirrored_twin(const FlowSample& sample) {
  FlowState state{.at = sample.own.at};
  for (std::size_t i = 0; i < state.at.size(); ++i)
    state.at[i] += sample.own.at[i] - sample.twin.at[i];
  return state;
}

}  // namespace

void Shortfall::add(const std::string& name, double time, double its_error) {
  if (names.empty()) since = time;
  if (std::ranges::find(names, name) == names.end()) names.push_back(name);
  error = std::max(error, its_error);
}

void report_sample(const Flow& flow, const FlowSample& sample, const Setup& setup,
                   std::size_t index, Columns& columns, Accuracy& accuracy) {
  const double time =
      static_cast<double>(setup.steps[index]) / static_cast<double>(setup.process().size());
  std::string gap;
  const Columns own = columns_of(flow, sample.own, setup, time, 1, &gap);
  if (accuracy.first_gap.empty() && !gap.empty())
    accuracy.first_gap = fmt::format("At alpha = {:.4g}, {}.", time, gap);
  const Columns twin = columns_of(sample.twin_flow ? *sample.twin_flow : flow, sample.twin, setup,
                                  time, kTwinExcess);
  // Errors of both signs count, since a value may be cut off at 0.
  const Columns mirrored =
      sample.twin_flow ? twin : columns_of(flow, mirrored_twin(sample), setup, time, 1);
  const Columns rough =
      sample.rough_covariance.empty()
          ? own
          : columns_of(flow, {sample.own.at, sample.rough_covariance}, setup, time, 1);
  std::vector<Columns> runs;
  for (std::vector<double>& run : flow.scatter(sample.own.at))
    runs.push_back(columns_of(flow, {std::move(run)}, setup, time, 1));

  if (sample.relative_error > kPromisedAccuracy)
    accuracy.inexact.add("the flow", time, sample.relative_error);
  for (std::size_t column = 0; column < own.size(); ++column) {
    const std::string& full_name = setup.predictions[column].name;
    const std::string name = full_name.substr(full_name.find('_') + 1);
    for (std::size_t i = 0; i < own[column].size(); ++i) {
      const double value = own[column][i];
      const double error =
          std::fmax(std::abs(twin[column][i] - value), std::abs(mirrored[column][i] - value)) /
          sample.excess;
      const double relative = error / std::max(std::abs(value), 1.0);
      const bool is_rough_error =
          name.starts_with("eg") && error > kLargestDeviation * value + kTinyError;
      // A variance may be a small difference of the covariance's entries.
      const bool is_blurred = std::abs(rough[column][i] - value) > kLargestDeviation * value &&
                              name.starts_with("var_");
      if (is_blurred || (sample.excess == 1 ? relative > kLargestDeviation || is_rough_error
                                            : relative > kLostAccuracy)) {
        accuracy.lost.add(name, time, relative);
        continue;
      }
      if (std::isnan(value) && name.starts_with("var_") && !sample.own.covariance.empty())
        accuracy.lost.add(name, time, 0);
      double bias = 0;
      for (const Columns& run : runs)
        bias += (run[column][i] - value) / static_cast<double>(runs.size());
      // That is only a guess at their law, so it gets a margin.
      if (!std::isnan(value) && time > 0 &&
          !(std::abs(bias) <= kLargestDeviation / 10 * std::abs(value) + 1e-13)) {
        accuracy.scattered.add(name, time, 0);
        continue;
      }
      columns[column][index * own[column].size() + i] = value;
      if (relative > kPromisedAccuracy) {
        accuracy.inexact.add(name, time, relative);
      } else if (name == "eg" && error > kPromisedAccuracy * value) {
        accuracy.small_eg.add(name, time, error);
      }
    }
  }
}

}  // namespace learnsweep
