#include "learnsweep/theory/predict.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <numbers>

#include <fmt/format.h>

#include "models/core/update_facts.hpp"
#include "models/likelihoods/tail_caveat.hpp"
#include "models/measure/measures.hpp"
#include "numerics/rates.hpp"
#include "numerics/work.hpp"
#include "theory/checked_flow.hpp"
#include "theory/curve_columns.hpp"
#include "theory/flow_report.hpp"
#include "theory/follower.hpp"
#include "theory/note.hpp"
#include "theory/shared_flow.hpp"
#include "theory/validity.hpp"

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

/// Runs near the Gaussian limit more slowly than as 1/N.
std::string on_input_tails(const Process& process) {
  const double size = judged_size(process);
  return process.inputs().tail_share(size) > 10 / size
             ? "With these heavy tails, runs of this N may differ from the theory by up to 1%."
             : "";
}

/// Sets the columns that come from a flow, for as long as it describes its point.
class FlowColumns {
 public:
  FlowColumns(const Setup& setup, const Flow& flow, Columns& columns, const Interruption& heed)
      : setup_(setup), flow_(flow), columns_(columns), heed_(heed), wanted_(theory_times(setup)) {}

  /// Returns the note.
  std::string fill(SharedFlow& shared) {
    const Process& process = setup_.process();
    std::string doubt = doubt_of_tails(process);
    if (doubt.empty()) doubt = flow_.doubt(0, flow_.start());
    // Only time 0 has a value then.
    if (!doubt.empty()) wanted_.resize(std::ranges::count(wanted_, 0.0));
    times_ = with_probes(process, flow_, wanted_);
    const CheckedFlow& solution = shared.solution(setup_, flow_, times_, heed_);
    Withheld withheld = shared.departure(process, flow_, heed_);
    gaps_ = withheld.gaps;
    const std::vector<double> variance_gaps = withheld.variance_gaps;
    if (Withheld doubted = first_doubt(flow_, solution, times_); doubted.since < withheld.since)
      withheld = std::move(doubted);
    times_.erase(std::ranges::lower_bound(times_, withheld.since), times_.end());
    const std::size_t count = std::min(times_.size(), solution.samples.size());
    const std::string caveat = caveat_of(setup_);
    std::vector<std::string> sentences{doubt,
                                       on_gaps(gaps_, "The theory is"),
                                       withheld.sentence,
                                       withheld.sentence.empty() ? on_end(solution, times_) : "",
                                       caveat,
                                       doubt.empty() ? on_input_tails(process) : ""};
    report(flow_, std::span(solution.samples).first(count), columns_, accuracy_);
    if (const std::unique_ptr<Flow> limit = flow_.limit()) {
      sentences.push_back(take_variances_from(*limit, std::span(solution.samples).first(count)));
    } else {
      sentences.push_back(judge_variances(flow_, solution, count));
    }
    if (caveat.find(kNoiseSpoilsVariances) != std::string::npos) drop_variances();
    for (std::size_t index = 0; index < wanted_.size(); ++index) {
      if (std::ranges::binary_search(variance_gaps, wanted_[index])) drop_variances_at(index);
    }
    sentences.push_back(on_gaps(variance_gaps, "The variances are"));
    return flow_note(std::move(sentences), accuracy_);
  }

 private:
  [[nodiscard]] std::string on_gaps(std::span<const double> gaps, std::string_view subject) const {
    std::vector<double> missed;
    std::ranges::set_intersection(gaps, wanted_, std::back_inserter(missed));
    return on_withheld_times(missed, subject);
  }

  /// `samples` belong to the first of `times_`.
  void report(const Flow& flow, std::span<const FlowSample> samples, Columns& into,
              Accuracy& accuracy) const {
    for (std::size_t index = 0; index < wanted_.size(); ++index) {
      heed_();
      const auto place = static_cast<std::size_t>(std::ranges::lower_bound(times_, wanted_[index]) -
                                                  times_.begin());
      if (place >= samples.size()) return;
      if (std::ranges::binary_search(gaps_, wanted_[index])) continue;
      report_sample(flow, samples[place], setup_, index, into, accuracy);
    }
  }

  [[nodiscard]] bool is_variance(std::size_t column) const {
    return setup_.predictions[column].name.starts_with("theory_var_");
  }

  void drop_variances_at(std::size_t index) {
    for (std::size_t column = 0; column < columns_.size(); ++column) {
      if (is_variance(column)) columns_[column][index] = NAN;
    }
  }

  void drop_variances() {
    accuracy_.has_rough_variances = false;
    for (std::size_t index = 0; index < wanted_.size(); ++index) drop_variances_at(index);
  }

  std::string judge_variances(const Flow& flow, const CheckedFlow& solution, std::size_t count) {
    if (!flow.has_fluctuations() || count == 0) return "";
    accuracy_.has_rough_variances |= flow.has_costly_diffusion() && times_[count - 1] > 0;
    // That is the distance between two samples, each with an error of its own.
    if (solution.variance_error > std::numbers::sqrt2 * kLargestDeviation) {
      drop_variances();
      return "No variances: their sampled averages are not good to 1%.";
    }
    return on_variances(solution, std::span(times_).first(count));
  }

