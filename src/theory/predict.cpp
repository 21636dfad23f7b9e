#include "learnsweep/theory/predict.hpp"

#include <algorithm>
#include <cmath>

#include "models/measure/measures.hpp"
#include "theory/checked_flow.hpp"
#include "theory/flow_report.hpp"
#include "theory/note.hpp"
#include "theory/shared_flow.hpp"

namespace learnsweep {
namespace {

std::unique_ptr<Flow> followed_flow(const Process& process) {
  return process.follows_flow() ? process.flow() : nullptr;
}

std::string note_without_flow(const Process& process) {
  std::string reason = process.why_no_flow();
  if (reason.empty()) {
    reason = process.follows_flow() ? "the model defines none"
                                    : "finite systems leave it from this start";
  }
  const std::string caveat = process.theory_caveat();
  return "No flow: " + reason + (caveat.empty() ? "." : ". " + caveat);
}

std::string caveat_of(const Setup& setup) {
  const std::string own = setup.process().theory_caveat();
  const std::string measures = setup.measures ? setup.measures->caveat() : "";
  return own + (own.empty() || measures.empty() ? "" : " ") + measures;
}

void fill(Prediction& prediction, const Setup& setup, SharedFlow& shared,
          const Interruption& interruption) {
  const Process& process = setup.process();
  std::vector<double> times = theory_times(setup);
  std::vector<Recorder> recorders;
  recorders.reserve(times.size());
  for (std::size_t time = 0; time < times.size(); ++time)
    recorders.emplace_back(setup.predictions, prediction.columns, time);

  const Interruption heed = interruption ? interruption : Interruption([] {});
  if (const std::unique_ptr<Flow> flow = followed_flow(process)) {
    // Only time 0 has a value then.
    if (!flow->doubt(0, flow->start()).empty()) times.resize(std::ranges::count(times, 0.0));
    const CheckedFlow& solution = shared.solution(setup, *flow, times, heed);
    Accuracy accuracy;
    for (std::size_t time = 0; time < solution.samples.size(); ++time) {
      heed();
      if (times[time] > 0 && !flow->doubt(times[time], solution.samples[time].own.at).empty())
        break;
      report_sample(*flow, solution.samples[time], setup, time, prediction.columns, accuracy);
    }
    prediction.note =
        flow_note(solution, accuracy, times, first_doubt(*flow, solution, times), caveat_of(setup),
                  on_instability(*flow, solution, times, static_cast<double>(process.size())));
  } else {
    prediction.note = note_without_flow(process);
  }
  process.predict_interruptibly(setup.steps, recorders, heed);
  if (prediction.note.empty()) prediction.note = note_on_gaps(setup, prediction.columns);
}

double seconds_of(const Setup& setup, bool is_solved) {
  const Process& process = setup.process();
  const double apart_from_flow = 2e-5 + process.prediction_seconds();
  const std::unique_ptr<Flow> flow = followed_flow(process);
  if (!flow) return apart_from_flow;
  // Steps lengthen with time, and the implicit method keeps that so.
  const double alpha = static_cast<double>(setup.last_step()) / static_cast<double>(process.size());
  const double folds = std::min(std::log1p(alpha), 12.0);
  const double evaluations = is_solved ? 10 : 100 + (25 + 12 * folds) * folds * folds;
  // The twin takes half as many steps, and the variances need a Jacobian.
  const auto jacobian = static_cast<double>(flow->has_fluctuations() ? flow->start().size() : 0);
  // Each time is measured for the flow and its twins, and twice more for each coordinate.
  const double measuring = setup.measures ? (5 + 2 * jacobian) * setup.measures->seconds() : 0;
  const auto times = static_cast<double>(setup.steps.size());
  if (flow->stride() > 0)
    return apart_from_flow + 2 * alpha / flow->stride() * flow->drift_seconds() + times * measuring;
  if (flow->diffusion_seconds() == 0)
    return apart_from_flow + evaluations * (1.5 + jacobian) * flow->drift_seconds() +
           times * measuring;
  const double knots = jacobian > 0 ? evaluations / 16 : 0;
  const double recording = process.cost(Engine::reduced, 0, setup.observables).observation_seconds;
  return apart_from_flow + evaluations * flow->drift_seconds() +
         knots * (jacobian * flow->drift_seconds() + flow->diffusion_seconds() +
                  2e-8 * std::pow(jacobian, 3)) +
         times * (measuring + (4 + 2 * jacobian) * recording);
}

}  // namespace

Columns predict(const Setup& setup, const Interruption& interruption) {
  return predict_with_note(setup, interruption).columns;
}

Prediction predict_with_note(const Setup& setup, const Interruption& interruption) {
  return Predictor()(setup, interruption);
}

Predictor::Predictor() : shared_(std::make_unique<SharedFlow>()) {}
Predictor::~Predictor() = default;

Prediction Predictor::operator()(const Setup& setup, const Interruption& interruption) {
  Prediction prediction{.columns = blank_columns(setup.predictions, setup.steps.size())};
  try {
    fill(prediction, setup, *shared_, interruption);
  } catch (const Breakdown& breakdown) {
    prediction.note = std::string("The theory is incomplete: ") + breakdown.what() + ".";
  }
  return prediction;
}

std::string theory_outlook(const Setup& setup) {
  const Process& process = setup.process();
  return followed_flow(process) ? caveat_of(setup) : note_without_flow(process);
}

double theory_seconds(const Setup& setup) {
  return seconds_of(setup, false);
}

double shared_theory_seconds(const Setup& setup) {
  return seconds_of(setup, true);
}

}  // namespace learnsweep
