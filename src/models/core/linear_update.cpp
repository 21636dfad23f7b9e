#include "models/core/linear_update.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <set>
#include <utility>

namespace learnsweep {
namespace {

/// The slow part averages over at least this time, which keeps it from being very stiff.
constexpr double kShortestAverage = 1e-4;
/// Where coefficients that change are looked at.
constexpr std::array kSampledTimes{0.0, 0.03, 0.3, 1.0, 3.0, 10.0, 30.0, 100.0, 1e3, 1e5};

/// Squares a step of a linear system, so that it stands for twice as many.
Matrix twice(const Matrix& step) {
  Matrix square(step.rows(), step.rows());
  for (std::size_t j = 0; j < step.rows(); ++j) {
    for (std::size_t n = 0; n < step.rows(); ++n) {
      for (std::size_t i = 0; i < step.rows(); ++i) square(i, j) += step(i, n) * step(n, j);
    }
  }
  return square;
}

}  // namespace

LinearUpdate::LinearUpdate(Stepping stepping, double size)
    : stepping_(std::move(stepping)),
      step_(static_cast<double>(stepping_.batch) / size),
      lag_(step_) {
  if (const auto& optimiser = stepping_.optimiser) {
    const std::size_t count = optimiser->memories();
    for (std::size_t i = 1; i <= count; ++i) kept_.push_back(i);
    std::vector<Matrix> samples;
    for (const double alpha : kSampledTimes) {
      if (samples.empty() || optimiser->depends_on_time())
        samples.push_back(coefficients_at(alpha));
    }
    is_steady_ = !optimiser->depends_on_time() &&
                 std::ranges::all_of(samples[0].column(count), [](double x) { return x == 0; });
    find_scales(size);
    find_short_memories(samples);
  }
  first_mixing_ = mixing(0);
  flickers_ = finds_flicker();
}

// It follows the memories over 1, 2, 4, ... updates, with three more variables: the sum of the
// values so far, a steady w, and a g that comes only once.
void LinearUpdate::find_scales(double size) {
  const Matrix given = coefficients_at(1);
  const std::size_t count = given.rows() - 1;
  const auto [sum, weight, single] = std::array{count, count + 1, count + 2};
  Matrix steps(count + 3, count + 3);
  for (std::size_t i = 0; i <= count; ++i) {
    for (std::size_t j = 0; j < count; ++j) steps(i, j) = given(i, j);
    steps(i, weight) = given(i, count) / size;
    steps(i, single) = given(i, count + 1);
  }
  steps(sum, sum) = steps(weight, weight) = 1;

  std::vector<double> effect(count);
  std::vector<double> content(count);
  double growth = 0;
  double rough_gain = 0;
  forgets_ = false;
  for (int doublings = 0; doublings < 62 && growth < 10 && !forgets_; ++doublings) {
    const double time = doublings > 0 ? std::ldexp(step_, doublings) : 0;
    forgets_ = true;
    for (std::size_t i = 0; i < count; ++i) {
      for (std::size_t j = 0; j < count; ++j) {
        growth = std::max(growth, steps(i, j) * steps(j, i));
        forgets_ &= std::abs(steps(i, j)) < 1e-50 && std::abs(steps(i, single)) < 1e-50;
      }
      if (time > 1) continue;
      effect[i] = std::max(effect[i], std::abs(steps(sum, i)));
      content[i] = std::max({content[i], std::abs(steps(i, weight)), std::abs(steps(i, single))});
    }
    if (time < 100) rough_gain = steps(sum, single);
    steps = twice(steps);
  }
  gain_ = forgets_ ? steps(sum, single) : rough_gain;
  // A memory that does nothing at this time may act at another, and so must be resolved too.
  for (std::size_t i = 0; i < count; ++i) {
    const double scale = std::max(effect[i], content[i] > 0 ? 1 / content[i] : 1);
    scales_.push_back(std::isfinite(scale) ? scale : 1);
  }
}

// One that feeds itself through others may have a slow mode, whatever its own coefficient is.
void LinearUpdate::find_short_memories(const std::vector<Matrix>& samples) {
  const std::size_t count = samples[0].rows() - 1;
  Matrix feeds(count, count);
  for (const Matrix& sample : samples) {
    for (std::size_t i = 0; i < count; ++i) {
      for (std::size_t j = 0; j < count; ++j) feeds(i, j) += i != j && sample(i, j) != 0 ? 1 : 0;
    }
  }
  for (std::size_t via = 0; via < count; ++via) {
    for (std::size_t i = 0; i < count; ++i) {
      for (std::size_t j = 0; j < count; ++j)
        feeds(i, j) += feeds(i, via) > 0 && feeds(via, j) > 0 ? 1 : 0;
    }
  }
  for (std::size_t i = 0; i < count; ++i) {
    double retained = 0;
    for (const Matrix& sample : samples) retained = std::max(retained, std::abs(sample(i, i)));
    if (feeds(i, i) > 0 || step_ > kShortLag * (1 - retained)) continue;
    short_.push_back(i + 1);
    lag_ += step_ * retained / (1 - retained);
  }
}

LinearUpdate LinearUpdate::slow_part() const {
  LinearUpdate slow = *this;
  slow.is_slow_part_ = true;
  std::erase_if(slow.kept_, [&](std::size_t i) { return std::ranges::count(short_, i) > 0; });
  slow.first_mixing_ = slow.mixing(0);
  return slow;
}

double LinearUpdate::delay() const {
  // Through a set that lasts, variances start as a higher power of the time.
  return std::max(lag_ + (lasting_sets() > 1 ? 3 * step_ : 0), averages() ? kShortestAverage : 0);
}

double LinearUpdate::update_at(double alpha) const {
  // A formula may compare t with a whole number.
  const double update = alpha / step_ + 1;
  return std::abs(update - std::round(update)) < 4e-15 * update ? std::round(update) : update;
}

Matrix LinearUpdate::coefficients_at(double alpha) const {
  return stepping_.optimiser->coefficients(update_at(alpha), alpha);
}

Matrix LinearUpdate::mixing(double alpha) const {
  const std::size_t all = scales_.size();
  Matrix whole(all, all + 1);
  whole(0, all) = 1;
  if (!stepping_.optimiser) return whole;
  const Matrix given = coefficients_at(alpha);
  for (std::size_t i = 0; i < all; ++i) {
    const std::size_t row = (i + all - 1) % all;
    whole(i, 0) = scales_[i] * given(row, all - 1) / static_cast<double>(stepping_.batch);
    for (std::size_t j = 1; j < all; ++j)
      whole(i, j) = scales_[i] / scales_[j] * (given(row, j - 1) - (i == j ? 1 : 0)) / step_;
    whole(i, all) = scales_[i] * given(row, all);
  }
  if (kept_.size() == all) return whole;

  for (const std::size_t gone : short_) {
    for (std::size_t i = 0; i < all; ++i) {
      if (i == gone) continue;
      const double share = whole(i, gone) / whole(gone, gone);
      for (std::size_t j = 0; j <= all; ++j) whole(i, j) -= share * whole(gone, j);
    }
  }
  Matrix slow(kept_.size(), kept_.size() + 1);
  for (std::size_t i = 0; i < kept_.size(); ++i) {
    for (std::size_t j = 0; j <= kept_.size(); ++j)
      slow(i, j) = whole(kept_[i], j < kept_.size() ? kept_[j] : all);
  }
  return slow;
}

Matrix LinearUpdate::rates(double alpha, double eta, double factor) const {
  const bool changes = stepping_.optimiser && stepping_.optimiser->depends_on_time();
  const Matrix later = changes ? mixing(alpha) : Matrix(0, 0);
  const Matrix& now = changes ? later : first_mixing_;
  Matrix rates(sets(), sets() + 1);
  for (std::size_t i = 0; i < kept_.size(); ++i) {
    const double own = i == 0 ? factor : 1;
    for (std::size_t j = 0; j < kept_.size(); ++j)
      rates(i, j) = own * (j == 0 ? eta : 1) * now(i, j);
    rates(i, sets()) = own * now(i, kept_.size());
  }
  return rates;
}

double LinearUpdate::averaging_rate(double alpha) const {
  const double rate = stepping_.averaging->at(update_at(alpha), alpha) / step_;
  return is_slow_part_ ? std::min(rate, 1 / kShortestAverage) : rate;
}

void LinearUpdate::add_jumps(Timetable& timetable, double horizon) const {
  Expression in_alpha;
  formula::Graph& graph = in_alpha.graph;
  const formula::Id alpha = graph.variable(0);
  const formula::Id update = graph.add(graph.scaled(1 / step_, alpha), graph.constant(1));
  const auto time = [&](std::size_t variable) { return variable == 0 ? update : alpha; };
  std::set<formula::Id> added;
  const auto add = [&](const TimeFormulas& timing) {
    for (const formula::Id result : timing.results()) {
      in_alpha.root = graph.copy(timing.graph(), result, time);
      if (in_alpha.depends_on(0) && added.insert(in_alpha.root).second)
        timetable.add(in_alpha, 0, horizon);
    }
  };
  if (stepping_.optimiser && stepping_.optimiser->depends_on_time())
    add(stepping_.optimiser->timing());
  if (averages()) add(stepping_.averaging->timing());
}

// Strides over many updates read the coefficients between whole t, where they must be like those at
// whole t.
bool LinearUpdate::finds_flicker() const {
  const auto values_at = [&](double update) {
    const double alpha = (update - 1) * step_;
    std::vector<double> values;
    if (stepping_.optimiser) values = stepping_.optimiser->coefficients(update, alpha).by_rows();
    if (averages()) values.push_back(stepping_.averaging->at(update, alpha));
    return values;
  };
  const auto bends_after = [&](double update) {
    const std::array values{values_at(update), values_at(update + 0.5), values_at(update + 1)};
    for (std::size_t i = 0; i < values[0].size(); ++i) {
      const auto [a, b, c] = std::array{values[0][i], values[1][i], values[2][i]};
      if (std::abs(a - 2 * b + c) > 0.01 * (std::abs(a) + std::abs(b) + std::abs(c)) + 1e-12)
        return true;
    }
    return false;
  };
  const bool changes =
      averages() || (stepping_.optimiser && stepping_.optimiser->depends_on_time());
  // After a long update there are no strides.
  return changes && step_ < 0.1 &&
         std::ranges::count_if(std::array{1009.0, 3163.0, 10'007.0, 31'627.0}, bends_after) > 1;
}

}  // namespace learnsweep
