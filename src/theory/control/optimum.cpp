#include "theory/control/optimum.hpp"

#include <algorithm>
#include <cmath>

#include "learnsweep/theory/predict.hpp"
#include "theory/control/search.hpp"
#include "theory/validity.hpp"

namespace learnsweep::control {
namespace {

constexpr int kPrintedDigits = 5;
/// The search needs a Jacobian at each step.
constexpr std::size_t kMostCoordinates = 600;

/// The largest of the rates that `schedule` multiplies.
double unit_of(const Point& point) {
  double largest = point.number("eta");
  for (const char* key : {"eta_output", "eta_bias"}) {
    if (const auto* rate = std::get_if<double>(point.find(key))) largest = std::max(largest, *rate);
  }
  return largest;
}

double horizon_of(const Setup& setup) {
  return static_cast<double>(setup.last_step()) / static_cast<double>(setup.process().size());
}

Verdict verdict_on(const Catalog& catalog, const Protocol& protocol, const Request& request,
                   const std::string& observable) {
  const Setup setup(catalog, protocol, request);
  Prediction prediction = predict_with_note(setup);
  const auto column = std::ranges::find(setup.predictions, "theory_" + observable, &Quantity::name);
  return {
      request.point.text("schedule"),
      prediction.columns.at(static_cast<std::size_t>(column - setup.predictions.begin())).back(),
      std::move(prediction.note)};
}

/// Whether an earlier search serves this problem too.
bool holds_for(const Findings& findings, Problem& problem) {
  const auto agrees = [&](const Trial& trial) {
    return std::abs(problem.score(trial.curve) - trial.score) < 1e-4;
  };
  return !findings.constants.empty() && agrees(findings.constants[0]) && agrees(findings.curves[0]);
}

/// The search trusts its solver, which rounding may lead off a saddle. The checked theory does
/// not, so the first trial that it confirms is taken. After each that fails, more are skipped.
Verdict first_confirmed(const Catalog& catalog, const Protocol& protocol, Request request,
                        std::span<const Trial> trials, const std::string& observable) {
  Verdict first;
  for (std::size_t i = 0; i < trials.size(); i += 1 + i / 8) {
    request.point.set("schedule", trials[i].curve.formula(unit_of(request.point), kPrintedDigits));
    Verdict verdict = verdict_on(catalog, protocol, request, observable);
    if (verdict.error < 1.1 * std::exp(trials[i].score) + 2 * kNegligibleError) return verdict;
    if (i == 0) first = std::move(verdict);
  }
  return first;
}

}  // namespace

std::string observable_of(const Setup& setup, const std::optional<std::string>& chosen) {
  return chosen.value_or(
      std::ranges::count(setup.observables, "eg_sign", &Quantity::name) > 0 ? "eg_sign" : "eg");
}

std::string why_no_optimum(const Setup& setup, const std::string& observable) {
  const Point& point = setup.model.point;
  const Process& process = setup.process();
  if (point.find("eta") == nullptr) return "It has no learning rate.";
  if (point.find("schedule") == nullptr) return "Its learner takes no schedule.";
  const std::unique_ptr<Flow> flow = process.follows_flow() ? process.flow() : nullptr;
  if (!flow) return theory_outlook(setup);
  const auto column = std::ranges::find(setup.predictions, "theory_" + observable, &Quantity::name);
  if (column == setup.predictions.end() || observable.starts_with("var_"))
    return "Its flow gives no observable named " + observable + ".";
  if (!column->extents.empty()) return observable + " is not a single number.";
  if (std::string doubt = doubt_of_tails(process); !doubt.empty()) return doubt;
  if (flow->stride() > 0 && flow->start().size() > kMostCoordinates)
    return "Its theory has too many variables for the search. Use shells, or fewer of them.";
  if (unit_of(point) == 0) return "Its eta is 0, which no schedule can change.";
  if (setup.last_step() == 0 || horizon_of(setup) * (1 + 1e-12) < flow->stride())
    return "It takes no step before its last time.";
  return flow->doubt(0, flow->start());
}

Point family_of(const Point& point) {
  Point family = point;
  for (const char* key : {"N", "engine", "eta", "eta_decay", "eta_time", "schedule"})
    family.set(key, "");
  return family;
}

std::vector<Optimum> find_optima(const Catalog& catalog, const Protocol& protocol,
                                 std::span<const Request> family, std::optional<std::size_t> knots,
                                 const std::optional<std::string>& chosen) {
  std::vector<Optimum> optima;
  Findings findings;
  for (const Request& given : family) {
    Request request = given;
    if (given.point.find("eta_decay") != nullptr) request.point.set("eta_decay", 0.0);
    const Setup setup(catalog, protocol, request);
    const std::string observable = observable_of(setup, chosen);
    Problem problem(catalog, protocol, request.point, observable, unit_of(request.point),
                    horizon_of(setup));
    if (!holds_for(findings, problem)) findings = search(problem, knots);

    Optimum& optimum = optima.emplace_back(Optimum{
        .observable = observable,
        .best = first_confirmed(catalog, protocol, request, findings.curves, observable),
        .constant = first_confirmed(catalog, protocol, request, findings.constants, observable),
        .given = verdict_on(catalog, protocol, given, observable),
        .constant_is_at_edge = findings.constant_is_at_edge,
        .is_cut_short = findings.is_cut_short});
    if (std::isnan(optimum.constant.error)) {
      optimum.refusal = "Its theory reaches the last time at no constant rate. " +
                        (optimum.constant.note.empty() ? optimum.given : optimum.constant).note;
    }
    if (problem.met_negative())
      optimum.refusal = observable + " can be negative, and the search needs a positive quantity.";
    // A curve that gains nothing is not worth its knots, unless they were asked for.
    const double needed = knots ? 1.001 * optimum.constant.error + kNegligibleError
                                : 0.9999 * optimum.constant.error - kNegligibleError;
    if (!(optimum.best.error < needed)) optimum.best = optimum.constant;
    optimum.is_negligible = optimum.best.error <= 2 * kNegligibleError;
  }
  return optima;
}

}  // namespace learnsweep::control
