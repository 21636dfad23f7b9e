// Let I(q) = E[g1²] for a student with r = q and v = 1 − q, and x = q/(1 − q). The best on-line
// rule has dx/dα = I, and the off-line Bayes estimate has x = x₀ + αI. Both are solved in u = ln(1
// + x), in which ln I is smooth, and in the end linear. A drift D takes 2Dq from dq/dα.
#include "models/bounds/best_curves.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <numbers>

#include "learnsweep/numerics/ode.hpp"
#include "models/averages/evidence_table.hpp"
#include "numerics/chebyshev_table.hpp"

namespace learnsweep {
namespace {

/// Here the error is below 1e-21 on every task, and counts as 0.
constexpr double kLastU = 100;

double label_information(const Likelihood& truth, double q, double variance) {
  const double width = std::hypot(std::sqrt(variance), truth.width());
  double spread = std::sqrt(q);
  std::vector<Node> fields;
  if (truth.classifies()) {
    const Feature edge{0, width / spread};
    fields = normal_nodes({&edge, 1});
  } else if (is_additive(truth)) {
    fields = {{0, 1}};
  } else {
    fields.assign(hermite_nodes(4).begin(), hermite_nodes(4).end());
    // Real labels follow the field, and their distance from it must not round away.
    spread = std::min(spread, 1e4 * width);
  }
  double sum = 0;
  for (const Node& node : fields) {
    const double field = spread * node.x;
    for (const Node& outcome : truth.outcomes(field, variance)) {
      if (outcome.weight == 0) continue;
      sum +=
          node.weight * outcome.weight * std::pow(truth.averaged(outcome.x, field, variance).g1, 2);
    }
  }
  return sum;
}

double axis_information(const Potential& potential, double q, double variance) {
  // h = q b + √(q v) z
  const Potential::Mixture mixture = potential.mixture();
  const double deviation = std::sqrt(q * (q * mixture.variance + variance));
  double sum = 0;
  for (const Node& mean : mixture.means) {
    const Feature centre{-q * mean.x / deviation, 1 / (deviation * std::abs(potential.signal()))};
    for (const Node& node : normal_nodes({&centre, 1})) {
      const double g1 = potential.averaged(0, q * mean.x + deviation * node.x, variance).g1;
      sum += mean.weight * node.weight * g1 * g1;
    }
  }
  return sum;
}

/// I as a function of u.
class ExampleInformation {
 public:
  ExampleInformation(const FieldSetting& setting, const Interruption& interruption)
      : setting_(setting),
        interruption_(interruption),
        even_(setting.potential() != nullptr && setting.potential()->even()),
        table_([this](double u) { return std::array{std::log(exact(u) / vanishing_factor(u))}; }) {}

  double operator()(double u) const {
    u = std::clamp(u, 0.0, kLastU);
    return std::exp(table_(u)[0]) * vanishing_factor(u);
  }

  [[nodiscard]] double exact(double u) const {
    interruption_();
    const double q = -std::expm1(-u);
    const Potential* potential = setting_.potential();
    return potential != nullptr ? axis_information(*potential, q, std::exp(-u))
                                : label_information(*setting_.truth, q, std::exp(-u));
  }

 private:
  /// With an even potential, I starts like q.
  [[nodiscard]] double vanishing_factor(double u) const { return even_ ? -std::expm1(-u) : 1; }

  const FieldSetting& setting_;
  const Interruption& interruption_;
  bool even_;
  SmoothTable<1> table_;
};

double error_at(const FieldSetting& setting, double u) {
  if (u >= kLastU) return 0;
  if (setting.kind == FieldSetting::Kind::regression) return std::exp(-u) / 2;
  return std::atan2(1, std::sqrt(std::expm1(u))) / std::numbers::pi;
}

std::vector<double> online_curve(const std::function<double(double)>& information, double drift,
                                 double start, std::span<const double> alphas) {
  // A perfect start would leave at an infinite rate. The drift closes this gap by α = 1e-12.
  const double first = drift > 0 ? std::min(start, -std::log(1e-12 * std::min(drift, 1.0))) : start;
  const OdeProblem problem{
      .rate =
          [&](double /*alpha*/, std::span<const double> u, std::span<double> rate) {
            rate[0] = information(u[0]) * std::exp(-std::clamp(u[0], 0.0, kLastU));
            if (drift > 0) rate[0] -= 2 * drift * std::expm1(std::min(u[0], kLastU));
          },
      .start = {first},
      .absolute_tolerance = start > 0 ? 1e-10 * start : 1e-13};
  std::vector<double> curve;
  for (const std::vector<double>& u : solve_ode(problem, alphas))
    curve.push_back(alphas[curve.size()] > 0 || first == start ? std::max(u[0], 0.0) : start);
  curve.resize(alphas.size(), std::numeric_limits<double>::quiet_NaN());
  return curve;
}

/// The first solution above the start: the one that is reached from small q.
std::vector<double> batch_curve(const std::function<double(double)>& information, double start,
                                std::span<const double> alphas) {
  constexpr double kStride = 1.0 / 32;
  std::vector<double> curve;
  double passed = start;
  for (const double alpha : alphas) {
    const auto short_of = [&](double u) {
      return std::expm1(u) - std::expm1(start) < alpha * information(u);
    };
    while (passed < kLastU && short_of(passed + kStride)) passed += kStride;
    double low = passed;
    double high = passed + kStride;
    while (high - low > 1e-14 * high + 1e-25) {
      const double middle = (low + high) / 2;
      (short_of(middle) ? low : high) = middle;
    }
    curve.push_back(low);
  }
  return curve;
}

}  // namespace

BestCurves best_curves(const FieldSetting& setting, const Overlap& from,
                       std::span<const double> alphas, const Interruption& interruption) {
  const double cosine_squared = from.q() == 0 ? 0 : from.r * from.r / from.q();
  const double start = std::min(-std::log1p(-cosine_squared), kLastU);

  BestCurves curves{std::vector(alphas.size(), start), std::vector(alphas.size(), start)};
  // Without a signal, or with labels flipped half of the time, there is nothing to learn.
  const ExampleInformation information(setting, interruption);
  const double drift = setting.teacher_drift / setting.inputs->activity();
  const bool learns = (start < kLastU || drift > 0) && information.exact(1) > 1e-24;
  if (learns || drift > 0) {
    curves.online =
        online_curve([&](double u) { return learns ? information(u) : 0; }, drift, start, alphas);
  }
  if (drift > 0) {
    std::ranges::fill(curves.batch, std::numeric_limits<double>::quiet_NaN());
  } else if (learns) {
    curves.batch = batch_curve(std::cref(information), start, alphas);
  }
  for (std::vector<double>* curve : {&curves.online, &curves.batch}) {
    for (double& value : *curve) value = error_at(setting, value);
  }
  return curves;
}

std::vector<double> offline_precisions(const FieldSetting& setting,
                                       const std::function<double(double)>& variance_at,
                                       std::span<const double> alphas,
                                       const Interruption& interruption) {
  std::vector<double> curve(alphas.size());
  const ExampleInformation information(setting, interruption);
  if (information.exact(1) <= 1e-24) return curve;
  curve = batch_curve([&](double u) { return information(-std::log(variance_at(std::expm1(u)))); },
                      0, alphas);
  for (double& value : curve) value = std::expm1(value);
  return curve;
}

}  // namespace learnsweep
