// Opper's on-line learner on a committee, with the full covariance of all K·N weights.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "learnsweep/models/errors.hpp"
#include "models/posterior/belief.hpp"
#include "models/posterior/entries.hpp"
#include "models/posterior/field_problem.hpp"
#include "models/targets/network.hpp"

namespace learnsweep {
namespace {

struct Assumptions {
  double noise;
  double prior_variance;
  Fading fading;  ///< after each example
};

Moments posterior(Activation activation, const FieldProblem& problem) {
  if (activation == Activation::erf) return erf_posterior(problem);
  return activation == Activation::relu ? relu_posterior(problem) : linear_posterior(problem);
}

class CommitteeBayesState final : public State {
 public:
  CommitteeBayesState(const Network& committee, const Assumptions& assumptions, const World& world)
      : committee_(committee),
        noise_(assumptions.noise),
        fading_(assumptions.fading),
        world_(world),
        belief_(committee.start_weights(world), world.size(),
                assumptions.prior_variance / static_cast<double>(world.size())) {}

  void learn(const Example& example) override {
    if (example.squared_length == 0) {
      if (fading_.prior > 0) belief_.fade(fading_);
      return;
    }
    const auto with_label = [&](FieldProblem& problem) {
      problem.label = committee_.label(example);
      problem.noise = noise_;
      return posterior(committee_.activation().named().value_or(Activation::erf), problem);
    };
    belief_.absorb(example.x, with_label, fading_);
  }

  void observe(std::int64_t step, const Recorder& recorder,
               const Interruption& interruption) const override {
    const std::vector<Vector> weights = belief_.means();
    const Observation observation{world_, step, recorder, interruption};
    const RuleState state{.overlaps = committee_.measure(weights, world_),
                          .inputs = committee_.inputs_of(observation, weights)};
    committee_.report(state, recorder);
    committee_.observe(observation, weights, {});
    if (recorder.wants("kl_plugin")) {
      Average error = committee_.generalisation_error(state);
      error.value /= noise_ * noise_;
      record_average(recorder, "kl_plugin", error);
    }
    const std::span<double> matrix = recorder.slot("C");
    const std::size_t count = weights.size() * world_.size();
    const std::size_t extent = committee_.weight_extent();
    double trace = 0;
    for (std::size_t j = 0; j < count; ++j) {
      trace += belief_.covariance(j, j);
      for (std::size_t i = 0; i < count && !matrix.empty(); ++i)
        matrix[j * extent + i] = belief_.covariance(i, j);
    }
    committee_.restore_covariance(world_, matrix);
    recorder.set("c", trace);
  }

  void archive(Archive& archive) override { belief_.archive_with_both_triangles(archive); }

 private:
  const Network& committee_;
  double noise_;
  Fading fading_;
  const World& world_;
  Belief belief_;
};

/// Equal units get equal updates, and the posterior's mean can never tell them apart.
void refuse_twins(const Network& committee) {
  if (committee.activation().named() == Activation::linear) return;
  const OrderParameters order = committee.start().limit.order_parameters();
  for (std::size_t k = 0; k < order.q.rows(); ++k) {
    for (std::size_t l = 0; l < k; ++l) {
      if (!order.twins(k, l)) continue;
      if (order.q.trace() == 0) {
        throw Refusal("q0", "from q0 = 0, symmetry keeps all units of bayes equal for ever",
                      "Set q0 above 0, or give the matrices Q and R as the start.");
      }
      throw Refusal("start",
                    fmt::format("units {} and {} are equal, and symmetry keeps them so for ever",
                                l + 1, k + 1),
                    "Give them different overlaps.");
    }
  }
}

class CommitteeBayes final : public TargetProcess {
 public:
  explicit CommitteeBayes(Keys& keys)
      : TargetProcess(make_target(Setting::read(keys, 0, StudentForm::Kind::committee))),
        assumptions_{keys.number("model_noise", committee().noise()),
                     keys.number("prior_variance")} {
    const double drift = committee().setting().read_model_drift(keys);
    assumptions_.fading = Forgetting(drift, assumptions_.prior_variance, size()).after(1);
    if (!committee().activation().named()) {
      throw Refusal("activation", "bayes knows the posterior only for erf, relu and linear",
                    "Use one of those, or the learner network.");
    }
    if (std::cmp_greater(students(), kMaxFields)) {
      throw Refusal(
          "K", fmt::format("bayes integrates over all K fields, and cannot afford {}", students()),
          fmt::format("Set K to {} or less, or use the learner sgd.", kMaxFields));
    }
    if (assumptions_.noise == 0) {
      throw Refusal(committee().noise() == 0 ? "noise" : "model_noise",
                    "bayes on a committee needs a model with noise",
                    "Set noise above 0, or model_noise for the student alone.");
    }
    refuse_twins(committee());
  }

