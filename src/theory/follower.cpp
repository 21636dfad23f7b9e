// A map x ← x + h G(x, α) passes through the solution of dx/dα = G(x − hG/2, α − h/2), but for
// terms in the square of a leap's relative length. The two have the same fixed points, and fast
// modes that have died away in one have done so in the other.
#include "theory/follower.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "theory/flow_problem.hpp"

namespace learnsweep {
namespace {

constexpr std::int64_t kMostLeaps = std::int64_t{1} << 62;
/// Beyond this, the solver has no method for stiff systems.
constexpr std::size_t kMostGlidingCoordinates = 600;

}  // namespace

void smooth_drift(const Flow& flow, double alpha, std::span<const double> at,
                  std::span<double> rate, double earliest, double latest) {
  const double half = flow.stride() / 2;
  if (half == 0) {
    flow.drift(alpha, at, rate);
    return;
  }
  const double time = std::max(std::min(alpha - half, latest), earliest);
  flow.drift(time, at, rate);
  std::vector<double> earlier(at.size());
  for (std::size_t i = 0; i < at.size(); ++i) earlier[i] = at[i] - half * rate[i];
  flow.drift(time, earlier, rate);
}

Follower::Follower(const Flow& flow, std::vector<double> stops, Care care, Interruption on_drift,
                   double& seconds_left)
    : flow_(flow),
      stops_(std::move(stops)),
      care_(care),
      on_drift_(std::move(on_drift)),
      stride_(flow.stride()),
      drift_seconds_(flow.drift_seconds()),
      seconds_left_(seconds_left),
      at_(flow.start()),
      before_(at_),
      rate_(at_.size()) {
  if (stride_ == 0) begin_gliding();
}

std::int64_t Follower::leaps_by(double time) const {
  return static_cast<std::int64_t>(
      std::min(time / stride_ * (1 + 1e-15), static_cast<double>(kMostLeaps)));
}

// Rounding must not put it before a jump at the same time.
double Follower::start_of_leap() const {
  return time() * (1 + 1e-15);
}

double Follower::time() const {
  return stride_ > 0 ? static_cast<double>(leaps_) * stride_ : offset_ + solver_->time();
}

bool Follower::covers(double time) const {
  return stride_ > 0 ? leaps_ >= leaps_by(time) : solver_->time() >= time - offset_;
}

std::vector<double> Follower::at(double time) const {
  if (stride_ == 0) return solver_->at(time - offset_);
  const std::int64_t leaps = leaps_by(time);
  if (leaps >= leaps_) return at_;
  if (leaps <= leaps_before_) return before_;
  return solver_->at(static_cast<double>(leaps - origin_) * stride_);
}

bool Follower::reach(double time) {
  while (!covers(time)) {
    if (!advance()) return false;
  }
  return true;
}

void Follower::rest_until(double time) {
  if (covers(time)) return;
  if (stride_ > 0) {
    stretch_end_ = leaps_before_ = leaps_ = leaps_by(time);
    before_ = at_;
    solver_.reset();
    return;
  }
  at_ = solver_->at(solver_->time());
  std::erase_if(stops_, [&](double stop) { return stop <= time - offset_; });
  for (double& stop : stops_) stop -= time - offset_;
  offset_ = time;
  begin_gliding();
}

void Follower::spend(double drifts) {
  on_drift_();
  if (drifts > 1) on_drift_();
  seconds_left_ -= drifts * drift_seconds_;
}

void Follower::begin_stretch() {
  // The leap that a stop falls into is a stretch of its own.
  const auto stop = std::ranges::upper_bound(stops_, start_of_leap());
  next_stop_ = stop != stops_.end() ? *stop : HUGE_VAL;
  stretch_end_ = std::max(leaps_by(next_stop_), leaps_ + 1);
  const auto size = static_cast<std::int64_t>(at_.size());
  earliest_glide_ = at_.size() > kMostGlidingCoordinates
                        ? kMostLeaps
                        : leaps_ + (care_.weighs_cost ? 16 + size * size / 4 : 3);
}

void Follower::find_rate() {
  spend(1);
  flow_.drift(start_of_leap(), at_, rate_);
}

bool Follower::is_fast() const {
  std::vector<double> scales(at_.size());
  std::vector<double> sizes(at_.size());
  flow_.smooth_scales(at_, scales);
  flow_.magnitudes(at_, sizes);
  for (std::size_t i = 0; i < at_.size(); ++i) {
    const double scale = std::abs(at_[i]) + 0.1 * scales[i] + 1e-13 * sizes[i];
    if (!(stride_ * std::abs(rate_[i]) <= care_.long_leap * scale)) return true;
  }
  return false;
}

void Follower::begin_gliding() {
  origin_ = leaps_;
  OdeProblem problem = flow_problem(
      flow_,
      stride_ > 0 ? std::vector{static_cast<double>(stretch_end_ - origin_) * stride_} : stops_);
  problem.start = at_;
  problem.relative_tolerance = std::max(problem.relative_tolerance, care_.tolerance);
  problem.rate = [this, begin = stride_ > 0 ? start_of_leap() : offset_ * (1 + 1e-15)](
                     double time, auto at, auto rate) {
    spend(stride_ > 0 ? 2 : 1);
    smooth_drift(flow_, begin + time, at, rate, begin, next_stop_ * (1 - 1e-14));
  };
  solver_.emplace(std::move(problem));
  is_exact_ = false;
}

void Follower::leap() {
  solver_.reset();
  for (std::size_t i = 0; i < at_.size(); ++i) {
    at_[i] += stride_ * rate_[i];
    if (!(std::abs(at_[i]) < 1e100))
      end_ = std::isnan(at_[i]) ? OdeEnd::undefined : OdeEnd::blown_up;
  }
  if (end_ == OdeEnd::none) ++leaps_;
}

void Follower::glide() {
  const double length = static_cast<double>(stretch_end_ - origin_) * stride_;
  std::int64_t reached = leaps_;
  while (reached <= leaps_) {
    if (!solver_->advance()) {
      end_ = solver_->end();
      return;
    }
    reached = solver_->time() >= length
                  ? stretch_end_
                  : origin_ + static_cast<std::int64_t>(solver_->time() / stride_);
  }
  leaps_ = std::min(reached, stretch_end_);
  at_ = solver_->at(std::min(static_cast<double>(leaps_ - origin_) * stride_, solver_->time()));
}

bool Follower::advance() {
  if (end_ == OdeEnd::none && (seconds_left_ < 0 || leaps_ >= kMostLeaps)) end_ = OdeEnd::exhausted;
  if (end_ != OdeEnd::none) return false;
  if (stride_ == 0) {
    if (!solver_->advance()) end_ = solver_->end();
    return end_ == OdeEnd::none;
  }
  if (leaps_ >= stretch_end_) begin_stretch();
  before_ = at_;
  leaps_before_ = leaps_;
  find_rate();
  if (leaps_ < earliest_glide_) {
    leap();
  } else if (is_fast() || (!solver_ && stretch_end_ - leaps_ < 8)) {
    earliest_glide_ = leaps_ + 8;
    leap();
  } else {
    if (!solver_) begin_gliding();
    glide();
  }
  return end_ == OdeEnd::none;
}

// Rounding cannot decide a map's course unnoticed, since the far larger fluctuations of
// Flow::at_finite_size would do so first. So only approximate averages need a twin.
CheckedFlow solve_map(const Flow& map, std::span<const double> times,
                      const Interruption& interruption) {
  const Follower::Care care =
      map.drift_seconds() < 1e-4 ? Follower::Care{1e-8, 1e-3} : Follower::Care{1e-6, 1e-2, false};
  const std::vector<double> jumps = map.jumps(times.empty() ? 0 : times.back());
  const std::shared_ptr<const Flow> other_nodes =
      map.roughness().relative > 0 ? map.with_other_nodes() : nullptr;
  // The two followers of `departures` must have enough left to get as far.
  const double share = kFollowingSeconds * (other_nodes ? 2.0 / 4 : 1.0 / 3);
  double seconds_left = share;
  Follower own(map, jumps, care, interruption, seconds_left);
  std::optional<Follower> twin;
  if (other_nodes) twin.emplace(*other_nodes, jumps, care, interruption, seconds_left);

  CheckedFlow result;
  for (const double time : times) {
    if (!own.reach(time) || (twin && !twin->reach(time))) {
      const Follower& ended = own.end() != OdeEnd::none || !twin ? own : *twin;
      result.end = ended.end();
      result.end_time = ended.time();
      result.is_out_of_time = seconds_left < 0;
      result.why_undefined = map.why_undefined();
      break;
    }
    FlowSample sample{{own.at(time)}, {twin ? twin->at(time) : own.at(time)}};
    if (twin) sample.excess = 1;
    if (sample.twin.at.size() != sample.own.at.size()) sample.twin_flow = other_nodes;
    const double blur = own.is_exact() ? 1e-15 : care.tolerance;
    for (double& coordinate : sample.twin.at) coordinate *= 1 + sample.excess * blur;
    if (!own.is_exact()) sample.relative_error = 3 * care.long_leap * care.long_leap;
    result.samples.push_back(std::move(sample));
  }
  result.following_seconds = share - seconds_left;
  return result;
}

}  // namespace learnsweep
