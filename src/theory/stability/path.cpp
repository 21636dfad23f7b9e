#include "theory/stability/path.hpp"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include <fmt/format.h>

#include "theory/follower.hpp"

namespace learnsweep::stability {
namespace {

constexpr double kHorizon = 1e12;
constexpr std::size_t kMostSteps = 30'000;
/// A path has arrived within this distance of a point that attracts it. Among neutral directions
/// it must come nearer, since the growth depends on where it ends.
constexpr double kArrival = 1e-3;
constexpr double kArrivalAmongNeutrals = 1e-5;
/// Any deviation from a saddle would show within so many factors of e.
constexpr double kLongestStay = 60;

/// A flow in the coordinates of its ties, from any start.
class TiedFlow final : public Flow {
 public:
  TiedFlow(const SteadyFlow& whole, Ties ties, const Place& start)
      : whole_(whole), ties_(std::move(ties)), start_(ties_.reduced(start)) {}

  [[nodiscard]] std::vector<double> start() const override { return start_; }
  void drift(double /*alpha*/, std::span<const double> at, std::span<double> rate) const override {
    // An implicit step takes a decomposition for each Jacobian.
    whole_.allowance().spend(3e-9 * static_cast<double>(at.size() * at.size()));
    std::ranges::copy(ties_.reduced(whole_.rates(ties_.expanded(at))), rate.begin());
  }
  void report(double /*alpha*/, std::span<const double> /*at*/,
              const Recorder& /*recorder*/) const override {}
  [[nodiscard]] double drift_seconds() const override { return whole_.flow().drift_seconds(); }
  [[nodiscard]] Roughness roughness() const override { return whole_.flow().roughness(); }
  [[nodiscard]] double stride() const override { return whole_.flow().stride(); }
  void smooth_scales(std::span<const double> at, std::span<double> scales) const override {
    measure(&Flow::smooth_scales, at, scales);
  }
  void magnitudes(std::span<const double> at, std::span<double> sizes) const override {
    measure(&Flow::magnitudes, at, sizes);
  }

 private:
  void measure(void (Flow::*sizes_of)(std::span<const double>, std::span<double>) const,
               std::span<const double> at, std::span<double> into) const {
    const Place place = ties_.expanded(at);
    std::vector<double> sizes(place.size());
    (whole_.flow().*sizes_of)(place, sizes);
    std::ranges::copy(ties_.reduced_sizes(sizes), into.begin());
  }

  const SteadyFlow& whole_;
  Ties ties_;
  std::vector<double> start_;
};

/// Follows a flow, and looks for its end each time that the time has doubled.
class PathFinder {
 public:
  PathFinder(const SteadyFlow& flow, const Place& start)
      : flow_(flow),
        path_{{0}, {start}, Ties::among(start, flow.units(start))},
        check_(flow, start),
        next_look_(std::max(1.0 / 64, 4 * flow.flow().stride())),
        looks_{start} {}

  Path find() && {
    try {
      check_.loosen(path_.ties, looks_[0]);
      if (const auto point = fixed_point_near(flow_, path_.ties, looks_[0], 1e-13)) {
        end_at(*point);
      } else if (path_.ties.groups() > 0) {
        while (!follow_while_tied()) {
        }
      }
    } catch (const Allowance::Spent&) {
      flow_.allowance().renew();
    }
    if (path_.end == Path::End::none && is_power_law()) end_by_power_law();
    if (path_.end == Path::End::none) path_.reason = "No fixed point at the end: " + fate() + ".";
    return std::move(path_);
  }

 private:
  /// False if the ties have changed, so that the last step must be taken again.
  bool follow_while_tied() {
    const double begin = path_.times.back();
    const TiedFlow tied(flow_, path_.ties, path_.places.back());
    double seconds_left = kFollowingSeconds / 2;
    Follower follower(
        tied, {}, {1e-7, 1e-2, false}, [] {}, seconds_left);
    while (path_.times.size() < kMostSteps && follower.advance()) {
      Place at = path_.ties.expanded(follower.at(follower.time()));
      if (check_.loosen(path_.ties, at)) return false;
      path_.times.push_back(begin + follower.time());
      path_.places.push_back(std::move(at));
      for (; next_look_ <= path_.times.back(); next_look_ *= 2) {
        if (look(path_.ties.expanded(follower.at(next_look_ - begin)))) return true;
      }
    }
    solver_end_ = follower.end();
    return true;
  }

  /// Whether the path ends here.
  bool look(const Place& at) {
    // Beside the start's units, since a coordinate that vanishes may take its own along.
    moves_.push_back(
        std::min(flow_.distance(at, looks_.back()), distance_in_first_units(at, looks_.back())));
    looks_.push_back(at);
    if (has_grown() || next_look_ > kHorizon) return true;
    const double move = moves_.back();
    const bool slows = moves_.size() > 1 && move <= std::max(moves_.end()[-2], 1e-7);
    if ((!slows || move > 0.1) && !has_vanished()) return false;
    const auto point = fixed_point_near(flow_, path_.ties, at, kArrival);
    if (point && has_arrived(at, *point)) end_at(*point);
    last_found_ = point;
    return path_.end != Path::End::none || (!point && has_vanished()) ||
           (move < 1e-7 && is_power_law());
  }

