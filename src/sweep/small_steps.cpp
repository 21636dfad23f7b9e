#include "sweep/small_steps.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "formula/graph.hpp"
#include "learnsweep/models/schedule.hpp"

namespace learnsweep::sweep_file {
namespace {

/// A double is rounded by 1e-16 of itself, which is a thousandth of a change of this size.
constexpr double kLeastChange = 1e-13;

double number_or(const Point& point, std::string_view key, double fallback) {
  const auto* number = std::get_if<double>(point.find(key));
  return number != nullptr ? *number : fallback;
}

/// The least share of the rate that still matters. A rate that falls faster than 1/alpha has done
/// its work early.
double least_share(const Point& point, double horizon) {
  const RateSchedule schedule{1, number_or(point, "eta_decay", 0), number_or(point, "eta_time", 1)};
  return schedule.rate(schedule.decay <= 1 ? horizon
                                           : std::min(horizon, schedule.time / schedule.decay));
}

/// A schedule may well fall to 0, so it is judged by its peak.
double peak_of(const std::string& schedule, const Point& point, double horizon) {
  constexpr int kSamples = 64;
  if (schedule == "1") return 1;
  formula::Graph graph;
  const formula::Id root =
      formula::lower(formula::parse(schedule), graph, {[&](const formula::Syntax& name) {
                       const auto* number = std::get_if<double>(point.find(name.text));
                       return number != nullptr ? graph.constant(*number) : graph.variable(0);
                     }});
  double peak = 0;
  for (int i = 0; i < kSamples; ++i) {
    for (const double alpha : {horizon * i / kSamples, std::ldexp(horizon, -i)})
      peak = std::fmax(peak, std::abs(graph.evaluate(root, {&alpha, 1})));
  }
  return peak;
}

}  // namespace

std::vector<Refusal> small_steps(const Point& point, std::int64_t steps) {
  const double size = point.number("N");
  const double horizon = static_cast<double>(steps) / size;
  const auto* schedule = std::get_if<std::string>(point.find("schedule"));
  const double share =
      least_share(point, horizon) * (schedule != nullptr ? peak_of(*schedule, point, horizon) : 1);
  const double per_rate = share * number_or(point, "batch", 1) / size;
  const double step = number_or(point, "eta", 1) * per_rate;

  std::vector<Refusal> refusals;
  const auto require = [&](const char* key, double change, double least, const char* remedy) {
    if (steps == 0 || !(change > 0 && change < least)) return;
    refusals.emplace_back(
        key,
        fmt::format("at N = {} it gives a step of {:.3g}, and rounding distorts one below {:.3g}",
                    size, change, least),
        remedy);
  };
  require("weight_decay", step * number_or(point, "weight_decay", 0), kLeastChange,
          "Lower N, raise weight_decay or the rate, or set weight_decay to 0.");
  require("eta_output", per_rate * number_or(point, "eta_output", 0), kLeastChange,
          "Lower N, raise eta_output, or set it to 0.");
  require("eta_bias", per_rate * number_or(point, "eta_bias", 0), kLeastChange,
          "Lower N, raise eta_bias, or set it to 0.");
  // Weights that start from nothing are only as long as the steps have made them.
  const double q0 = number_or(point, "q0", 1);
  double length = q0 > 0 ? std::sqrt(q0) : std::min(1.0, static_cast<double>(steps) * step);
  // The full engine rounds each component on its own.
  if (point.text("engine") == "full") length /= std::sqrt(size);
  if (point.find("eta") != nullptr) {
    require("eta", step, kLeastChange * length, "Lower N or q0, or raise the rate at all times.");
  } else {
    require("N", step, kLeastChange * length, "Lower N or q0.");
  }
  return refusals;
}

}  // namespace learnsweep::sweep_file
