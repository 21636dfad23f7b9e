#include "theory/control/problem.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <iterator>
#include <utility>

#include "theory/flow_problem.hpp"

namespace learnsweep::control {
namespace {

/// Cuts the solver's last step into pieces. They resolve each interval of the curve, and the last
/// moments, in which even the fastest modes have no time to forget the rate.
void add_pieces(const OdeSolver& solver, double begin, std::vector<double> at_begin,
                const RateCurve& curve, std::vector<Course::Piece>& pieces) {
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

/// The time from which the error stays negligible.
double arrival(const Flow& flow, std::span<const Course::Piece> pieces) {
  const auto last = std::find_if(pieces.rbegin(), pieces.rend(), [&](const Course::Piece& piece) {
    return Problem::error_at(flow, piece.begin, piece.at_begin) > kNegligibleError;
  });
  return last == pieces.rend() ? 0 : last->end;
}

}  // namespace

Problem::Problem(const Catalog& catalog, Point point, double unit, double horizon)
    : catalog_(catalog), point_(std::move(point)), unit_(unit), horizon_(horizon) {
  const HeldFlow held = flow_under(RateCurve::constant(unit));
  jumps_ = held.flow->jumps_until(horizon);
  drift_seconds_ = held.flow->drift_seconds();
}

HeldFlow Problem::flow_under(const RateCurve& curve, double factor) const {
  HeldFlow held{catalog_.build(point_.with("schedule", curve.formula(unit_ / factor))).process};
  held.flow = held.process->flow();
  return held;
}

double Problem::error_at(const Flow& flow, double time, std::span<const double> at) {
  const std::array wanted{Quantity{.name = "eg"}};
  Columns columns = blank_columns(wanted, 1);
  flow.report_at(time, at, Recorder(wanted, columns, 0));
  return columns[0][0];
}

Course Problem::follow(const RateCurve& curve, bool for_adjoint) {
  const HeldFlow held = flow_under(curve);
  const Flow& flow = *held.flow;
  Course course;
  try {
    course = flow.stride() > 0 ? leap(flow) : solve(flow, curve, for_adjoint);
    const double error = course.at_end.empty() ? NAN : error_at(flow, horizon_, course.at_end);
    if (!std::isfinite(error)) return {};
    course.score = std::log(std::max(error, kNegligibleError));
    course.is_negligible = error <= kNegligibleError;
    if (course.is_negligible) course.score -= 1 - arrival(flow, course.pieces) / horizon_;
  } catch (const Breakdown&) {
    return {};
  }
  return course;
}

Course Problem::solve(const Flow& flow, const RateCurve& curve, bool for_adjoint) {
  std::vector<double> stops;
  std::ranges::set_union(jumps_, curve.times, std::back_inserter(stops));
  stops.insert(std::ranges::upper_bound(stops, horizon_), horizon_);
  OdeProblem equations = flow_problem(flow, std::move(stops));
  equations.relative_tolerance = std::max(equations.relative_tolerance, 1e-5);
  equations.rate = [&](double time, auto at, auto rate) {
    spend(1);
    flow.drift(time, at, rate);
  };
  OdeSolver solver(std::move(equations));
  // A rate that needs more is far from the best.
  const std::size_t most_steps = 4000 + 20 * jumps_.size();
  Course course;
  for (std::size_t steps = 0; solver.time() < horizon_; ++steps) {
    Course::Piece step{.begin = solver.time(), .at_begin = solver.at(solver.time())};
    if (steps == most_steps || !solver.advance()) return {};
    if (for_adjoint) {
      add_pieces(solver, step.begin, std::move(step.at_begin), curve, course.pieces);
    } else {
      step.end = solver.time();
      course.pieces.push_back(std::move(step));
    }
  }
  course.at_end = solver.at(horizon_);
  return course;
}

Course Problem::leap(const Flow& flow) {
  Course course{.at_end = flow.start()};
  const auto leaps = static_cast<std::int64_t>(horizon_ / flow.stride() * (1 + 1e-12));
  for (std::int64_t i = 0; i < leaps; ++i) {
    const double time = static_cast<double>(i) * flow.stride() * (1 + 1e-15);
    course.pieces.push_back({time, time + flow.stride(), course.at_end});
    flow.leap(time, course.at_end);
    spend(1);
    if (!std::ranges::all_of(course.at_end, [](double x) { return std::abs(x) < 1e50; })) return {};
  }
  return course;
}

}  // namespace learnsweep::control
