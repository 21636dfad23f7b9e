// The values of a typed likelihood, and its Gaussian averages. Two fixed rules fill the lanes with
// their nodes, and check their own error. The adaptive quadrature takes what they cannot settle.
#include <algorithm>
#include <array>
#include <cmath>

#include <fmt/format.h>

#include "learnsweep/numerics/vector_math.hpp"
#include "models/averages/gaussian_average.hpp"
#include "models/likelihoods/formula_likelihood.hpp"
#include "numerics/four_sums.hpp"

namespace learnsweep {
namespace {

/// Below this ratio of the deviation to the width, rounding would spoil g2.
constexpr double kNarrowest = 2e-3;
constexpr std::size_t kMostTrapezoids = 2048;

/// Each row weights the integrand's values for one sum.
struct HermiteRule {
  explicit HermiteRule(int order) : size(order) {
    for (std::size_t i = 0; i < size; ++i) {
      const auto [x, weight] = hermite_nodes(order)[i];
      double below = 0;
      double highest = 1;
      for (int k = 0; k + 1 < order; ++k)
        below = std::exchange(highest, (x * highest - std::sqrt(k) * below) / std::sqrt(k + 1));
      nodes[i] = x;
      const std::array factors{1.0, x, x * x - 1, below, highest};
      for (std::size_t n = 0; n < rows.size(); ++n) rows[n][i] = weight * factors[n];
    }
  }

