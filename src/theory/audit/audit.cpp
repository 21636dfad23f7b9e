#include "learnsweep/theory/audit.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include <fmt/format.h>

#include "formula/tokens.hpp"
#include "models/core/update_facts.hpp"
#include "text/spelling.hpp"
#include "theory/audit/conditions.hpp"
#include "theory/flow_problem.hpp"

namespace learnsweep {
namespace {

/// At N = 1000 one heavy component hides among the others; here it shows.
constexpr double kSmallSize = 10;

/// The flow at those of `times` that it reaches.
std::vector<Situation> follow_flow(const Flow& flow, const std::vector<double>& times) {
  std::vector<Situation> path;
  for (const std::vector<double>& at :
       solve_ode(flow_problem(flow, flow.jumps(times.back())), times)) {
    path.push_back({times[path.size()], flow.order_parameters(at)});
  }
  return path;
}

/// A rule may change with time. These are the middles of some stretches that follow a jump, and
/// the end.
std::vector<double> later_times(const Flow* flow, double after, double horizon) {
  constexpr std::size_t kMostStretches = 3;
  std::vector<double> edges = flow != nullptr ? flow->jumps(horizon) : std::vector<double>();
  std::erase_if(edges, [&](double jump) { return jump >= horizon; });
  edges.push_back(horizon);
  std::vector<double> times;
  for (std::size_t i = 1; i < edges.size(); i += 1 + (edges.size() - 2) / kMostStretches)
    times.push_back((edges[i - 1] + edges[i]) / 2);
  if (horizon > after) times.push_back(horizon);
  return times;
}

/// Both halves of (c) must hold.
Verdict combined(const Verdict& tails, const Verdict& growth) {
  Verdict both{weakest(std::array{tails, growth}).holds,
               tails.explanation + ' ' + growth.explanation, tails.evidence};
  both.evidence.insert(both.evidence.end(), growth.evidence.begin(), growth.evidence.end());
  return both;
}

void conclude(Audit& result, const Verdict& tails) {
  const bool local =
      result.lipschitz.holds == true && result.drift.holds == true && tails.holds == true;
  if (local && result.growth.holds == true) {
    result.convergence = Convergence::mean_square;
    result.conclusion =
        "All three conditions hold, so the order parameters converge to the flow in mean square: "
        "the process is self-averaging.";
  } else if (local) {
    result.convergence = Convergence::in_probability;
    result.conclusion = fmt::format(
        "Condition (c) holds near the trajectory but {} far from it, so convergence is assured in "
        "probability only: typical runs follow the flow, and ensemble means need not.",
        result.growth.holds == false ? "not" : "could not be judged");
  } else {
    const bool violated =
        result.lipschitz.holds == false || result.drift.holds == false || tails.holds == false;
    result.conclusion = fmt::format(
        "A condition {} on the trajectory itself, so there is no guarantee: the process may or may "
        "not be self-averaging.",
        violated ? "fails" : "could not be judged");
  }
}

Audit unjudged(std::string explanation, std::string conclusion) {
  const Verdict verdict{.explanation = std::move(explanation)};
  return {verdict, verdict, verdict, Convergence::no_guarantee, std::move(conclusion)};
}

/// A probe places the students, and nothing else.
std::string why_beyond_probes(const Model& model) {
  std::string reason = why_more_than_students(*model.process);
  const Value* optimiser = model.point.find("optimiser");
  if (reason.empty() && optimiser != nullptr &&
      std::ranges::count(formula::words_in(to_text(*optimiser)), "n", folded) > 0)
    return "its optimiser changes with N, so its memories may last as N grows";
  return reason;
}

/// Without the changes that only name a default of a key which the point does not have.
Point in_single_steps(const Model& model) {
  Point changes;
  for (const auto& [key, value] : model.process->in_single_steps().entries()) {
    if (model.point.find(key) != nullptr) changes.set(key, value);
  }
  return changes;
}

}  // namespace

Verdict weakest(std::span<const Verdict> verdicts) {
  return *std::ranges::min_element(verdicts, {}, [](const Verdict& verdict) {
    return verdict.holds ? 2 * static_cast<int>(*verdict.holds) : 1;
  });
}

Audit audit(const Catalog& catalog, const Point& point, double horizon, std::uint64_t seed) {
  const Model model = catalog.build(point);
  if (model.process->order_names().empty()) {
    return unjudged("No fixed number of order parameters describes this learner.",
                    "The theorem does not apply, so there is no guarantee.");
  }
  if (const std::string obstacle = why_beyond_probes(model); !obstacle.empty()) {
    return unjudged("The audit cannot take this learner's steps: " + obstacle + '.',
                    "Nothing was judged, so there is no guarantee.");
  }

  if (const Point changes = in_single_steps(model); !changes.values().empty()) {
    Point simpler = point;
    for (const auto& [key, value] : changes.values()) simpler.set(key, value);
    Audit result = audit(catalog, simpler, horizon, seed);
    result.conclusion += fmt::format(
        " This was judged with {}, which has the same limit as N grows.", changes.describe());
    return result;
  }

  Audit result;
  StepProbe small(catalog, point, kSmallSize, seed);
  std::unique_ptr<Flow> flow = small.process().flow();
  // The map of a spectrum's groups is no flow of the order parameters.
  if (flow && flow->stride() > 0 && small.process().inputs().has_variances()) flow = nullptr;
  // After the start, which may be singular, and before informative examples become rare.
  const double soon = horizon > 0 ? std::min(horizon, 1.0) : 1;
  std::vector<Situation> path{{0, small.start()}};
  if (flow) path = follow_flow(*flow, {0, soon / 4, soon / 2});
  if (path.size() > 1) path.erase(path.begin());
  std::vector<Situation> places{path.front()};
  for (const double time : later_times(flow.get(), soon, horizon))
    places.push_back({time, path.back().order});
  if (flow) {
    result.lipschitz = judge_lipschitz(*flow, horizon, small, seed);
    path.insert(path.end(), places.begin() + 1, places.end());
    StepProbe medium(catalog, point, 10 * small.size(), seed);
    StepProbe large(catalog, point, (small.reduced() ? 1000 : 100) * small.size(), seed);
    result.drift = judge_drift(*flow, path, std::array{&small, &medium, &large});
  } else {
    result.lipschitz = result.drift = {.explanation = "The model has no flow here."};
  }
  const Verdict tails = judge_tails(places, small);
  result.growth = combined(tails, judge_growth(places, small));
  conclude(result, tails);
  if (flow && !small.process().follows_flow()) {
    const std::string reason = small.process().why_no_flow();
    result.conclusion += fmt::format(
        " This concerns a fixed time as N grows. The results will have no theory curves: {}.",
        reason.empty() ? "finite systems leave the flow from this start" : reason);
  }
  return result;
}

}  // namespace learnsweep
