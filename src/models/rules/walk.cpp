// Reents and Urbanczik's counter-example (22): w += (q − 1) x/N. With `confine` it is their (21):
// the state freezes once q exceeds that value.
#include <algorithm>
#include <cmath>
#include <limits>

#include "learnsweep/models/read_inputs.hpp"
#include "models/rules/entries.hpp"
#include "models/rules/field_learner.hpp"
#include "models/rules/walk_mean.hpp"

namespace learnsweep {
namespace {

double walk_force(double q, double confine) {
  return q > confine ? 0 : q - 1;
}

class WalkLearner final : public FieldLearner {
 public:
  explicit WalkLearner(double confine) : confine_(confine) {}

  [[nodiscard]] Traits traits() const override { return {.reads_length = true}; }

  void respond(const Stimulus& stimulus, const Response& response) const override {
    for (std::size_t i = 0; i < stimulus.count; ++i) {
      response.force[i] = walk_force(stimulus.squared_length[i], confine_);
    }
  }

 private:
  double confine_;
};

/// dq/dα = (q − 1)². The coordinate runs on past the wall while q stays there, so that the drift
/// has no jump and the variance of a frozen q comes out as 0.
class WalkFlow final : public Flow {
 public:
  WalkFlow(double q0, double confine, double activity)
      : q0_(q0), confine_(confine), activity_(activity) {}

  [[nodiscard]] std::vector<double> start() const override { return {q0_}; }

  void drift(double /*alpha*/, std::span<const double> at, std::span<double> rate) const override {
    rate[0] = activity_ * std::pow(walk_force(length(at), confine_), 2);
  }

  void report(double /*alpha*/, std::span<const double> at,
              const Recorder& recorder) const override {
    recorder.set("q", length(at));
  }

  [[nodiscard]] bool has_fluctuations() const override { return true; }

  /// The increment is 2F h + F² on the examples that count, and 0 on the others.
  void diffusion(double /*alpha*/, std::span<const double> at,
                 std::span<double> covariance) const override {
    const double square = std::pow(walk_force(length(at), confine_), 2);
    covariance[0] = activity_ * square * (4 * length(at) + (1 - activity_) * square);
  }

  [[nodiscard]] std::vector<double> order_parameters(std::span<const double> at) const override {
    return {length(at)};
  }

  void order_drift(double /*alpha*/, std::span<const double> order,
                   std::span<double> rate) const override {
    rate[0] = order[0] < 0 ? std::numeric_limits<double>::quiet_NaN()
                           : activity_ * std::pow(walk_force(order[0], confine_), 2);
  }

 private:
  [[nodiscard]] double length(std::span<const double> at) const {
    return std::min(at[0], std::max(confine_, q0_));
  }

  double q0_;
  double confine_;
  double activity_;
};

class WalkProcess final : public RuleProcess, public ExactMean {
 public:
  WalkProcess(const std::shared_ptr<const Network>& target, double q0, double confine)
      : RuleProcess(target,
                    std::make_unique<FieldRule>(target, std::make_unique<WalkLearner>(confine))),
        q0_(q0),
        confine_(confine) {}

  [[nodiscard]] bool follows_shells() const override { return false; }

  [[nodiscard]] std::unique_ptr<Flow> flow() const override {
    if (!inputs().closes_flow()) return nullptr;
    return std::make_unique<WalkFlow>(q0_, confine_, inputs().activity());
  }

  [[nodiscard]] std::vector<MeanAtStep> exact_mean() const override {
    if (std::isfinite(confine_) || !inputs().is_standard_normal()) return {};
    return walk_mean(size(), q0_);
  }

 private:
  double q0_;
  double confine_;
};

std::unique_ptr<Process> build_walk(Keys& keys) {
  Setting setting;
  setting.size = static_cast<std::uint64_t>(keys.number("N"));
  setting.inputs = read_inputs(keys);
  const double q0 = keys.number("q0", 0);
  setting.start.limit.across(0, 0) = std::sqrt(q0);
  const auto confine = keys.optional_number("confine");
  return std::make_unique<WalkProcess>(make_target(setting), q0,
                                       confine.value_or(std::numeric_limits<double>::infinity()));
}

}  // namespace

void add_walk(Catalog& catalog) {
  catalog.add(KeySpec{.name = "confine",
                      .meaning = "the walk freezes once q exceeds this",
                      .bounds = kPositive,
                      .fallback_note = "none",
                      .roles = KeyRoles{.optional_on = "walk"}});
  catalog.add(TaskEntry{"walk",
                        "w += (q - 1) x/N: typical runs follow the flow, and the mean does not",
                        "walk", build_walk});
}

}  // namespace learnsweep