  Lanes nodes;
  /// Three moments, and the two highest coefficients in Hermite polynomials.
  std::array<Lanes, 5> rows;
  std::size_t size;
};

/// From the sums of 1, u and u² − 1, in units of exp(`log_unit`).
Evidence from_moments(double log_unit, double mass, double first, double second, double deviation) {
  const double g1 = first / (mass * deviation);
  return {log_unit + std::log(mass), g1, second / (mass * deviation * deviation) - g1 * g1};
}

Evidence checked(const Evidence& evidence, double label, double field) {
  // An impossible label has no slopes, and that is for the learner to judge.
  const bool undefined = std::isnan(evidence.log) ||
                         (std::isfinite(evidence.log) && std::isnan(evidence.g1 + evidence.g2));
  if (undefined && std::abs(field) < 1e50) {
    throw UndefinedFormula("log_likelihood",
                           fmt::format("or near h = {:.6g}, with y = {:.6g}", field, label));
  }
  return evidence;
}

using OnePack = std::array<double, kPackSize>;

OnePack repeated(double value) {
  OnePack values;
  store(values.data(), Pack(value));
  return values;
}

}  // namespace

double FormulaLikelihood::log_density(double label, double field) const {
  OnePack log;
  value_.run(1, {repeated(field).data(), repeated(label).data()}, {log.data()});
  return log[0];
}

Evidence FormulaLikelihood::unchecked(double label, double field) const {
  std::array<OnePack, 3> out;
  with_slopes_.run(1, {repeated(field).data(), repeated(label).data()},
                   {out[0].data(), out[1].data(), out[2].data()});
  return {out[0][0], out[1][0], out[2][0]};
}

Evidence FormulaLikelihood::at(double label, double field) const {
  return checked(unchecked(label, field), label, field);
}

void FormulaLikelihood::sample(double label, double field, double deviation,
                               std::span<const double> u, std::span<double> logs) const {
  alignas(64) std::array<double, kMaxLanes> fields;
  alignas(64) std::array<double, kMaxLanes> labels;
  for (std::size_t first = 0; first < u.size(); first += kMaxLanes) {
    const std::size_t count = std::min(kMaxLanes, u.size() - first);
    for (std::size_t i = 0; i < count; i += kPackSize) {
      store(&fields[i], fma(Pack(deviation), load(&u[first + i]), Pack(field)));
      store(&labels[i], Pack(label));
    }
    value_.run(count, {fields.data(), labels.data()}, {&logs[first]});
  }
}

std::optional<Evidence> FormulaLikelihood::by_hermite(double label, double field, double deviation,
                                                      std::size_t rule) const {
  static const std::array rules{HermiteRule(8), HermiteRule(16), HermiteRule(32)};
  const auto& [nodes, rows, size] = rules[rule];
  alignas(64) std::array<double, kMaxLanes> logs;
  sample(label, field, deviation, {&nodes[0], size}, logs);
  const double unit = logs[size / 2];
  std::array<FourSums, 5> sums;
  for (std::size_t i = 0; i < size; i += kPackSize) {
    const Pack log = load(&logs[i]) - unit;
    // The last term passes on a NaN, which the clamp would drop.
    const Pack value = clamped_exp(log) + 0.0 * log;
    for (std::size_t n = 0; n < sums.size(); ++n) sums[n].add_products(i, load(&rows[n][i]), value);
  }
  // The rule is exact to twice the degree of these coefficients, so its error is near their square.
  const double mass = sums[0].total();
  const double highest = std::abs(sums[3].total()) + std::abs(sums[4].total());
  if (!(highest < 2e-4 * mass * deviation / width_)) return std::nullopt;
  return from_moments(unit, mass, sums[1].total(), sums[2].total(), deviation);
}

std::optional<Evidence> FormulaLikelihood::by_trapezoids(double label, double field,
                                                         double deviation) const {
  constexpr double kSpan = 15;
  const double nodes = kSpan / 0.7 * std::hypot(1, deviation / width_);
  if (!(nodes < kMostTrapezoids)) return std::nullopt;
  const std::size_t count = padded(static_cast<std::size_t>(nodes));
  const double stride = kSpan / static_cast<double>(count - 1);
  std::array<double, kMostTrapezoids> u;
  std::array<double, kMostTrapezoids> logs;
  for (std::size_t i = 0; i < count; ++i) u[i] = stride * static_cast<int>(i) - kSpan / 2;
  sample(label, field, deviation, {u.data(), count}, logs);
  Pack peaks(-std::numeric_limits<double>::infinity());
  for (std::size_t i = 0; i < count; i += kPackSize) {
    store(&logs[i], load(&logs[i]) - 0.5 * load(&u[i]) * load(&u[i]));
    peaks = max(peaks, load(&logs[i]));
  }
  OnePack parts;
  store(parts.data(), peaks);
  const double unit = std::ranges::max(parts);
  std::array<FourSums, 3> sums;
  for (std::size_t i = 0; i < count; i += kPackSize) {
    const Pack value = clamped_exp(load(&logs[i]) - unit) + 0.0 * load(&logs[i]);
    const Pack x = load(&u[i]);
    sums[0].add(i, value);
    sums[1].add_products(i, x, value);
    sums[2].add_products(i, x * x - 1.0, value);
  }
  // The even and the odd nodes are two rules of twice the stride, whose error is this one's root.
  const std::array masses = sums[0].parts();
  const double gap = (masses[0] - masses[1]) + (masses[2] - masses[3]);
  const double mass = sums[0].total();
  if (!(std::abs(gap) < 2e-4 * mass) || std::max(logs[0], logs[count - 1]) > unit - 19)
    return std::nullopt;
  return from_moments(unit + std::log(stride) - kLogSqrtTwoPi, mass, sums[1].total(),
                      sums[2].total(), deviation);
}

Evidence FormulaLikelihood::averaged(double label, double field, double variance) const {
  const double deviation = std::sqrt(variance);
  const double ratio = deviation / width_;
  if (is_regular_ && ratio > kNarrowest) {
    for (std::size_t rule = ratio < 0.3   ? 0
                            : ratio < 0.7 ? 1
                            : ratio < 1.2 ? 2
                                          : 3;
         rule < 3; ++rule) {
      if (const auto evidence = by_hermite(label, field, deviation, rule)) return *evidence;
    }
    if (const auto evidence = by_trapezoids(label, field, deviation)) return *evidence;
  }
  // At a corner the curvature is no limit of the averages' own.
  return checked(has_corner_ && variance > 0 ? gaussian_average(*this, label, field, variance)
                                             : Likelihood::averaged(label, field, variance),
                 label, field);
}

void FormulaLikelihood::slopes(const SlopeArrays& arrays) const {
  for (std::size_t i = 0; i < arrays.count; ++i) {
    // One lane's NaN must not end the others.
    try {
      const Evidence evidence = averaged(arrays.label[i], arrays.field[i], arrays.variance[i]);
      arrays.g1[i] = evidence.g1;
      arrays.g2[i] = evidence.g2;
    } catch (const UndefinedFormula&) {
      arrays.g1[i] = arrays.g2[i] = std::numeric_limits<double>::quiet_NaN();
    }
  }
}

}  // namespace learnsweep
