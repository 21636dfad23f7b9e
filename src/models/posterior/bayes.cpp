// Opper's on-line learner, equations (4) and (5), with the full covariance. With v = xᵀCx and g1,
// g2 the derivatives by h of ln⟨P(y|h + √v u)⟩:
//
//   w += g1 Cx        C += g2 (Cx)(Cx)ᵀ
//
// `bayes-plugin` is his first simplification. It takes g1 and g2 ≤ 0 from P(y|h) itself:
//
//   C⁻¹ −= g2 x xᵀ    w += g1 Cx, with the new C
#include <algorithm>
#include <memory>

#include "learnsweep/models/catalog.hpp"
#include "models/posterior/bayes_lanes.hpp"
#include "models/posterior/belief.hpp"
#include "models/posterior/entries.hpp"
#include "models/posterior/example_store.hpp"
#include "models/posterior/likelihood_process.hpp"

namespace learnsweep {
namespace {

Gain averaged_gain(const Likelihood& model, double label, double field, double variance) {
  const Evidence evidence = model.averaged(label, field, variance);
  return {evidence.g1, evidence.g2};
}

Gain plugin_gain(const Likelihood& model, double label, double field, double variance) {
  const Evidence evidence = model.at(label, field);
  const double g2 = std::min(evidence.g2, 0.0);
  const double shrinkage = 1 / (1 - g2 * variance);
  return {evidence.g1 * shrinkage, g2 * shrinkage};
}

class BayesState final : public State {
 public:
  BayesState(const LikelihoodProcess& process, const World& world, GainRule rule)
      : process_(process),
        world_(world),
        rule_(rule),
        batch_size_(Belief::batch_size(world.size())),
        check_interval_(positivity_interval(world.size())),
        next_check_(check_interval_),
        belief_(process.target().start_weights(world), world.size(), 1 / process.prior_precision()),
        waiting_(world.size(), batch_size_) {}

  void learn(const Example& example) override {
    const double label = process_.target().label(example);
    if (batch_size_ == 1) {
      absorb(belief_, {{example.x.data(), world_.size(), 1}, {&label, 1}, 0});
    } else {
      waiting_.add(example, label);
      if (waiting_.count() < batch_size_) return;
      absorb(belief_, waiting_.batch(0));
      waiting_.clear();
    }
    next_check_ -= batch_size_;
    if (next_check_ == 0) {
      next_check_ = check_interval_;
      belief_.check_positive();
    }
  }

  void observe(std::int64_t step, const Recorder& recorder,
               const Interruption& interruption) const override {
    const auto report = [&](const Belief& belief) {
      process_.report({world_, step, recorder, interruption}, belief.mean(), belief.covariance());
    };
    if (waiting_.count() == 0) {
      report(belief_);
      return;
    }
    // A short batch rounds differently, so a copy takes it.
    Belief ahead = belief_;
    absorb(ahead, waiting_.batch(0));
    report(ahead);
  }

  void archive(Archive& archive) override {
    belief_.archive(archive);
    waiting_.archive(archive);
    archive(next_check_);
  }

 private:
  void absorb(Belief& belief, const ExampleStore::Batch& batch) const {
    const auto rule = [this, &batch](std::size_t index, double field, double variance) {
      return rule_(process_.model(), batch.labels[index], field, variance);
    };
    belief.absorb(batch.inputs, rule, process_.forgetting());
  }

  const LikelihoodProcess& process_;
  const World& world_;
  GainRule rule_;
  std::size_t batch_size_;
  std::size_t check_interval_;
  std::size_t next_check_;
  Belief belief_;
  ExampleStore waiting_;
};

class BayesProcess final : public LikelihoodProcess {
 public:
  BayesProcess(Keys& keys, GainRule rule, Setting::Smoothness smoothness)
      : LikelihoodProcess(keys, {.shape = CovarianceShape::full,
                                 .smoothness = smoothness,
                                 .why_irreducible = "it keeps a matrix",
                                 .can_forget = true,
                                 .curve = rule == averaged_gain ? PosteriorCurve::Kind::online
                                                                : PosteriorCurve::Kind::unknown}),
        rule_(rule == averaged_gain && model().is_lanewise() ? sloped_gain : rule) {}

  /// With the examples and labels that wait for their batch.
  [[nodiscard]] double state_size(Engine engine, std::int64_t steps) const override {
    return LikelihoodProcess::state_size(engine, steps) +
           static_cast<double>(Belief::batch_size(size()) * (size() + 1));
  }

  [[nodiscard]] Cost cost(Engine engine, std::int64_t steps,
                          std::span<const Quantity> quantities) const override {
    const auto n = static_cast<double>(size());
    const auto batch = static_cast<double>(Belief::batch_size(size()));
    Cost cost = LikelihoodProcess::cost(engine, steps, quantities);
    if (rule_ == sloped_gain && has_lane_vectors()) cost.step_seconds = 1e-8;
    if (rule_ == plugin_gain) cost.step_seconds = evidence_seconds(model(), false);
    cost.step_vector_adds = batch > 1 ? batch * n : 2 * n * n;
    cost.step_matrix_adds = batch > 1 ? n * n : 0;
    cost.observation_matrix_adds = batch / 2 * cost.step_matrix_adds;
    cost.memory_bytes += 4 * Matrix::bytes(n, batch);
    return cost;
  }

  [[nodiscard]] std::unique_ptr<State> start(const World& world) const override {
    return std::make_unique<BayesState>(*this, world, rule_);
  }

  [[nodiscard]] bool has_lane_vectors() const override {
    return size() <= kLargestInLanes && teachers() == 1;
  }
  [[nodiscard]] std::shared_ptr<LaneVectors> lane_vectors() const override {
    return bayes_in_lanes(*this, rule_);
  }

 private:
  GainRule rule_;
};

}  // namespace

void add_bayes(Catalog& catalog) {
  catalog.add(LearnerEntry{"bayes",
                           "Opper's Gaussian posterior with a full covariance",
                           {"classification", "regression"},
                           [](Keys& keys) {
                             return std::make_unique<BayesProcess>(keys, averaged_gain,
                                                                   Setting::Smoothness::any);
                           },
                           LearnerEntry::Method::bayesian});
  catalog.add(LearnerEntry{"bayes-plugin",
                           "bayes with the likelihood at the mean in place of its average",
                           {"classification", "regression"},
                           [](Keys& keys) {
                             return std::make_unique<BayesProcess>(keys, plugin_gain,
                                                                   Setting::Smoothness::required);
                           },
                           LearnerEntry::Method::bayesian});
}

}  // namespace learnsweep
