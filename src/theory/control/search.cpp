#include "theory/control/search.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

#include <boost/math/tools/minima.hpp>

#include "theory/control/optimum.hpp"

namespace learnsweep::control {
namespace {

constexpr double kMostSeconds = 120;
constexpr std::size_t kFirstKnots = 6;
/// Changes of ln eg.
constexpr double kSeedSettled = 2e-2;
constexpr double kSettled = 3e-4;
constexpr double kKnotsWorth = 4e-5;

class Search {
 public:
  Search(Problem& problem, std::optional<std::size_t> knots)
      : problem_(problem),
        knots_(knots),
        range_{std::min(1e-3 * problem.ordinary_rate() / std::max(problem.horizon(), 1.0),
                        problem.unit() / 10),
               std::max(1e3 * problem.ordinary_rate(), 10 * problem.unit())} {}

  Findings run() {
    scan_constants();
    if (found_.constants.empty()) return found_;
    std::ranges::stable_sort(found_.constants, {}, &Trial::score);
    const double rate = found_.constants[0].curve.rates[0];
    found_.constant_is_at_edge = rate < 2 * range_.low || rate > range_.high / 2;

    // The landscape has several valleys where there is a plateau to leave, so each shape is tried.
    for (const RateCurve& seed : seeds(rate)) settle(seed, 3, kSeedSettled);
    RateCurve curve = std::ranges::min(found_.curves, {}, &Trial::score).curve;
    do {
      curve = settle(curve, 8, kSettled);
    } while (add_knots(curve));

    if (knots_) {
      // The earlier ones serve only if the last does not.
      std::ranges::reverse(found_.curves);
    } else {
      std::ranges::stable_sort(found_.curves, {}, &Trial::score);
    }
    return found_;
  }

 private:
  bool may_go_on() {
    found_.is_cut_short = problem_.seconds_spent() > kMostSeconds;
    return !found_.is_cut_short;
  }

  double try_constant(double log_rate) {
    const RateCurve curve = RateCurve::constant(std::exp(log_rate));
    const double score = problem_.score(curve);
    if (std::isfinite(score)) found_.constants.push_back({curve, score});
    return std::min(score, 1e3);
  }

  void scan_constants() {
    const double step = std::log(10.0) / 6;
    const double first = step * std::floor(std::log(range_.low) / step);
    const auto log_rate = [&](std::size_t i) { return first + step * static_cast<double>(i); };
    std::vector<double> scores;
    // Beyond the limit of stability, the flow costs much and never recovers.
    for (int failures = 0;
         failures < 3 && log_rate(scores.size()) < std::log(range_.high) + 0.01;) {
      const std::size_t known = found_.constants.size();
      scores.push_back(try_constant(log_rate(scores.size())));
      failures = known > 0 && found_.constants.size() == known ? failures + 1 : 0;
    }
    std::vector<std::size_t> dips;
    for (std::size_t i = 1; i + 1 < scores.size(); ++i) {
      if (scores[i] < scores[i - 1] && scores[i] <= scores[i + 1]) dips.push_back(i);
    }
    std::ranges::stable_sort(dips, {}, [&](std::size_t i) { return scores[i]; });
    dips.resize(std::min<std::size_t>(dips.size(), 3));
    for (const std::size_t dip : dips) {
      std::uintmax_t most_trials = 30;
      boost::math::tools::brent_find_minima(
          [&](double shift) { return try_constant(log_rate(dip) + shift); }, -step, step, 12,
          most_trials);
    }
  }

  /// A constant, a ramp down to almost nothing and two decays as 1/α, each at its best height.
  std::vector<RateCurve> seeds(double constant) {
    const double horizon = problem_.horizon();
    const std::size_t knots = std::min(kFirstKnots, knots_.value_or(kFirstKnots));
    std::vector<double> times(knots, horizon);
    for (std::size_t k = 0; k + 1 < knots; ++k) {
      // Evenly in ln(1 + α), and then once more in the last stretch.
      times[k] = std::expm1(std::log1p(horizon) * static_cast<double>(k) /
                            (static_cast<double>(knots) - 1.5));
    }
    std::vector<RateCurve> curves{{times, std::vector(knots, constant)}};
    const std::vector<std::function<double(double)>> shapes{
        [&](double time) { return 1.01 - time / horizon; },
        [&](double time) { return 1 / (1 + 10 * time / horizon); },
        [&](double time) { return 1 / (1 + time / 2); }};
    for (const auto& shape : shapes) {
      Trial best{{}, HUGE_VAL};
      for (double height = constant; height < range_.high && may_go_on(); height *= 2) {
        RateCurve curve{times, times};
        std::ranges::transform(times, curve.rates.begin(),
                               [&](double time) { return height * shape(time); });
        const double score = problem_.score(curve);
        if (score < best.score) best = {curve, score};
        if (!std::isfinite(score) || score > best.score + 1) break;
      }
      if (std::isfinite(best.score)) curves.push_back(std::move(best.curve));
    }
    return curves;
  }

  /// Descends until one descent gains less than `enough`.
  RateCurve settle(const RateCurve& curve, int most_descents, double enough) {
    found_.curves.push_back({curve, problem_.score(curve)});
    for (int i = 0; i < most_descents && may_go_on(); ++i) {
      Trial next = descend(problem_, found_.curves.back().curve, {1e-3 * range_.low, range_.high},
                           enough / 5);
      const double gain = found_.curves.back().score - next.score;
      if (gain > 0) found_.curves.push_back(std::move(next));
      if (!(gain > enough)) break;
    }
    return found_.curves.back().curve;
  }

  bool add_knots(RateCurve& curve) {
    const std::size_t before = curve.times.size();
    const std::size_t most = std::min(knots_.value_or(kMostKnotsByDefault), before + before / 2);
    if (before == most || (!knots_ && !may_go_on())) return false;
    for (const KnotSite& site : knot_sites(problem_, curve)) {
      if (curve.times.size() < most && (knots_ || site.gain > kKnotsWorth))
        curve.add_knot(site.time);
    }
    return curve.times.size() > before;
  }

  Problem& problem_;
  std::optional<std::size_t> knots_;
  Bounds range_;
  Findings found_;
};

}  // namespace

Findings search(Problem& problem, std::optional<std::size_t> knots) {
  return Search(problem, knots).run();
}

}  // namespace learnsweep::control
