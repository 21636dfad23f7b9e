#include "store/precision.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "store/addressing.hpp"
#include "store/sample.hpp"
#include "text/phrases.hpp"

namespace learnsweep {
namespace {

constexpr std::uint64_t kReplicasToGiveUp = 16;

std::vector<double> last_values(const ResultsReader& results, std::size_t point,
                                const std::string& quantity, std::span<const Status> statuses) {
  const Layout& layout = results.layout();
  const std::size_t times = times_of(layout.protocol, layout.requests[point]);
  if (times == 0 || find_array(layout, quantity) == nullptr) return {};
  const std::vector<double> all = results.values(quantity, point, times - 1, 1);
  std::vector<double> values;
  for (std::size_t replica = 0; replica < all.size(); ++replica) {
    if (statuses[replica] == Status::done && std::isfinite(all[replica]))
      values.push_back(all[replica]);
  }
  return values;
}

Standing::State state_of(const Standing& standing, std::uint64_t replicas, const Request& wanted) {
  using enum Standing::State;
  if (standing.finished < replicas) return unfinished;
  if (standing.lost > 0) return standing.values == 0 ? no_values : lost_runs;
  const bool is_judged = standing.values >= kFewestJudged || standing.error == 0;
  if (is_judged && standing.error <= wanted.precision) return reached;
  if (standing.values == 0 && replicas >= kReplicasToGiveUp) return no_values;
  return replicas < wanted.max_replicas ? doubling : at_limit;
}

}  // namespace

bool has_precision(std::span<const Request> requests) {
  return std::ranges::any_of(requests, [](const Request& one) { return one.precision > 0; });
}

bool has_stops(const Layout& layout, std::size_t point) {
  return layout.requests[point].point.find("until") != nullptr &&
         find_array(layout, "alpha_stop") != nullptr;
}

Standing standing_of(const ResultsReader& results, std::size_t point, const Request& wanted) {
  const std::vector<Status> statuses = results.statuses(point);
  const Counts counts = count_statuses(statuses);
  const bool stops = has_stops(results.layout(), point);
  Standing standing{.point = point,
                    .quantity = stops ? "alpha_stop" : "eg",
                    .finished = counts.done + counts.diverged,
                    .next_replicas = statuses.size()};
  std::vector<double> values = last_values(results, point, standing.quantity, statuses);
  standing.values = values.size();
  standing.lost = stops ? standing.finished - standing.values : counts.diverged;
  if (standing.lost == 0) {
    const SampleStatistics sample(values);
    standing.error = sample.error == 0 ? 0 : sample.error / std::abs(sample.mean);
    standing.has_heavy_tail = sample.has_heavy_tail;
  }
  standing.state = state_of(standing, statuses.size(), wanted);
  if (standing.state == Standing::State::doubling)
    standing.next_replicas = std::min(2 * standing.next_replicas, wanted.max_replicas);
  return standing;
}

std::vector<Standing> standings_of(const ResultsReader& results) {
  const std::vector<Request>& requests = results.layout().requests;
  std::vector<Standing> standings;
  for (std::size_t point = 0; point < requests.size(); ++point) {
    if (requests[point].precision > 0)
      standings.push_back(standing_of(results, point, requests[point]));
  }
  return standings;
}

std::string describe_standing(const Standing& standing, const Request& request) {
  if (standing.state == Standing::State::no_values) {
    return fmt::format("none of its {} replicas has a value of {}, so no more are tried",
                       standing.finished, standing.quantity);
  }
  if (standing.lost > 0) {
    return fmt::format("{} of its {} replicas {}, so {} has no mean and no more are tried",
                       standing.lost, standing.finished,
                       standing.quantity == "eg" ? "diverged" : "never stopped",
                       standing.quantity) +
           (standing.quantity == "eg" ? ". Lower the rate, or end earlier" : ". Run for longer");
  }
  const bool is_close = std::abs(standing.error - request.precision) < 0.01 * request.precision;
  std::string text = fmt::format(
      "the relative error of {} is {} and should be {}, after {} of at most {}", standing.quantity,
      std::isnan(standing.error) ? "unknown"
                                 : fmt::format("{:.{}g}", standing.error, is_close ? 6 : 3),
      request.precision, standing.finished,
      counted(std::max(request.max_replicas, request.replicas), "replica"));
  if (standing.values < standing.finished)
    text += fmt::format(", of which {} gave a value", standing.values);
  if (standing.error <= request.precision && standing.values < kFewestJudged)
    text += ". So few cannot show a heavy tail";
  if (standing.has_heavy_tail) text += ". A few runs carry the mean: raise max_replicas";
  return text;
}

}  // namespace learnsweep
