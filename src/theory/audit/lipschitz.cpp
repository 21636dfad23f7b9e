#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <utility>

#include <fmt/format.h>

#include "theory/audit/conditions.hpp"
#include "theory/flow_problem.hpp"

namespace learnsweep {
namespace {

constexpr std::array kRadii{1e-3, 1e-5, 1e-7};
/// A square-root singularity makes the quotient grow tenfold from one radius to the next.
constexpr double kSingularGrowth = 3;
/// A milder one makes it grow by the same factor each time.
constexpr double kSteadyGrowth = 1.2;
constexpr double kSettledGrowth = 1.02;
/// The relative error of a flow's quadrature, which a small distance turns into a quotient.
constexpr double kDriftError = 1e-9;

double distance(const Order& first, Order second) {
  for (std::size_t i = 0; i < first.size(); ++i) second[i] -= first[i];
  return norm(second);
}

Order drift_at(const Flow& flow, double alpha, const Order& order) {
  Order rate(order.size());
  flow.order_drift(alpha, order, rate);
  return rate;
}

/// The largest |G(Q′) − G(Q)|/|Q′ − Q| over random states Q′ within about `radius` of Q. NaN if
/// there is none.
double steepest_quotient(const Flow& flow, const Situation& centre, double radius, StepProbe& probe,
                         std::uint64_t seed) {
  constexpr std::size_t kNeighbours = 24;
  constexpr int kAttempts = 2000;
  const auto drift = [&](const Order& order) { return drift_at(flow, centre.alpha, order); };
  const Order rate = drift(centre.order);
  const double reach = radius * std::max(norm(centre.order), 1.0);
  // The same directions at every radius, so that a smooth flow gives the same quotients.
  ScalarStream stream({seed}, Purpose::test_sample);
  double steepest = 0;
  std::size_t found = 0;
  for (int attempt = 0; attempt < kAttempts && found < probe.affordable(kNeighbours) + 4;
       ++attempt) {
    // On the edge of the set of states few directions lead inwards, so try sparse ones as well.
    const double share = attempt % 2 == 0 ? 1 : 1 / static_cast<double>(rate.size());
    Order moved = centre.order;
    for (double& value : moved) value += stream.uniform() <= share ? reach * stream.normal() : 0;
    const std::optional<Order> neighbour = probe.nearest(moved);
    if (!neighbour || distance(*neighbour, centre.order) < 0.1 * reach) continue;
    const double quotient = distance(drift(*neighbour), rate) / distance(*neighbour, centre.order);
    if (std::isnan(quotient)) continue;
    steepest = std::max(steepest, quotient);
    ++found;
  }
  return found > 0 ? steepest : std::numeric_limits<double>::quiet_NaN();
}

Order between(const Order& from, Order to, double share) {
  for (std::size_t i = 0; i < to.size(); ++i) to[i] = std::lerp(from[i], to[i], share);
  return to;
}

/// An approximate drift may jump by this much where its method changes.
double false_jump(const Flow& flow, double alpha, const Order& order) {
  return std::max(1e3 * flow.roughness().relative, kDriftError) *
         norm(drift_at(flow, alpha, order));
}

/// A straight piece of the path, at one time.
struct Chord {
  Chord(const Flow& flow, double time, Order first, Order last)
      : alpha(time), from(std::move(first)), to(std::move(last)), length(distance(from, to)) {
    const Order start = drift_at(flow, alpha, from);
    const Order end = drift_at(flow, alpha, to);
    quotient = distance(start, end) / length;
    bend = distance(drift_at(flow, alpha, middle()), between(start, end, 0.5)) / length;
  }

  [[nodiscard]] Order middle() const { return between(from, to, 0.5); }

