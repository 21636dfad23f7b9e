#include "theory/control/problem.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <utility>

#include "models/core/update_facts.hpp"
#include "theory/follower.hpp"

namespace learnsweep::control {
namespace {

/// Cuts the solver's last step into pieces. They resolve each interval of the curve, and the last
/// moments, in which even the fastest modes have no time to forget the rate.
void add_pieces(const Follower& solver, double begin, std::vector<double> at_begin,
                const RateCurve& curve, std::vector<Path::Piece>& pieces) {
  const std::size_t left = curve.place_of(begin).left;
  const double horizon = curve.times.back();
  while (begin < solver.time()) {
    const double longest = std::min((curve.times[left + 1] - curve.times[left]) / 3.5,
                                    std::max((horizon - begin) / 2, 1e-3 * horizon));
    const double rest = solver.time() - begin;
    const double end = rest <= longest ? solver.time() : begin + rest / std::ceil(rest / longest);
    pieces.push_back(
        {begin, end, std::exchange(at_begin, solver.at(end)), solver.at((begin + 2 * end) / 3)});
    begin = end;
  }
}

}  // namespace

double Problem::arrival(const Flow& flow, std::span<const Path::Piece> pieces) const {
  const auto last = std::find_if(pieces.rbegin(), pieces.rend(), [&](const Path::Piece& piece) {
    return error_at(flow, piece.begin, piece.at_begin) > kNegligibleError;
  });
  return last == pieces.rend() ? 0 : last->end;
}

Problem::Problem(const Catalog& catalog, const Protocol& protocol, Point point,
                 std::string observable, double unit, double horizon)
    : catalog_(catalog),
      point_(std::move(point)),
      setup_(catalog, protocol, {point_}),
      wanted_{.name = std::move(observable)},
      unit_(unit),
      horizon_(horizon) {
  const HeldFlow held = flow_under(RateCurve::constant(unit));
  jumps_ = held.flow->jumps(horizon);
  drift_seconds_ = held.flow->drift_seconds();
}

double Problem::ordinary_rate() const {
  return 1 / gain_of(setup_.process());
}

HeldFlow Problem::flow_under(const RateCurve& curve, double factor) const {
  HeldFlow held{catalog_.build(point_.with("schedule", curve.formula(unit_ / factor))).process};
  held.flow = held.process->flow();
  return held;
}

double Problem::error_at(const Flow& flow, double time, std::span<const double> at) const {
  const std::span wanted(&wanted_, 1);
  Columns columns = blank_columns(wanted, 1);
  setup_.record(Recorder(wanted, columns, 0), time,
                [&](const Recorder& recorder) { flow.report(time, at, recorder); });
  return columns[0][0];
}

Path Problem::follow(const RateCurve& curve, bool for_adjoint) {
  const HeldFlow held = flow_under(curve);
  const Flow& flow = *held.flow;
  Path path;
  try {
    path = solve(flow, curve, for_adjoint);
    const double error = path.at_end.empty() ? NAN : error_at(flow, horizon_, path.at_end);
    if (!std::isfinite(error)) return {};
    met_negative_ |= error < -kNegligibleError;
    path.score = std::log(std::max(error, kNegligibleError));
    path.is_negligible = error <= kNegligibleError;
    if (path.is_negligible) path.score -= 1 - arrival(flow, path.pieces) / horizon_;
  } catch (const Breakdown&) {
    return {};
  }
  return path;
}

Path Problem::solve(const Flow& flow, const RateCurve& curve, bool for_adjoint) {
  std::vector<double> stops;
  std::ranges::set_union(jumps_, curve.times, std::back_inserter(stops));
  stops.insert(std::ranges::upper_bound(stops, horizon_), horizon_);
  double seconds_left = kFollowingSeconds / 2;
  Follower solver(
      flow, std::move(stops), {1e-5, 3e-2, false}, [&] { spend(1); }, seconds_left);
  // A rate that needs more is far from the best.
  const std::size_t most_steps = (flow.stride() > 0 ? 20'000 : 4000) + 20 * jumps_.size();
  Path path;
  for (std::size_t steps = 0; !solver.covers(horizon_); ++steps) {
    Path::Piece step{.begin = solver.time(), .at_begin = solver.at(solver.time())};
    if (steps == most_steps || !solver.advance()) return {};
    step.is_leap = solver.has_leapt();
    if (for_adjoint && !step.is_leap) {
      add_pieces(solver, step.begin, std::move(step.at_begin), curve, path.pieces);
    } else {
      step.end = solver.time();
      path.pieces.push_back(std::move(step));
    }
  }
  path.at_end = solver.at(horizon_);
  return path;
}

}  // namespace learnsweep::control