  [[nodiscard]] double distance_in_first_units(const Place& from, const Place& to) const {
    Place shifted = looks_[0];
    for (std::size_t i = 0; i < shifted.size(); ++i) shifted[i] += to[i] - from[i];
    return flow_.distance(looks_[0], shifted);
  }

  [[nodiscard]] bool has_arrived(const Place& at, const Place& point) const {
    const Growth growth = growth_at(flow_, path_.ties, point);
    const double distance = flow_.distance(at, point);
    if (growth.rate > 0 && growth.has_sign()) {
      return flow_.distance(looks_.end()[-2], point) < kArrival &&
             growth.rate * next_look_ / 2 > kLongestStay;
    }
    // A direction without a slope may yet lead away.
    const double before = flow_.distance(looks_.end()[-2], point);
    if (growth.is_marginal)
      return moves_.back() < 2 * kArrival && (distance < 1e-7 || distance < 0.9 * before);
    // Where the drift fades as a power, Newton's method can stall at a new place each time.
    const double blur = 10 * flow_.flow().roughness().relative + (growth.neutral > 0 ? 1e-3 : 1e-5);
    if (is_power_law() || !last_found_ || flow_.distance(point, *last_found_) > blur) return false;
    return growth.neutral == 0 || distance < kArrivalAmongNeutrals || moves_.back() < 1e-7;
  }

  void end_at(const Place& point) {
    path_.end = Path::End::fixed_point;
    path_.rest = point;
    path_.eg = flow_.observable("eg", point);
  }

  /// Whether the last moves have shrunk by a steady factor.
  [[nodiscard]] bool is_power_law() const {
    constexpr std::size_t kRatios = 4;
    if (moves_.size() <= kRatios || has_grown() || has_vanished()) return false;
    const auto ratio = [&](std::size_t back) {
      return moves_[moves_.size() - 1 - back] / moves_[moves_.size() - 2 - back];
    };
    for (std::size_t back = 1; back < kRatios; ++back) {
      if (!(std::abs(ratio(back) / ratio(0) - 1) < 0.03)) return false;
    }
    return ratio(0) < 0.9 && moves_.back() < kArrival;
  }

  /// With Aitken's estimate of the limit of eg.
  void end_by_power_law() {
    const auto error = [&](std::ptrdiff_t back) {
      return flow_.observable("eg", looks_.end()[-1 - back]);
    };
    const double last = error(0) - error(1);
    const double before = error(1) - error(2);
    const double rest = std::abs(last) < std::abs(before) ? last * last / (before - last) : 0;
    path_.end = Path::End::power_law;
    path_.rest = looks_.back();
    path_.eg = error(0) + rest < 0.1 * std::abs(rest) ? 0 : error(0) + rest;
  }

  [[nodiscard]] double length(std::size_t back) const {
    return flow_.observable("q", looks_[looks_.size() - 1 - back]);
  }
  [[nodiscard]] bool has_grown() const { return length(0) > 1e12 * (1 + length(moves_.size())); }
  [[nodiscard]] bool has_vanished() const {
    const double q = flow_.observable("q", path_.places.back());
    return q < 1e-20 * std::min(length(moves_.size()), 1.0);
  }

  [[nodiscard]] std::string fate() const {
    if (solver_end_ == OdeEnd::blown_up) return "the flow diverges";
    if (has_vanished()) return "the weights vanish, and the flow has no derivative there";
    const bool grows = moves_.size() > 2 && length(0) - length(1) > 1e-4 * length(1);
    const bool keeps_pace = grows && length(0) - length(1) > 0.995 * (length(1) - length(2));
    if (has_grown() || (keeps_pace && next_look_ > 1e8)) return "q grows for ever";
    if (solver_end_ == OdeEnd::undefined) {
      const std::string why = flow_.flow().why_undefined();
      return why.empty() ? "the flow reaches a place where it is not defined" : why;
    }
    return fmt::format("{} at alpha = {:.2g}, which is as far as it was followed",
                       grows ? "q still grows" : "the flow still moves", path_.times.back());
  }

  const SteadyFlow& flow_;
  Path path_;
  TieCheck check_;
  double next_look_;
  std::vector<Place> looks_;
  std::vector<double> moves_;        ///< the distances between them
  std::optional<Place> last_found_;  ///< by Newton's method, from the last of them
  OdeEnd solver_end_ = OdeEnd::none;
};

}  // namespace

Path path_from(const SteadyFlow& flow, const Place& start) {
  return PathFinder(flow, start).find();
}

}  // namespace learnsweep::stability