  /// A map has the variances of its limit, while its steps make no difference.
  std::string take_variances_from(const Flow& limit, std::span<const FlowSample> samples) {
    const CheckedFlow plain = solve_checked(limit, std::span(times_).first(samples.size()), heed_);
    // Before this, an update's delay is more than 1% of the time.
    const double settled = std::max(flow_.stride(), delay_of(setup_.process())) / kLargestDeviation;
    std::size_t count = 0;
    while (count < plain.samples.size() &&
           (times_[count] < settled ||
            describe_the_same(times_[count], limit, plain.samples[count].own.at, flow_,
                              samples[count].own.at)))
      ++count;
    Columns values = blank_columns(setup_.predictions, setup_.steps.size());
    Accuracy of_limit;
    report(limit, std::span(plain.samples).first(count), values, of_limit);
    const auto is_early = [&](double time) { return time > 0 && time < settled; };
    for (std::size_t column = 0; column < values.size(); ++column) {
      for (std::size_t index = 0; index < wanted_.size() && is_variance(column); ++index)
        columns_[column][index] = is_early(wanted_[index]) ? NAN : values[column][index];
    }
    accuracy_.has_rough_variances = true;
    std::string sentence = judge_variances(limit, plain, count);
    if (!sentence.empty()) return sentence;
    if (count < samples.size()) {
      return fmt::format(
          "The variances end at alpha = {:.4g}: the size of the updates changes them.",
          times_[count]);
    }
    return std::ranges::any_of(wanted_, is_early)
               ? fmt::format("No variances before alpha = {:.4g}: too few updates.", settled)
               : "";
  }

  const Setup& setup_;
  const Flow& flow_;
  Columns& columns_;
  const Interruption& heed_;
  std::vector<double> wanted_;  ///< the recording times
  std::vector<double> times_;   ///< with the probes
  std::vector<double> gaps_;
  Accuracy accuracy_;
};

void fill(Prediction& prediction, const Setup& setup, SharedFlow& shared,
          const Interruption& interruption) {
  const Process& process = setup.process();
  std::vector<Recorder> recorders;
  recorders.reserve(setup.steps.size());
  for (std::size_t time = 0; time < setup.steps.size(); ++time)
    recorders.emplace_back(setup.predictions, prediction.columns, time);

  const Interruption heed = interruption ? interruption : Interruption([] {});
  const InterruptibleAverages averages(heed);
  const std::unique_ptr<Flow> flow = followed_flow(process);
  if (flow) {
    prediction.note = FlowColumns(setup, *flow, prediction.columns, heed).fill(shared);
  } else if (const CurveTheory* curve = curve_theory(process)) {
    prediction.note =
        flow_note({fill_from_curve(setup, *curve, prediction.columns, heed), caveat_of(setup),
                   doubt_of_tails(process).empty() ? on_input_tails(process) : ""},
                  {});
  } else {
    prediction.note = note_without_flow(process);
  }
  process.predict(setup.steps, recorders, heed);
  if (process.theory_caveat().find(kNoiseSpoilsTheory) != std::string::npos)
    prediction.columns = blank_columns(setup.predictions, setup.steps.size());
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
  // The twin takes half as many steps, and the variances need a Jacobian at every other evaluation.
  const auto jacobian = static_cast<double>(flow->has_fluctuations() ? flow->start().size() : 0);
  // Each time is measured for the flow and its twins, and twice more for each coordinate.
  const double measuring = setup.measures ? (5 + 2 * jacobian) * setup.measures->seconds() : 0;
  const auto times = static_cast<double>(setup.steps.size());
  if (flow->stride() > 0) {
    // Asking the flow would make it work out its start.
    const InputLaw& inputs = process.inputs();
    const auto parts = inputs.has_variances() && inputs.shells().empty()
                           ? process.size()
                           : std::max<std::size_t>(inputs.shells().size(), 1);
    const std::size_t rows = process.followed_vectors();
    const auto size = static_cast<double>(parts * rows * (rows + 2 * process.teachers() + 1)) / 2;
    const double leaps = alpha / flow->stride();
    // The map and the two that check it each take every leap.
    const double drifts = size > 600 ? 3 * leaps : std::min(3 * leaps, 3000 + evaluations * size);
    return apart_from_flow + std::min(drifts * flow->drift_seconds(), kFollowingSeconds) +
           times * measuring;
  }
  if (!flow->has_costly_diffusion())
    return apart_from_flow + evaluations * (2 + jacobian / 2) * flow->drift_seconds() +
           times * measuring;
  const double knots = jacobian > 0 ? evaluations / 16 : 0;
  const double recording =
      process.cost(setup.model.engine, 0, setup.observables).observation_seconds;
  // The diffusion takes some ten thousand nodes, and the implicit step a decomposition.
  const double spreading = 5e-4 + jacobian * jacobian * (2e-6 + 2e-8 * jacobian);
  return apart_from_flow + (evaluations + knots * jacobian) * flow->drift_seconds() +
         knots * spreading + times * (measuring + (4 + 2 * jacobian) * recording);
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
  if (!followed_flow(process) && curve_theory(process) == nullptr)
    return note_without_flow(process);
  return flow_note({doubt_of_tails(process), caveat_of(setup)}, {});
}

double theory_seconds(const Setup& setup, bool is_flow_solved) {
  return machine_rates().nominal_second * seconds_of(setup, is_flow_solved);
}

}  // namespace learnsweep
