#include "theory/stability/visits.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "theory/stability/path.hpp"

namespace learnsweep::stability {
namespace {

constexpr unsigned kMostPushes = 12;
/// A passing flow visits a fixed point within this distance of a place where it has slowed down to
/// this share of its greatest speed.
constexpr double kNearby = 0.2;
constexpr double kSlow = 1.0 / 3;
/// The time of a visit is that at which the flow comes this near, or else nearest.
constexpr double kReached = 0.01;

/// The steps at which the speed has a low minimum.
std::vector<std::size_t> slow_steps(const SteadyFlow& flow, const Path& path) {
  constexpr double kProminence = 1.1;
  std::vector<double> speeds;
  for (std::size_t i = 1; i < path.times.size(); ++i) {
    speeds.push_back(flow.distance(path.places[i - 1], path.places[i]) /
                     (path.times[i] - path.times[i - 1]));
  }
  if (speeds.empty()) return {};
  const double slow = kSlow * std::ranges::max(speeds);
  std::vector<std::size_t> steps;
  bool falls = true;
  for (std::size_t i = 1, extreme = 0; i < speeds.size(); ++i) {
    const double ratio = falls ? speeds[i] / speeds[extreme] : speeds[extreme] / speeds[i];
    if (ratio > kProminence) {
      if (falls && speeds[extreme] < slow) steps.push_back(extreme);
      falls = !falls;
    }
    if (ratio < 1 || ratio > kProminence) extreme = i;
  }
  return steps;
}

double time_of_visit(const SteadyFlow& flow, const Path& path, const Place& point) {
  double nearest = HUGE_VAL;
  double time = 0;
  for (std::size_t i = 0; i < path.times.size(); ++i) {
    const double distance = flow.distance(point, path.places[i]);
    if (distance <= kReached) {
      if (i == 0) return 0;
      const double before = flow.distance(point, path.places[i - 1]);
      const double share = std::log(before / kReached) / std::log(before / (distance + 1e-16));
      return std::lerp(path.times[i - 1], path.times[i], share);
    }
    if (distance < nearest) time = path.times[i];
    nearest = std::min(nearest, distance);
  }
  return time;
}

/// Gathers the visits of one path after another.
class Tour {
 public:
  explicit Tour(const SteadyFlow& flow) : flow_(flow) {}

  /// Returns whether the path is held at a new, unstable point.
  bool add(const Path& path) {
    begin_ = itinerary_.visits.empty() ? 0 : itinerary_.visits.back().alpha;
    const Place* tried = nullptr;
    for (const std::size_t step : slow_steps(flow_, path)) {
      const Place& at = path.places[step];
      // An oscillation slows down again and again.
      if (tried != nullptr && flow_.distance(*tried, at) < kReached) continue;
      tried = &at;
      pass(path, at);
    }
    itinerary_.ending = path.reason;
    return path.end != Path::End::none && stay(path);
  }

  [[nodiscard]] Itinerary& itinerary() { return itinerary_; }

 private:
  void pass(const Path& path, const Place& at) {
    const std::optional<Place> point = fixed_point_near(flow_, path.ties, at, kNearby);
    if (!point) return;
    // The flow may be as near to the last point, or to that at which it ends.
    const auto is_as_near = [&](const Place& other) {
      return flow_.distance(at, other) < 2 * flow_.distance(at, *point) + 1e-4;
    };
    if (!itinerary_.visits.empty() && is_as_near(itinerary_.visits.back().at)) return;
    if (path.end != Path::End::none && is_as_near(path.rest)) return;
    // It would not pass a point that attracts it.
    if (growth_at(flow_, path.ties, *point).rate < 0) return;
    itinerary_.visits.push_back(visit_to(path, *point, flow_.observable("eg", *point)));
  }

  bool stay(const Path& path) {
    const auto is_known = [&](const Visit& visit) {
      return visit.holds && flow_.distance(visit.at, path.rest) < 1e-4;
    };
    if (std::ranges::any_of(itinerary_.visits, is_known)) {
      itinerary_.ending = "After the push, the flow comes back to an earlier fixed point.";
      return false;
    }
    Visit visit = visit_to(path, path.rest, path.eg);
    visit.holds = visit.growth.rate > 0 && visit.growth.has_sign();
    if (path.end == Path::End::power_law) {
      visit.is_approximate = true;
      // Only a direction that the ties hide can be unstable, and it is not as slow as the approach.
      visit.holds &= path.ties.ties_any() && visit.growth.rate * path.times.back() > 1e3;
      if (!visit.holds) visit.growth = {.rate = 0, .is_marginal = true};
    }
    return itinerary_.visits.emplace_back(std::move(visit)).holds;
  }

  [[nodiscard]] Visit visit_to(const Path& path, const Place& point, double eg) const {
    return {point, path.ties, begin_ + time_of_visit(flow_, path, point), eg,
            checked_growth_at(flow_, path.ties, point)};
  }

  const SteadyFlow& flow_;
  Itinerary itinerary_;
  double begin_ = 0;  ///< the time at which the present path began
};

}  // namespace

Itinerary itinerary_of(const SteadyFlow& flow, double push) {
  Tour tour(flow);
  try {
    Place start = flow.start();
    for (unsigned pushes = 0; pushes < kMostPushes; ++pushes) {
      const Path path = path_from(flow, start);
      flow.allowance().renew();
      const bool is_held = tour.add(path);
      // A symmetry that runs do not keep may be all that bars the flow from a fixed point.
      const bool is_barred = pushes == 0 && path.ties.ties_any() && tour.itinerary().visits.empty();
      if (!is_held && !is_barred) return std::move(tour.itinerary());
      tour.itinerary().is_pushed_at_start |= is_barred;
      start =
          with_invariants(flow, flow.moved(is_held ? path.rest : start, push, flow.askew(pushes)));
    }
  } catch (const Allowance::Spent&) {
    flow.allowance().renew();
  }
  tour.itinerary().ending = "The search for fixed points stopped at its limit on work.";
  return std::move(tour.itinerary());
}

}  // namespace learnsweep::stability
