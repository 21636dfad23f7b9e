#include "theory/stability/fixed_point.hpp"

#include <algorithm>
#include <complex>
#include <functional>
#include <limits>
#include <utility>

#include "theory/stability/algebra.hpp"
#include "theory/stability/slopes.hpp"

namespace learnsweep::stability {
namespace {

constexpr std::size_t kAllRows = std::numeric_limits<std::size_t>::max();
/// At a double root each step only halves the distance.
constexpr int kMostNewtonSteps = 60;
/// Newton's method goes on along a direction until its slope is within its error. The slope then
/// counts as 0 by this margin.
constexpr double kNullMargin = 5;
/// How far a neutral direction is tried.
constexpr double kTrialDistance = 0.03;

double largest_size(std::span<const double> values) {
  double largest = 0;
  for (const double value : values) largest = std::max(largest, std::abs(value));
  return largest;
}

void spend_on_algebra(const SteadyFlow& flow, std::size_t size, double nanoseconds) {
  flow.allowance().spend(1e-9 * nanoseconds * std::pow(static_cast<double>(size), 3));
}

/// The linear model behind Newton's steps.
class NewtonModel {
 public:
  NewtonModel(const SteadyFlow& flow, const Ties& ties, const Place& at, std::size_t most_rows)
      : flow_(flow),
        ties_(ties),
        slopes_(flow, ties, at),
        rows_(slopes_.in_errors(), flow.is_coarse() ? 0.01 : 1, most_rows) {
    spend_on_algebra(flow, ties.groups(), 1);
  }

  [[nodiscard]] Place improved(const Place& at) const {
    std::vector<double> misses = residuals(flow_, ties_, at, slopes_.units);
    std::ranges::transform(misses, slopes_.errors, misses.begin(), std::divides());
    std::vector<double> next = ties_.reduced(at);
    const std::vector<double> step = rows_.solve(misses);
    for (std::size_t j = 0; j < next.size(); ++j)
      next[j] -= step[j] * slopes_.mobilities[j] * slopes_.units[j];
    Place place = flow_.nearest_state(ties_.expanded(next));
    // The step may have crossed a boundary that the flow does not declare.
    const auto is_nan = [](double rate) { return std::isnan(rate); };
    for (int count = 0; count < 4 && std::ranges::any_of(flow_.rates(place), is_nan); ++count) {
      for (std::size_t i = 0; i < at.size(); ++i) place[i] = std::lerp(at[i], place[i], 0.9);
    }
    return place;
  }

  /// Equations that the steps cannot see must hold by themselves, and so are judged more strictly.
  [[nodiscard]] bool is_at_rest(const Place& at) const {
    const Flow::Roughness roughness = flow_.flow().roughness();
    const double share = 10 * roughness.relative + (rows_.rank() < ties_.groups() ? 1e-11 : 1e-8);
    const double rounding = 1e-15 * std::min(largest_size(slopes_.scales), 1e3);
    return std::ranges::equal(
        residuals(flow_, ties_, at, slopes_.units), slopes_.scales,
        [&](double miss, double scale) { return std::abs(miss) <= share * scale + rounding; });
  }

