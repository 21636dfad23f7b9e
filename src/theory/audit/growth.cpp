#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>

#include <fmt/format.h>

#include "theory/audit/conditions.hpp"

namespace learnsweep {
namespace {

/// The order parameters that can grow on their own: squared lengths and variances, not overlaps.
std::vector<bool> free_parameters(const Order& order, StepProbe& probe) {
  std::vector<bool> unbounded(order.size());
  for (std::size_t i = 0; i < order.size(); ++i) {
    Order stretched = order;
    stretched[i] = 1e6 * (1 + std::abs(order[i]));
    unbounded[i] = probe.nearest(stretched).has_value();
  }
  return unbounded;
}

/// A line through the space of states.
using Ray = std::function<Order(double factor)>;

/// Scales the student's vectors by √factor, and everything else that is free along with them.
Ray whole_ray(const Order& order, const std::vector<bool>& unbounded) {
  return [order, unbounded](double factor) {
    Order scaled = order;
    for (std::size_t i = 0; i < order.size(); ++i) {
      scaled[i] = unbounded[i] ? factor * std::max(order[i], 0.1)
                               : std::min(factor, std::sqrt(factor)) * order[i];
    }
    return scaled;
  };
}

std::vector<Ray> outward_rays(const Order& order, StepProbe& probe) {
  constexpr std::size_t kMostRays = 4;
  const std::vector<bool> unbounded = free_parameters(order, probe);
  std::vector<Ray> rays{whole_ray(order, unbounded)};
  for (std::size_t i = 0; i < order.size() && rays.size() < kMostRays; ++i) {
    if (!unbounded[i]) continue;
    rays.emplace_back([order, i](double factor) {
      Order stretched = order;
      stretched[i] = factor * std::max(order[i], 0.1);
      return stretched;
    });
  }
  return rays;
}

/// ⟨|F|²⟩ at one place of a ray.
struct Moment {
  double magnitude;  ///< |Q| + 1
  double value;
  bool is_sound;  ///< whether it rests on more than a few examples

  /// Condition (c) asks that this be bounded.
  [[nodiscard]] double ratio() const { return value / (magnitude * magnitude); }
};

/// Each place sees the same examples, so that the ratio of two moments has hardly any error.
std::vector<Moment> follow(const Ray& ray, double stride, double alpha, StepProbe& probe) {
  constexpr double kFewestExamples = 10;
  std::vector<Moment> moments;
  for (int n = 0; n < 4; ++n) {
    const std::optional<Order> order = probe.nearest(ray(std::pow(stride, n)));
    if (!order) continue;
    const double magnitude = norm(*order) + 1;
    const double rounding = 1e-13 * probe.size() * norm(*order);
    double sum = 0;
    double largest = 0;
    double count = 0;
    probe.rewind();
    probe.sample({alpha, *order}, probe.affordable(20'000), [&](auto increment) {
      const double size = norm(increment);
      const double square = size <= rounding ? 0 : size * size;
      sum += square;
      largest = std::max(largest, square);
      ++count;
    });
    moments.push_back({magnitude, sum / count, sum > kFewestExamples * largest});
  }
  return moments;
}

/// Two ratios within this factor count as equal.
constexpr double kLevel = 1.002;

/// A ratio that is nearing a limit rises by far less each time.
bool keeps_rising(std::span<const Moment> moments) {
  if (moments.size() < 3) return false;
  const std::span<const Moment> last = moments.last(3);
  return last[0].value > 0 && last[1].value > 0 &&
         last[2].ratio() / last[1].ratio() >
             std::max(kLevel, std::sqrt(last[1].ratio() / last[0].ratio()));
}

/// Whether the ratio levels off towards the end of a ray.
std::optional<bool> stays_bounded(std::span<const Moment> moments) {
  std::vector<double> sound;
  double doubtful = 0;  // the largest ratio beyond the last sound one
  for (const Moment& moment : moments) {
    if (std::isnan(moment.value)) return std::nullopt;
    if (std::isinf(moment.value)) return false;
    doubtful = moment.is_sound ? 0 : std::max(doubtful, moment.ratio());
    if (moment.is_sound) sound.push_back(moment.ratio());
  }
  if (keeps_rising(moments)) return false;
  const std::size_t n = sound.size();
  const auto rise = [&](std::size_t i) { return sound[i] / sound[i - 1]; };
  // A slow fall proves nothing, since two growing terms may cancel for a while.
  const auto is_level = [&](std::size_t i) { return rise(i) <= kLevel && rise(i) * kLevel >= 1; };
  if (n < 2 || rise(n - 1) < 0.1 || is_level(n - 1))
    return doubtful <= kLevel * (n > 0 ? sound.back() : 0) ? std::optional(true) : std::nullopt;
  return std::nullopt;
}

/// Of the last stretch; 0 if the states end, or stay within a bounded set.
double exponent_of(std::span<const Moment> moments) {
  if (moments.size() < 2) return 0;
  const Moment& last = moments.back();
  const Moment& before = moments[moments.size() - 2];
  if (last.value == 0 || last.magnitude < 10 * before.magnitude) return 0;
  return std::log(last.value / before.value) / std::log(last.magnitude / before.magnitude);
}

Verdict judge_ray(std::span<const Moment> moments, bool outwards) {
  const double exponent = exponent_of(moments);
  Verdict verdict{.holds = stays_bounded(moments),
                  .evidence = {{"exponent", {exponent}}, {"magnitude"}, {"second_moment"}}};
  for (const Moment& moment : moments) {
    verdict.evidence[1].values.push_back(moment.magnitude);
    verdict.evidence[2].values.push_back(moment.value);
  }
  if (!verdict.holds) {
    verdict.explanation = fmt::format(
        "{} the sample does not tell whether the mean square increment is bounded by a "
        "multiple of (|Q| + 1)^2.",
        outwards ? "Far from the trajectory" : "Near Q = 0");
  } else if (outwards) {
    verdict.explanation = fmt::format(
        "Far from the trajectory the mean square increment grows as |Q|^{:.3f}; at most |Q|^2 is "
        "allowed.",
        exponent);
  } else {
    verdict.explanation = "Near Q = 0 the mean square increment grows without bound.";
  }
  return verdict;
}

/// The α of P(|F| > x) ~ x^(−α), by Hill's (1975) estimator. The second moment exists if α > 2.
struct TailIndex {
  /// `sizes` must begin with its `count` + 1 largest, in descending order.
  TailIndex(std::span<const double> sizes, std::size_t count) {
    double sum = 0;
    for (std::size_t i = 0; i < count; ++i) sum += std::log(sizes[i] / sizes[count]);
    value = std::min(static_cast<double>(count) / sum, 1e3);
    error = value / std::sqrt(static_cast<double>(count));
  }

