#include "sweep/review.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "engines/padding.hpp"
#include "learnsweep/models/schedule.hpp"
#include "models/measure/condition.hpp"
#include "text/phrases.hpp"
#include "text/remarks.hpp"

namespace learnsweep::sweep_file {
namespace {

/// A double is rounded by 1e-16 of itself, which is a thousandth of a change of this size.
constexpr double kLeastChange = 1e-13;
constexpr std::uint64_t kFewestForAnError = 16;

double number_or(const Point& point, std::string_view key, double fallback) {
  const auto* number = std::get_if<double>(point.find(key));
  return number != nullptr ? *number : fallback;
}

/// The least rate that still matters. One that falls faster than 1/alpha has done its work early.
double least_rate(const Point& point, double horizon) {
  const RateSchedule schedule{number_or(point, "eta", 1), number_or(point, "eta_decay", 0),
                              number_or(point, "eta_time", 1)};
  return schedule.rate(schedule.decay <= 1 ? horizon
                                           : std::min(horizon, schedule.time / schedule.decay));
}

/// A sentence, with its remedy, for each part of a step that rounding distorts. It judges by the
/// keys that all models share, and so serves users' own as well.
std::vector<std::string> small_steps(const Point& point, double size, std::int64_t steps) {
  std::vector<std::string> sentences;
  const double step = least_rate(point, static_cast<double>(steps) / size) / size;
  if (steps == 0 || number_or(point, "eta", 1) == 0) return sentences;

  const double decay = number_or(point, "weight_decay", 0);
  if (decay > 0 && step * decay < kLeastChange) {
    sentences.emplace_back(
        "weight_decay is too small a step for doubles: rate * weight_decay / N is below 1e-13, so "
        "rounding distorts the decay, or loses it. Lower N, or raise weight_decay or eta.");
  }
  // Weights that start from nothing are only as long as the steps have made them.
  const double q0 = number_or(point, "q0", 1);
  const double length = q0 > 0 ? std::sqrt(q0) : std::min(1.0, static_cast<double>(steps) * step);
  if (step < kLeastChange * length) {
    sentences.emplace_back(
        point.find("eta") != nullptr
            ? "eta is too small a step for doubles: rate / N is below 1e-13 of the weights' "
              "length, so rounding may distort the learning, or stop it. Lower N or q0, or raise "
              "eta."
            : "1/N is too small a step for doubles: it is below 1e-13 of the weights' length, so "
              "rounding may distort the trajectory. Lower N or q0.");
  }
  return sentences;
}

}  // namespace

std::vector<std::string> review(const Catalog& catalog, const Sweep& sweep) {
  const std::vector<double>& times = sweep.protocol.alpha;
  Protocol last_time = sweep.protocol;
  Padding padding(sweep.protocol);
  Remarks doubts;
  for (std::size_t point = 0; point < sweep.requests.size(); ++point) {
    const Request& request = sweep.requests[point];
    last_time.alpha = {*std::prev(std::ranges::upper_bound(times, request.alpha_max))};
    const Setup setup(catalog, last_time, request);
    const Process& process = setup.process();
    padding.add(request, setup);
    if (request.precision > 0 && request.replicas < kFewestForAnError) {
      doubts.add(fmt::format("precision may seem reached by chance, since a standard error from so "
                             "few replicas is unreliable. Start with at least {} replicas.",
                             kFewestForAnError),
                 point);
    }
    if (setup.until && setup.until->test_after(0) > setup.last_step() && setup.last_step() > 0) {
      doubts.add(
          "until is tested only at the start, since its next test comes after the last time. Lower "
          "until_every.",
          point);
    }
    for (const std::string& doubt :
         small_steps(request.point, static_cast<double>(process.size()), setup.last_step())) {
      doubts.add(doubt, point);
    }
    for (const std::string& doubt : process.warnings(setup.model.engine, setup.last_step())) {
      doubts.add(doubt, point);
    }
  }

  constexpr std::size_t kMostDoubts = 10;
  std::vector<std::string> warnings;
  for (const Remarks::Group& group : doubts.groups()) {
    if (warnings.size() == kMostDoubts) {
      warnings.push_back(fmt::format(
          "the models have {}.", counted(doubts.groups().size() - kMostDoubts, "more warning")));
      break;
    }
    warnings.push_back(fmt::format("{} This concerns {}, as at {}.", group.text,
                                   counted(group.points.size(), "point"),
                                   sweep.requests[group.points.front()].point.describe()));
  }
  if (auto warning = padding.warning()) warnings.push_back(std::move(*warning));
  return warnings;
}

}  // namespace learnsweep::sweep_file