 private:
  const SteadyFlow& flow_;
  const Ties& ties_;
  Slopes slopes_;
  RowSpace rows_;
};

std::optional<Place> newton(const SteadyFlow& flow, const Ties& ties, const Place& from,
                            double radius, std::size_t most_rows) {
  Place at = from;
  std::optional<NewtonModel> model(std::in_place, flow, ties, at, most_rows);
  double last_step = HUGE_VAL;
  for (int count = 0, setbacks = 0; count < kMostNewtonSteps && setbacks < 3; ++count) {
    Place next = model->improved(at);
    if (const double step = flow.distance(at, next); step > 0.1 * last_step) {
      if (step < 1e-12 + flow.flow().roughness().relative && model->is_at_rest(at)) break;
      next = model.emplace(flow, ties, at, most_rows).improved(at);
    }
    const double step = flow.distance(at, next);
    if (step > 0.9 * last_step) {
      if (model->is_at_rest(at)) break;
      ++setbacks;
    }
    if (!(flow.distance(from, next) <= radius)) return std::nullopt;
    at = std::move(next);
    last_step = step;
    if (step < 1e-13) break;
  }
  return model->is_at_rest(at) ? std::optional(at) : std::nullopt;
}

/// The rows of the invariants, and then these `directions`.
Matrix left_out(const Slopes& slopes, MatrixView directions) {
  const std::size_t size = slopes.value.columns();
  const std::size_t invariants = slopes.value.rows() - size;
  Matrix rows(invariants + directions.columns, size);
  for (std::size_t j = 0; j < size; ++j) {
    for (std::size_t i = 0; i < invariants; ++i) rows(i, j) = slopes.value(size + i, j);
    for (std::size_t k = 0; k < directions.columns; ++k)
      rows(invariants + k, j) = directions.column(k)[j];
  }
  return rows;
}

/// Whether the directions without a slope lead to other fixed points with the same error. Otherwise
/// higher terms act along them, or the point is at a bifurcation.
bool are_symmetries(const SteadyFlow& flow, const Ties& ties, const Place& at, MatrixView nulls) {
  if (flow.is_coarse()) return false;
  const std::vector<double> wish = ties.reduced(flow.askew(0));
  std::vector<double> direction(wish.size());
  for (std::size_t k = 0; k < nulls.columns; ++k) {
    double along = 0;
    for (std::size_t j = 0; j < wish.size(); ++j) along += nulls.column(k)[j] * wish[j];
    for (std::size_t j = 0; j < wish.size(); ++j) direction[j] += along * nulls.column(k)[j];
  }
  const double size = kTrialDistance / largest_size(direction);
  Place trial = flow.moved(at, size, ties.expanded(direction));
  if (flow.distance(at, trial) < kTrialDistance / 2)
    trial = flow.moved(at, -size, ties.expanded(direction));
  const auto other = newton(flow, ties, trial, 4 * kTrialDistance, wish.size() - nulls.columns);
  if (!other || flow.distance(at, *other) < kTrialDistance / 10) return false;
  const double error = flow.observable("eg", at);
  return !(std::abs(flow.observable("eg", *other) - error) > 1e-6 * error + 1e-7);
}

/// A map multiplies a deviation by 1 + hλ in each stride h.
double fastest_rate(const SteadyFlow& flow, const Matrix& jacobian, MatrixView basis) {
  spend_on_algebra(flow, basis.columns, 10);
  const double h = flow.flow().stride();
  double fastest = -HUGE_VAL;
  for (const std::complex<double> value : eigenvalues_within(jacobian, basis)) {
    if (std::isnan(value.real())) return NAN;
    const double change = std::max(h * (2 * value.real() + h * std::norm(value)), -1.0);
    fastest = std::max(fastest, h > 0 ? std::log1p(change) / (2 * h) : value.real());
  }
  return fastest;
}

Growth growth_from(const SteadyFlow& flow, const Ties& ties, const Place& at, unsigned variant) {
  const Slopes slopes(flow, ties, at, variant);
  if (!std::isfinite(largest_size(slopes.errors))) return {};
  // Differences that have not settled cannot show that a slope is 0.
  const RowSpace rows(slopes.in_errors(), slopes.is_settled() ? kNullMargin : 0, kAllRows);
  Matrix directions(ties.groups(), rows.null_space().columns);
  for (std::size_t k = 0; k < directions.columns(); ++k) {
    std::ranges::transform(slopes.mobilities, rows.null_space().column(k),
                           directions.column(k).begin(), std::multiplies());
  }
  const MatrixView nulls = directions.view();
  const RowSpace others(left_out(slopes, nulls), 1e-12, kAllRows);
  const auto rate_by = [&](const Matrix& jacobian) {
    return fastest_rate(flow, jacobian, others.null_space());
  };
  Growth growth{.rate = rate_by(slopes.value)};
  if (std::isfinite(growth.rate)) growth.error = std::abs(rate_by(slopes.rougher) - growth.rate);
  if (nulls.columns == 0) return growth;
  growth.is_marginal = others.null_space().columns == 0 || !are_symmetries(flow, ties, at, nulls);
  if (!growth.is_marginal) {
    growth.neutral = nulls.columns;
  } else if (growth.rate <= 0) {
    growth.rate = 0;
    growth.error = flow.is_coarse() ? kNullMargin * largest_size(slopes.errors) : 0;
  }
  return growth;
}

}  // namespace

std::optional<Place> fixed_point_near(const SteadyFlow& flow, const Ties& ties, const Place& from,
                                      double radius) {
  return newton(flow, ties, from, radius, kAllRows);
}

Place with_invariants(const SteadyFlow& flow, Place at) {
  if (flow.violations(at).empty()) return at;
  const Slopes slopes(flow, Ties::none(at.size()), at);
  const RowSpace rows(left_out(slopes, {}), 1e-6, kAllRows);
  for (int count = 0; count < 200 && largest_size(flow.violations(at)) > 1e-12; ++count)
    at = flow.moved(at, -1, rows.solve(flow.violations(at)));
  return at;
}

Growth growth_at(const SteadyFlow& flow, const Ties& ties, const Place& at) {
  return growth_from(flow, ties, at, 0);
}

Growth checked_growth_at(const SteadyFlow& flow, const Ties& ties, const Place& at) {
  const Ties none = Ties::none(at.size());
  Growth growth = growth_at(flow, none, at);
  const auto compare = [&](const Growth& other) {
    if (other.rate == growth.rate) return;
    const double gap = std::abs(other.rate - growth.rate);
    growth.error = std::max(growth.error, std::isnan(gap) ? HUGE_VAL : gap);
  };
  if (!flow.flow().grams().empty()) compare(growth_from(flow, none, at, 1));
  if (const SteadyFlow* other = flow.with_other_nodes())
    compare(growth_at(*other, none, fixed_point_near(*other, ties, at, 0.1).value_or(at)));
  return growth;
}

}  // namespace learnsweep::stability