  [[nodiscard]] bool provides(std::string_view quantity) const override {
    // A student that is too small, or sees features, has a least eg that is not known in closed
    // form.
    if (quantity == "kl_plugin")
      return (linear() || students() >= teachers()) && inputs().features() == nullptr;
    // Spare units make the Fisher matrix singular.
    if (quantity == "theory_kl_plugin")
      return inputs().family() == InputLaw::Family::normal &&
             (linear() || students() == teachers());
    return quantity == "c" || quantity == "C" || target().provides(quantity);
  }

  [[nodiscard]] Cost cost(Engine engine, std::int64_t steps,
                          std::span<const Quantity> quantities) const override {
    Cost cost = TargetProcess::cost(engine, steps, quantities);
    cost.step_seconds += quadrature_seconds(steps);
    cost.step_vector_adds *= 0.5 + static_cast<double>(students());  // two moves for each unit
    return cost;
  }

  [[nodiscard]] std::unique_ptr<State> start(const World& world) const override {
    return std::make_unique<CommitteeBayesState>(committee(), assumptions_, world);
  }

  [[nodiscard]] bool is_equivariant() const override { return true; }
  [[nodiscard]] std::string why_irreducible() const override { return "it keeps a matrix"; }
  [[nodiscard]] std::string why_no_flow() const override {
    return "this learner keeps a matrix, and has at most an asymptote for large t";
  }

  [[nodiscard]] std::string theory_caveat() const override {
    return teacher_drift().rate > 0 ? kDriftEndsAsymptotes : TargetProcess::theory_caveat();
  }

  /// Tr(BA⁻¹)/2t. Here B = A·(noise/model_noise)², and a linear output sees only Σ w_k.
  void predict_at(std::int64_t step, const Recorder& recorder) const override {
    if (step == 0 || teacher_drift().rate > 0) return;
    const auto parameters = static_cast<double>(size() * (linear() ? 1 : students()));
    const double ratio = committee().noise() / assumptions_.noise;
    recorder.set("theory_kl_plugin", ratio * ratio * parameters / (2 * static_cast<double>(step)));
  }

 private:
  [[nodiscard]] bool counts_every_example() const override { return true; }
  [[nodiscard]] const Network& committee() const { return static_cast<const Network&>(target()); }
  [[nodiscard]] bool linear() const {
    return committee().activation().named() == Activation::linear;
  }

  /// The mean over a trajectory, fitted to timed runs. Steps are expensive while the belief is
  /// wide: for `erf` against the likelihood, and for `relu` against a field's distance from the
  /// kink.
  [[nodiscard]] double quadrature_seconds(std::int64_t steps) const {
    if (linear()) return 2e-7;
    const bool relu = committee().activation().named() == Activation::relu;
    const auto late = relu ? std::array{9e-7, 2.6e-6, 5e-6} : std::array{6e-7, 2.3e-6, 8e-5};
    auto early = relu ? std::array{6e-7, 2.3e-5, 1.5e-3} : std::array{2.3e-6, 1e-4, 0.1};
    const double noise = assumptions_.noise;
    const double spread = std::sqrt(assumptions_.prior_variance);
    // Under a narrow prior a grid serves from the start, and at K = 3 that is far cheaper.
    if (!relu) early[2] /= 1 + std::pow(3.4 * noise / spread, 3);
    const double narrowing = spread * std::log1p(spread / noise);
    const double early_alpha = relu ? 2.8 * narrowing + 60 * noise * noise : 12 * narrowing;
    const double early_steps = early_alpha * static_cast<double>(size());
    const double share = 1 / (1 + static_cast<double>(steps + 1) / early_steps);
    return late[students() - 1] + share * early[students() - 1];
  }

  Assumptions assumptions_;
};

}  // namespace

void add_committee_bayes(Catalog& catalog) {
  catalog.add(LearnerEntry{"bayes",
                           "Opper's Gaussian posterior over all weights of K <= 3 units",
                           {"committee"},
                           [](Keys& keys) { return std::make_unique<CommitteeBayes>(keys); },
                           LearnerEntry::Method::bayesian});
}

}  // namespace learnsweep
