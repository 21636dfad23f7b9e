// A fixed point often lies on the boundary of the states, as S = 0 does, and there the drift may
// have terms such as S^(3/2). So differences are taken at a depth ε within, and extrapolated to
// ε = 0 as polynomials in √ε. Each row keeps the estimate that agrees best with the one before.
#include "theory/stability/slopes.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

#include "numerics/jacobian.hpp"

namespace learnsweep::stability {
namespace {

constexpr std::size_t kHighestOrder = 4;
/// A difference reaches this part of the depth, and so stays within.
constexpr double kReachInDepth = 0.125;
constexpr double kWantedError = 1e-8;
constexpr double kSettledError = 1e-3;

/// Row-major.
using Table = std::vector<double>;

/// A flow that does not declare its boundary may be undefined on one side.
Table differences(const VectorFunction& function, std::size_t rows, std::size_t columns,
                  double reach) {
  const std::vector<double> origin(columns);
  Table slopes = jacobian(function, rows, origin, std::vector(columns, Stencil{reach, reach}));
  for (const Stencil side : {Stencil{.ahead = reach}, Stencil{.back = reach}}) {
    std::vector<Stencil> stencils(columns);
    for (std::size_t n = 0; n < slopes.size(); ++n) {
      if (!std::isfinite(slopes[n])) stencils[n % columns] = side;
    }
    const Table one_sided = jacobian(function, rows, origin, stencils);
    for (std::size_t n = 0; n < slopes.size(); ++n) {
      if (!std::isfinite(slopes[n])) slopes[n] = one_sided[n];
    }
  }
  return slopes;
}

/// The estimates of rising order, from those at four times the depth.
std::vector<Table> extrapolated(Table plain, const std::vector<Table>& deeper) {
  std::vector<Table> orders{std::move(plain)};
  for (std::size_t k = 0; k < std::min(deeper.size(), kHighestOrder); ++k) {
    Table next = orders[k];
    const double gain = 1 / (std::exp2(static_cast<double>(k + 1)) - 1);
    for (std::size_t n = 0; n < next.size(); ++n) next[n] += gain * (next[n] - deeper[k][n]);
    orders.push_back(std::move(next));
  }
  return orders;
}

}  // namespace

std::vector<double> residuals(const SteadyFlow& flow, const Ties& ties, const Place& at,
                              std::span<const double> units) {
  std::vector<double> values = ties.reduced(flow.rates(at));
  std::ranges::transform(values, units, values.begin(), std::divides());
  for (const double violation : flow.violations(at)) values.push_back(violation);
  return values;
}

Slopes::Slopes(const SteadyFlow& flow, const Ties& ties, const Place& at, unsigned variant)
    : units(ties.reduced_sizes(flow.units(at))),
      mobilities(ties.reduced_sizes(flow.mobilities())),
      value(ties.groups() + flow.violations(at).size(), ties.groups()),
      rougher(value),
      errors(value.rows(), HUGE_VAL),
      scales(ties.reduced_sizes(flow.paces(at))) {
  const std::size_t rows = value.rows();
  const std::size_t columns = value.columns();
  scales.resize(rows, 1);
  if (rows == 0) return;
  const std::vector<double> paces = scales;
  const double least_scale = 1e-6 * std::min(std::ranges::max(paces), 1e3) + 1e-100;
  const std::vector<double> sizes = flow.units(at);
  const std::vector<double> inward = flow.inward(variant);
  double depth = flow.is_coarse() ? 0.16 : 0.01;
  const auto within = [&](std::span<const double> steps, std::span<double> values) {
    Place place = ties.expanded(steps);
    for (std::size_t i = 0; i < at.size(); ++i)
      place[i] = at[i] + (place[i] + depth * inward[i]) * sizes[i];
    std::ranges::copy(residuals(flow, ties, place, units), values.begin());
  };
  const auto all_within = [&](double share) {
    return std::ranges::equal(errors, scales, [&](double e, double s) { return e <= share * s; });
  };

  const double wanted = std::max(kWantedError, flow.flow().roughness().relative);
  const double least_depth = flow.is_coarse() ? 5e-4 : 1e-10;
  for (std::vector<Table> deeper; depth > least_depth && !all_within(wanted); depth /= 4) {
    const double reach = kReachInDepth * depth;
    std::vector<Table> orders = extrapolated(differences(within, rows, columns, reach), deeper);
    bool improves = false;
    // Where the averages are noisy, a low order does best.
    for (std::size_t k = 0; k < deeper.size(); ++k) {
      for (std::size_t i = 0; i < rows; ++i) {
        const std::span now = std::span(orders[k]).subspan(i * columns, columns);
        const std::span before = std::span(deeper[k]).subspan(i * columns, columns);
        double size = 0;
        double error = 0;
        for (std::size_t j = 0; j < columns; ++j) {
          size += mobilities[j] * std::abs(now[j]);
          error += mobilities[j] * std::abs(now[j] - before[j]);
        }
        size = std::max({size, paces[i], least_scale});
        error += size * (1e-9 + 2e-16 / reach);
        if (!(error < errors[i])) continue;
        improves = true;
        errors[i] = error;
        scales[i] = size;
        for (std::size_t j = 0; j < columns; ++j) {
          value(i, j) = now[j];
          rougher(i, j) = before[j];
        }
      }
    }
    if (!improves && deeper.size() > kHighestOrder && all_within(kSettledError / 100)) break;
    deeper = std::move(orders);
  }
}

Matrix Slopes::in_errors() const {
  Matrix rows = value;
  for (std::size_t j = 0; j < rows.columns(); ++j) {
    for (std::size_t i = 0; i < rows.rows(); ++i) rows(i, j) *= mobilities[j] / errors[i];
  }
  return rows;
}

bool Slopes::is_settled() const {
  return std::ranges::equal(
      errors, scales, [](double error, double scale) { return error <= kSettledError * scale; });
}

}  // namespace learnsweep::stability
