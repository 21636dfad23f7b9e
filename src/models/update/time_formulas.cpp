#include "models/update/time_formulas.hpp"

#include <algorithm>

namespace learnsweep {

TimeFormulas::TimeFormulas(formula::Graph graph, std::vector<formula::Id> results)
    : graph_(std::move(graph)),
      results_(std::move(results)),
      program_(graph_, results_),
      depends_on_time_(std::ranges::any_of(
          results_, [&](formula::Id result) { return graph_[result].variables.any(); })) {}

std::vector<double> TimeFormulas::at(double t, double alpha) const {
  std::vector<double> values;
  values.reserve(results_.size());
  for (const formula::Id result : results_) {
    const std::optional<double> constant = graph_.constant_value(result);
    values.push_back(constant ? *constant : graph_.evaluate(result, std::array{t, alpha}));
  }
  return values;
}

TimeFormulas::Cursor::Cursor(const TimeFormulas& formulas, UpdateTimes times)
    : values(formulas.results_.size()), formulas_(formulas), times_(times), table_(values.size()) {
  for (Lanes& row : table_) rows_.push_back(&row[0]);
}

void TimeFormulas::Cursor::fill(std::int64_t number) {
  Lanes numbers;
  Lanes alphas;
  const auto batch = static_cast<double>(times_.batch);
  for (std::size_t i = 0; i < kMaxLanes; ++i) {
    numbers[i] = static_cast<double>(number + static_cast<std::int64_t>(i));
    alphas[i] = (numbers[i] - 1) * batch / times_.size;
  }
  formulas_.program_.run(kMaxLanes, std::array<const double*, 2>{&numbers[0], &alphas[0]}, rows_);
  first_ = number;
}

}  // namespace learnsweep