  [[nodiscard]] bool clearly_above(double limit) const { return value - 3 * error > limit; }
  [[nodiscard]] bool clearly_below(double limit) const { return value + 3 * error < limit; }

  double value;
  double error;
};

Verdict judge_tail(const Situation& place, StepProbe& probe) {
  std::vector<double> sizes;
  bool is_defined = probe.nearest(place.order).has_value();
  const double rounding = 1e-11 * norm(place.order);
  probe.sample(place, probe.affordable(1'000'000), [&](auto increment) {
    const double size = norm(increment);
    is_defined &= std::isfinite(size);
    if (size > rounding) sizes.push_back(size);
  });
  if (!is_defined) return {.explanation = "The increment is not finite for some examples."};
  if (sizes.empty()) return {true, "No example moves the state, so the increment has no tail."};
  if (sizes.size() < 4000)
    return {.explanation = "Too few examples move the state to judge the increment's tail."};
  const std::size_t count = std::max<std::size_t>(sizes.size() / 1000, 80);
  std::ranges::partial_sort(sizes, sizes.begin() + static_cast<std::ptrdiff_t>(count) + 1,
                            std::greater());
  const TailIndex main(sizes, count);
  const TailIndex deep(sizes, count / 8);
  Verdict verdict{.evidence = {{"tail_N", {probe.size()}},
                               {"tail_index", {main.value}},
                               {"tail_index_error", {main.error}}}};
  std::string_view finding = "which is too near 2 to tell whether its second moment exists";
  // Hill's estimator overshoots on a tail that has not yet set in, hence the margin.
  if (main.clearly_above(2.5) && !deep.clearly_below(2)) {
    verdict.holds = true;
    finding = "so its second moment exists";
  } else if (main.clearly_below(2) && !deep.clearly_above(2)) {
    verdict.holds = false;
    finding = "below 2, so it has no second moment";
  }
  verdict.explanation = fmt::format("At N = {} the increment's tail index is {:.3g} +- {:.2g}, {}.",
                                    probe.size(), main.value, main.error, finding);
  return verdict;
}

double evidence_or(const Verdict& verdict, std::string_view name, double fallback) {
  const auto found = std::ranges::find(verdict.evidence, name, &Verdict::Numbers::name);
  return found == verdict.evidence.end() || std::isnan(found->values[0]) ? fallback
                                                                         : found->values[0];
}

}  // namespace

Verdict judge_tails(std::span<const Situation> places, StepProbe& probe) {
  std::vector<Verdict> verdicts;
  for (const Situation& place : places) verdicts.push_back(judge_tail(place, probe));
  // With a short student the term in |x|² is not hidden behind the one in w·x.
  const auto& [alpha, order] = places.front();
  if (const auto shrunk = probe.nearest(whole_ray(order, free_parameters(order, probe))(1e-4)))
    verdicts.push_back(judge_tail({alpha, *shrunk}, probe));
  std::ranges::stable_sort(verdicts, {}, [](const Verdict& verdict) {
    return evidence_or(verdict, "tail_index", std::numeric_limits<double>::infinity());
  });
  return weakest(verdicts);
}

Verdict judge_growth(std::span<const Situation> places, StepProbe& probe) {
  std::vector<Verdict> outward;
  std::vector<Verdict> inward;
  for (const auto& [alpha, order] : places) {
    const std::vector<Ray> rays = outward_rays(order, probe);
    for (const Ray& ray : rays) outward.push_back(judge_ray(follow(ray, 1e6, alpha, probe), true));
    inward.push_back(judge_ray(follow(rays.front(), 1e-6, alpha, probe), false));
  }
  std::ranges::stable_sort(outward, std::greater(), [](const Verdict& verdict) {
    return evidence_or(verdict, "exponent", 0);
  });
  return weakest(std::array{weakest(outward), weakest(inward)});
}

}  // namespace learnsweep
