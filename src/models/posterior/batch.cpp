// The off-line learners that Opper's is measured against. They keep every example, and at each
// recording time compute the maximum-likelihood estimate, the mode of the posterior (1), or that
// posterior's mean and covariance.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <memory>

#include "learnsweep/models/catalog.hpp"
#include "models/posterior/entries.hpp"
#include "models/posterior/likelihood_process.hpp"
#include "models/posterior/offline.hpp"

namespace learnsweep {
namespace {

enum class Estimator : std::uint8_t { likeliest, mode, moments };

std::size_t batch_size(std::size_t size) {
  const std::size_t preferred = Belief::batch_size(size);
  return preferred > 1 ? preferred : 128;
}

class BatchProcess final : public LikelihoodProcess {
 public:
  BatchProcess(Keys& keys, Estimator estimator)
      : LikelihoodProcess(keys, traits_of(estimator)),
        estimator_(estimator),
        gaussian_(model().is_gaussian()) {}

  /// A label for each example, and its input or else its number.
  [[nodiscard]] double state_size(Engine /*engine*/, std::int64_t steps) const override {
    return 1 + kept(steps) * static_cast<double>(inputs().reuse() != nullptr ? 2 : size() + 1);
  }

  [[nodiscard]] Cost cost(Engine engine, std::int64_t steps,
                          std::span<const Quantity> quantities) const override {
    const auto n = static_cast<double>(size());
    const bool moments = estimator_ == Estimator::moments;
    Cost cost = LikelihoodProcess::cost(engine, steps, quantities);
    cost.step_seconds = 2e-8 + 2e-9 * n;
    cost.step_vector_adds = 0;
    // Evenly spaced recordings have half of the examples on average, and pass over them repeatedly.
    const double examples = kept(steps / 2);
    const double passes = gaussian_ ? 2 : 8;
    cost.observation_seconds +=
        passes * examples * (3e-9 * n + evidence_seconds(model(), moments && !gaussian_));
    cost.observation_matrix_adds = passes * n * n * ((moments ? 1 : 0.5) * examples + n / 4);
    const double columns = 5 * static_cast<double>(batch_size(size())) + (moments ? 2.5 : 1) * n;
    cost.memory_bytes += Matrix::bytes(n, columns) + 4 * kept(steps) * sizeof(double);
    // The search for dependent features.
    if (estimator_ == Estimator::likeliest &&
        (inputs().is_from_file() || inputs().features() != nullptr))
      cost.measuring_bytes += 4 * Matrix::bytes(n, n);
    return cost;
  }

  [[nodiscard]] std::unique_ptr<State> start(const World& world) const override;

  void estimate(const OfflineProblem& problem, const Observation& observation) const {
    try {
      if (estimator_ != Estimator::moments) return report(observation, posterior_mode(problem));
      const Belief belief = gaussian_ ? gaussian_posterior(problem) : propagated_posterior(problem);
      report(observation, belief.mean(), belief.covariance());
    } catch (const NoEstimate& none) {
      observation.recorder.withhold("eg", none.reason);
      target().observe(observation, {}, {});
    }
  }

 private:
  [[nodiscard]] bool counts_every_example() const override { return false; }

  static Traits traits_of(Estimator estimator) {
    const bool moments = estimator == Estimator::moments;
    return {.shape = moments ? CovarianceShape::full : CovarianceShape::none,
            .smoothness = moments ? Setting::Smoothness::any : Setting::Smoothness::required,
            .why_irreducible = "it keeps every example",
            .has_prior = estimator != Estimator::likeliest,
            .curve = moments ? PosteriorCurve::Kind::offline : PosteriorCurve::Kind::unknown};
  }

  /// How many examples it holds after so many steps, at most.
  [[nodiscard]] double kept(std::int64_t steps) const {
    const Reuse* reuse = inputs().reuse();
    return std::min(static_cast<double>(steps),
                    reuse != nullptr ? static_cast<double>(reuse->training) : HUGE_VAL);
  }

  Estimator estimator_;
  bool gaussian_;
};

class BatchState final : public State {
 public:
  BatchState(const BatchProcess& process, const World& world)
      : process_(process),
        world_(world),
        prior_mean_(process.target().start_weights(world).front()),
        examples_(world.size(), batch_size(world.size())) {
    if (process.inputs().reuse() != nullptr)
      examples_.refer_to(std::make_shared<StoredExamples>(world, process.inputs(), NoiseNeeds{}));
  }

  void learn(const Example& example) override {
    if (example.squared_length > 0 && !example.is_repeat)
      examples_.add(example, process_.target().label(example));
  }

  void observe(std::int64_t step, const Recorder& recorder,
               const Interruption& interruption) const override {
    process_.estimate(
        {examples_, process_.model(), prior_mean_, process_.prior_precision(), interruption},
        {world_, step, recorder, interruption});
  }

  void archive(Archive& archive) override { examples_.archive(archive); }

 private:
  const BatchProcess& process_;
  const World& world_;
  Vector prior_mean_;
  ExampleStore examples_;
};

std::unique_ptr<State> BatchProcess::start(const World& world) const {
  return std::make_unique<BatchState>(*this, world);
}

}  // namespace

void add_batch_learners(Catalog& catalog) {
  const auto add = [&](const char* name, const char* summary, Estimator estimator) {
    catalog.add(LearnerEntry{
        name,
        summary,
        {"classification", "regression"},
        [estimator](Keys& keys) { return std::make_unique<BatchProcess>(keys, estimator); },
        LearnerEntry::Method::offline});
  };
  add("batch-ml", "off-line: the maximum-likelihood estimate", Estimator::likeliest);
  add("batch-map", "off-line: the posterior's mode", Estimator::mode);
  add("batch-bayes", "off-line: the posterior's mean and covariance", Estimator::moments);
}

}  // namespace learnsweep
