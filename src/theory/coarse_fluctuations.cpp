#include "theory/coarse_fluctuations.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "numerics/lyapunov.hpp"
#include "theory/fluctuations.hpp"

namespace learnsweep {
namespace {

constexpr double kKnotDistance = 0.1;
constexpr std::size_t kMostKnots = 3000;
/// Below this share of its magnitude, rounding decides a coordinate's fluctuations.
constexpr double kSmallestShare = 1e-10;
/// Below this one, it decides the slope of a drift whose terms nearly cancel.
constexpr double kLeastResolvedShare = 1e-7;
/// A drift that is rougher than this jumps as single nodes cross a kink.
constexpr double kJaggedDrift = 1e-5;

}  // namespace

CoarseFluctuations::CoarseFluctuations(const Flow& flow, const Flow& rival,
                                       std::span<const double> jumps)
    : flow_(flow), rival_(rival), jumps_(jumps), knots_{{0, flow.start()}} {}

double CoarseFluctuations::distance_to(double time, std::span<const double> at) const {
  const Knot& last = knots_.back();
  std::vector<double> scales(at.size());
  std::vector<double> sizes(at.size());
  flow_.smooth_scales(last.at, scales);
  flow_.magnitudes(last.at, sizes);
  // The terms may also depend on the time itself.
  double distance = (time - last.time) / (0.125 * (last.time + 1));
  for (std::size_t i = 0; i < at.size(); ++i) {
    // What grows from nothing is soon forgotten, while what shrinks is all that there is.
    const double floor = std::abs(at[i]) > std::abs(last.at[i]) ? 1e-3 : kSmallestShare;
    const double scale = std::abs(last.at[i]) + 0.1 * scales[i] + floor * sizes[i];
    distance = std::max(distance, std::abs(at[i] - last.at[i]) / (kKnotDistance * scale));
  }
  return distance;
}

void CoarseFluctuations::add(double time, std::vector<double> at) {
  std::vector<double> scales(at.size());
  std::vector<double> sizes(at.size());
  flow_.smooth_scales(at, scales);
  flow_.magnitudes(at, sizes);
  const double floor = std::max(kLeastResolvedShare, 1e3 * flow_.roughness().absolute);
  const bool is_lost = scales[0] < floor * sizes[0] && at[0] < knots_.back().at[0];
  has_ended_ =
      has_ended_ || is_lost || knots_.size() == kMostKnots || is_too_large_for_variances(at);
  if (!has_ended_) knots_.push_back({time, std::move(at)});
}

void CoarseFluctuations::follow(const OdeSolver& solver) {
  const double end = solver.time();
  const std::vector<double> there = solver.at(end);
  double from = std::exchange(followed_, end);
  for (double distance = 0;
       !has_ended_ && end > from && (distance = distance_to(end, there)) > 1;) {
    const double passed = std::min(distance_to(from, solver.at(from)), 0.99);
    from = std::lerp(from, end, (1 - passed) / (distance - passed));
    add(from, solver.at(from));
  }
  const auto jump = std::ranges::lower_bound(jumps_, end * (1 - 1e-12));
  if (jump == jumps_.end() || *jump > end * (1 + 1e-12)) return;
  for (const double side : {1 - 1e-9, 1 + 1e-9}) {
    if (side * end > knots_.back().time) add(side * end, there);
  }
}

CoarseFluctuations::Terms CoarseFluctuations::terms_at(std::size_t knot) {
  const double time = knots_[knot].time;
  const std::vector<double>& at = knots_[knot].at;
  const std::size_t size = at.size();
  const bool is_jagged = flow_.roughness().relative > kJaggedDrift;
  Terms terms{jacobian([&](auto moved, auto rate) { flow_.sketch_drift(time, moved, rate); }, size,
                       at, wide_stencils(flow_, at, is_jagged ? 1e-2 : 1e-5)),
              std::vector<double>(size * size)};
  flow_.diffusion(time, at, terms.source);
  if (knot % 16 != 1) return terms;
  std::vector<double> other(size * size);
  rival_.diffusion(time, at, other);
  double gap = 0;
  double whole = 0;
  for (std::size_t i = 0; i < size * size; i += size + 1) {
    gap += std::abs(other[i] - terms.source[i]);
    whole += terms.source[i];
  }
  error_ = std::max({error_, whole > 0 ? gap / whole : 0, is_jagged ? 0.1 : 0});
  return terms;
}

// The parts shorten towards the end, since that is all that a fast mode remembers.
std::vector<double> CoarseFluctuations::advanced(std::vector<double> covariance,
                                                 const Terms& before, const Terms& after,
                                                 double length, double share) const {
  constexpr std::array kParts{0.0, 0.45, 0.8, 0.96, 1.0};
  Terms now = before;
  for (std::size_t part = 1; part < kParts.size(); ++part) {
    const double middle = share * (kParts[part - 1] + kParts[part]) / 2;
    for (std::size_t i = 0; i < covariance.size(); ++i) {
      now.slope[i] = std::lerp(before.slope[i], after.slope[i], middle);
      now.source[i] = std::lerp(before.source[i], after.source[i], middle);
    }
    advance_covariance(knots_[0].at.size(), now.slope, now.source,
                       share * length * (kParts[part] - kParts[part - 1]), covariance);
  }
  return covariance;
}

// The error of the interpolation goes as the square of the knots' distance. A second solution, from
// every other knot, has four times as much, and so shows it.
std::vector<CoarseFluctuations::Covariance> CoarseFluctuations::covariances(
    std::span<const double> times, const Interruption& interruption) {
  const std::size_t size = knots_[0].at.size();
  std::vector<double> fine = flow_.start_covariance();
  fine.resize(size * size);
  std::vector<double> coarse = fine;
  std::vector<Covariance> found(std::ranges::count(times, 0.0), {fine, fine});
  Terms first;
  for (std::size_t knot = 0; knot + 1 < knots_.size() && found.size() < times.size();) {
    interruption();
    if (knot == 0) first = terms_at(0);
    const double start = knots_[knot].time;
    const auto jump = std::ranges::lower_bound(jumps_, start);
    const bool is_pair =
        knot + 2 < knots_.size() && (jump == jumps_.end() || *jump > knots_[knot + 2].time);
    const std::size_t end = knot + (is_pair ? 2 : 1);
    const double length = knots_[end].time - start;
    const Terms last = terms_at(end);
    Terms before = first;
    for (; knot < end; ++knot) {
      Terms after = knot + 1 == end ? last : terms_at(knot + 1);
      const double from = knots_[knot].time;
      const double to = knots_[knot + 1].time;
      while (found.size() < times.size() && times[found.size()] <= to) {
        const double time = times[found.size()];
        std::vector<double> rough =
            advanced(fine, before, after, to - from, (time - from) / (to - from));
        std::vector<double> best = advanced(coarse, first, last, length, (time - start) / length);
        for (std::size_t i = 0; i < best.size(); ++i) best[i] = rough[i] + (rough[i] - best[i]) / 3;
        found.push_back({std::move(best), std::move(rough)});
      }
      fine = advanced(std::move(fine), before, after, to - from, 1);
      before = std::move(after);
    }
    coarse = advanced(std::move(coarse), first, last, length, 1);
    first = last;
  }
  return found;
}

}  // namespace learnsweep
