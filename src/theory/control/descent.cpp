#include "theory/control/descent.hpp"

#include <nlopt.h>

#include <algorithm>
#include <cmath>
#include <exception>
#include <memory>
#include <new>
#include <utility>

namespace learnsweep::control {
namespace {

/// How far one descent may move the logarithm of a rate.
constexpr double kRateReach = 1.5;
constexpr int kMostEvaluations = 30;

/// The score's derivatives with respect to each knot's ln rate, and then to each knot's time.
struct Derivatives {
  std::vector<double> first;
  std::vector<double> second;  ///< a rough size

  Derivatives(const RateCurve& curve, std::span<const Sensitivity> samples)
      : first(2 * curve.times.size()), second(first) {
    for (const Sensitivity& sample : samples) {
      const auto [left, part] = curve.place_of(sample.time);
      const double tilt =
          (curve.rates[left + 1] - curve.rates[left]) / (curve.times[left + 1] - curve.times[left]);
      for (const std::size_t knot : {left, left + 1}) {
        const double share = knot == left ? 1 - part : part;
        const auto add = [&](std::size_t variable, double change) {
          first[variable] += sample.slope * share * change;
          second[variable] += sample.curvature * share * change * change;
        };
        add(knot, curve.rates[knot]);
        add(curve.times.size() + knot, -tilt);
      }
    }
  }
};

/// The curvatures differ by many decades from knot to knot. So NLopt sees each variable in a unit
/// in which its curvature is about 1, and only within a box in which that stays true.
class Descent {
 public:
  Descent(Problem& problem, const RateCurve& curve, const Bounds& rates)
      : problem_(problem), origin_(curve), best_{curve, 0} {
    const Path path = problem.path(curve);
    best_.score = path.score;
    if (!std::isfinite(path.score) || path.is_negligible) return;
    const Derivatives derivatives(curve, sensitivities(problem, curve, path));
    const auto add = [&](std::size_t index, double low, double high) {
      const double reach = std::max(-low, high);
      if (!(reach > 0)) return;
      const double scale = std::sqrt(derivatives.second[index] +
                                     (std::abs(derivatives.first[index]) + 1e-8 / reach) / reach);
      variables_.push_back({index, scale});
      lows_.push_back(std::min(low, 0.0) * scale);
      highs_.push_back(std::max(high, 0.0) * scale);
      first_gradient_.push_back(derivatives.first[index] / scale);
    };
    const std::size_t knots = curve.times.size();
    for (std::size_t k = 0; k < knots; ++k) {
      add(k, std::max(-kRateReach, std::log(rates.low / curve.rates[k])),
          std::min(kRateReach, std::log(rates.high / curve.rates[k])));
    }
    const auto room_before = [&](std::size_t k) {
      return 0.45 * ((1 - kLeastKnotGap) * curve.times[k] - curve.times[k - 1]);
    };
    for (std::size_t k = 1; k + 1 < knots; ++k) add(knots + k, -room_before(k), room_before(k + 1));
  }

  Trial run(double tolerance) {
    if (variables_.empty()) return best_;
    const std::unique_ptr<nlopt_opt_s, decltype(&nlopt_destroy)> optimiser(
        nlopt_create(NLOPT_LD_SLSQP, static_cast<unsigned>(variables_.size())), nlopt_destroy);
    if (!optimiser) throw std::bad_alloc();
    optimiser_ = optimiser.get();
    nlopt_set_min_objective(optimiser_, objective, this);
    nlopt_set_lower_bounds(optimiser_, lows_.data());
    nlopt_set_upper_bounds(optimiser_, highs_.data());
    nlopt_set_ftol_abs(optimiser_, tolerance);
    nlopt_set_maxeval(optimiser_, kMostEvaluations);
    std::vector<double> place(variables_.size());
    double score = 0;
    // However it ends, the best curve that it has met is good.
    nlopt_optimize(optimiser_, place.data(), &score);
    if (error_) std::rethrow_exception(error_);
    return best_;
  }

 private:
  struct Variable {
    std::size_t index;  ///< among the derivatives
    double scale;
  };