  double alpha;
  Order from;
  Order to;
  double length;
  double quotient = 0;
  double bend = 0;  ///< how much the quotient changes along it
};

double least_length(const Order& order) {
  return 0.1 * kRadii.back() * std::max(norm(order), 1.0);
}

/// Halves a chord towards the place where the flow bends most. Empty if it proves smooth there.
std::optional<Situation> singular_place(const Flow& flow, Chord chord) {
  const double least_jump = false_jump(flow, chord.alpha, chord.middle());
  while (chord.bend > 1e-4 * chord.quotient && chord.bend * chord.length > least_jump) {
    if (chord.length < 2 * least_length(chord.from)) return Situation{chord.alpha, chord.middle()};
    const auto half = [&](double start) {
      return Chord(flow, chord.alpha, between(chord.from, chord.to, start),
                   between(chord.from, chord.to, start + 0.5));
    };
    chord = std::ranges::max(std::array{half(0), half(0.25), half(0.5)}, {}, &Chord::bend);
  }
  return std::nullopt;
}

/// The place between `steps[first]` and the last of them at which the flow may be singular.
std::optional<Situation> sharpest_place(const Flow& flow, std::span<const Situation> steps,
                                        std::size_t first) {
  // The solver closes in on a singularity, which may lie a few steps from the sharpest.
  constexpr std::size_t kMargin = 4;
  std::size_t sharpest = 0;
  double curvature = 0;
  for (std::size_t i = first + 1; i < steps.size(); ++i) {
    const Chord chord(flow, steps[i].alpha, steps[i - 1].order, steps[i].order);
    if (!(chord.bend / chord.length > curvature)) continue;
    curvature = chord.bend / chord.length;
    sharpest = i;
  }
  if (sharpest == 0) return std::nullopt;
  return singular_place(
      flow, {flow, steps[sharpest].alpha, steps[sharpest - std::min(sharpest, kMargin)].order,
             steps[std::min(sharpest + kMargin, steps.size() - 1)].order});
}

/// Nine places of the path, and between any two the one where the flow may be singular.
std::vector<Situation> places_on_path(const Flow& flow, OdeSolver& solver, double horizon) {
  std::vector<Situation> places{{0, flow.order_parameters(flow.start())}};
  std::vector<Situation> steps = places;
  for (const double share : {0.01, 0.03, 0.1, 0.2, 0.4, 0.6, 0.8, 1.0}) {
    const double time = share * horizon;
    const std::size_t first = steps.size() - 1;
    while (solver.time() < time && solver.advance()) {
      const double now = std::min(solver.time(), horizon);
      Order next = flow.order_parameters(solver.at(now));
      if (distance(steps.back().order, next) > least_length(next))
        steps.push_back({now, std::move(next)});
    }
    if (const auto place = sharpest_place(flow, steps, first)) places.push_back(*place);
    if (solver.time() < time) break;
    places.push_back({time, flow.order_parameters(solver.at(time))});
  }
  return places;
}

Verdict judge_place(const Flow& flow, const Situation& centre, StepProbe& probe,
                    std::uint64_t seed) {
  std::vector<double> quotients;
  quotients.reserve(kRadii.size());
  for (const double radius : kRadii)
    quotients.push_back(steepest_quotient(flow, centre, radius, probe, seed));
  const double reach = kRadii.back() * std::max(norm(centre.order), 1.0);
  const double noise = kDriftError * norm(drift_at(flow, centre.alpha, centre.order)) / reach;
  const double doubt = false_jump(flow, centre.alpha, centre.order) / reach;
  const auto grows = [&](std::size_t n, double factor) {
    return quotients[n] > factor * quotients[n - 1] + doubt;
  };
  Verdict verdict{
      .evidence = {{"radius", {kRadii.begin(), kRadii.end()}}, {"quotient", quotients}}};
  if (quotients[2] <= kSettledGrowth * quotients[1] + noise) {
    verdict.holds = true;
  } else if (grows(2, kSingularGrowth) || (grows(1, kSteadyGrowth) && grows(2, kSteadyGrowth))) {
    verdict.holds = false;
  }
  verdict.explanation = fmt::format(
      "At alpha = {:.4g} the flow {} Lipschitz constant: its difference quotient is {:.3g}, {:.3g} "
      "and {:.3g} within {:g}, {:g} and {:g}.",
      centre.alpha, verdict.holds ? "has no" : "may or may not have a", quotients[0], quotients[1],
      quotients[2], kRadii[0], kRadii[1], kRadii[2]);
  return verdict;
}

Verdict judge_end(const Flow& flow, const OdeSolver& solver, double horizon) {
  const std::string cause = flow.why_undefined();
  if (solver.end() == OdeEnd::blown_up && cause.empty()) {
    return {false, fmt::format(
                       "The flow blows up near alpha = {:.4g}, so no constant serves up to {:.4g}.",
                       solver.time(), horizon)};
  }
  return {.explanation = fmt::format("The flow could not be followed beyond alpha = {:.4g}{}.",
                                     solver.time(), cause.empty() ? "" : ", since " + cause)};
}

}  // namespace

Verdict judge_lipschitz(const Flow& flow, double horizon, StepProbe& probe, std::uint64_t seed) {
  OdeSolver solver(flow_problem(flow, flow.jumps(horizon)));
  const std::vector<Situation> places = places_on_path(flow, solver, horizon);
  std::vector<Verdict> verdicts;
  if (solver.time() < horizon) verdicts.push_back(judge_end(flow, solver, horizon));
  Verdict::Numbers times{"alpha"};
  Verdict::Numbers constants{"constant"};
  for (const Situation& centre : places) {
    verdicts.push_back(judge_place(flow, centre, probe, seed));
    times.values.push_back(centre.alpha);
    constants.values.push_back(verdicts.back().evidence.back().values.back());
  }
  Verdict verdict = weakest(verdicts);
  if (verdict.holds == true) {
    verdict = {true, fmt::format("From alpha = 0 to {:.4g} the flow's difference quotients settle "
                                 "as the neighbourhood shrinks. The largest is {:.3g}.",
                                 horizon, std::ranges::max(constants.values))};
  }
  verdict.evidence.push_back(std::move(times));
  verdict.evidence.push_back(std::move(constants));
  return verdict;
}

}  // namespace learnsweep
