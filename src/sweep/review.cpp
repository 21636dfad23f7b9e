#include "sweep/review.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "models/measure/condition.hpp"
#include "text/phrases.hpp"
#include "text/remarks.hpp"

namespace learnsweep::sweep_file {
namespace {

constexpr std::uint64_t kFewestForAnError = 16;

}  // namespace

std::vector<std::string> review(const Catalog& catalog, const Sweep& sweep) {
  const std::vector<double>& times = sweep.protocol.alpha;
  Protocol last_time = sweep.protocol;
  Remarks doubts;
  for (std::size_t point = 0; point < sweep.requests.size(); ++point) {
    const Request& request = sweep.requests[point];
    last_time.alpha = {*std::prev(std::ranges::upper_bound(times, request.alpha_max))};
    const Setup setup(catalog, last_time, request);
    const Process& process = setup.process();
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
  return warnings;
}

}  // namespace learnsweep::sweep_file