  /// No exception may pass through NLopt.
  static double objective(unsigned size, const double* place, double* gradient, void* data) {
    Descent& self = *static_cast<Descent*>(data);
    try {
      return self.evaluate({place, size}, {gradient, gradient != nullptr ? size : 0});
    } catch (...) {
      self.error_ = std::current_exception();
      nlopt_force_stop(self.optimiser_);
      return HUGE_VAL;
    }
  }

  double evaluate(std::span<const double> place, std::span<double> gradient) {
    std::ranges::fill(gradient, 0.0);
    if (!std::ranges::all_of(place, [](double x) { return std::isfinite(x); })) return HUGE_VAL;
    if (!first_gradient_.empty()) {
      std::copy_n(std::exchange(first_gradient_, {}).begin(), gradient.size(), gradient.begin());
      return best_.score;
    }
    const RateCurve curve = curve_at(place);
    const Path path = problem_.path(curve);
    if (path.score < best_.score) best_ = {curve, path.score};
    if (path.is_negligible) nlopt_force_stop(optimiser_);
    // The line search has no use for the gradient at a place that it will turn down.
    if (!gradient.empty() && path.score < best_.score + 0.01 && !path.is_negligible) {
      const Derivatives derivatives(curve, sensitivities(problem_, curve, path));
      for (std::size_t i = 0; i < gradient.size(); ++i)
        gradient[i] = derivatives.first[variables_[i].index] / variables_[i].scale;
    }
    return path.score;
  }

  [[nodiscard]] RateCurve curve_at(std::span<const double> place) const {
    RateCurve curve = origin_;
    const std::size_t knots = curve.times.size();
    for (std::size_t i = 0; i < place.size(); ++i) {
      const auto [index, scale] = variables_[i];
      const double change = std::clamp(place[i], lows_[i], highs_[i]) / scale;
      if (index < knots) {
        curve.rates[index] *= std::exp(change);
      } else {
        curve.times[index - knots] += change;
      }
    }
    return curve;
  }

  Problem& problem_;
  const RateCurve& origin_;
  Trial best_;
  std::vector<Variable> variables_;
  std::vector<double> lows_;
  std::vector<double> highs_;
  std::vector<double> first_gradient_;  ///< at the origin, until NLopt has asked for it
  nlopt_opt optimiser_ = nullptr;
  std::exception_ptr error_;
};

/// Of a Newton step for a new knot at `time`, between those at `begin` and `end`.
double gain_of_knot(std::span<const Sensitivity> samples, double begin, double time, double end,
                    double rate) {
  double slope = 0;
  double curvature = 0;
  for (const Sensitivity& sample : samples) {
    const double change =
        rate * std::min((sample.time - begin) / (time - begin), (end - sample.time) / (end - time));
    slope += sample.slope * change;
    curvature += sample.curvature * change * change;
  }
  return slope == 0 ? 0 : slope * slope / (2 * (curvature + std::abs(slope)));
}

}  // namespace

Trial descend(Problem& problem, const RateCurve& curve, const Bounds& rates, double tolerance) {
  return Descent(problem, curve, rates).run(tolerance);
}

std::vector<KnotSite> knot_sites(Problem& problem, const RateCurve& curve) {
  const Path path = problem.path(curve);
  std::vector<Sensitivity> samples;
  if (std::isfinite(path.score) && !path.is_negligible)
    samples = sensitivities(problem, curve, path);
  std::vector<KnotSite> found;
  for (std::size_t k = 0; k + 1 < curve.times.size(); ++k) {
    const double begin = curve.times[k];
    const double end = curve.times[k + 1];
    const double gap = kLeastKnotGap * end;
    if (end - begin < 2 * gap) continue;
    const std::span<const Sensitivity> inside(
        std::ranges::lower_bound(samples, begin, {}, &Sensitivity::time),
        std::ranges::lower_bound(samples, end, {}, &Sensitivity::time));
    KnotSite best{(begin + end) / 2, 0};
    for (const double part : {0.5, 0.25, 0.75, 0.1, 0.9, 0.03, 0.97, 0.01, 0.99}) {
      const double time = std::clamp(std::lerp(begin, end, part), begin + gap, end - gap);
      const double gain = gain_of_knot(inside, begin, time, end, curve.at(time));
      if (gain > best.gain) best = {time, gain};
    }
    found.push_back(best);
  }
  std::ranges::stable_sort(found, std::greater{}, &KnotSite::gain);
  return found;
}

}  // namespace learnsweep::control
