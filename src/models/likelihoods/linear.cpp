// The task `linear`: y = b + noise·z. Z is normal in y − h, with variance v + noise².
#include <cmath>

#include "learnsweep/models/likelihood.hpp"
#include "learnsweep/numerics/special.hpp"
#include "models/likelihoods/entries.hpp"

namespace learnsweep {
namespace {

class Linear final : public Likelihood {
 public:
  explicit Linear(double noise) : noise_(noise) {}

  [[nodiscard]] bool classifies() const override { return false; }
  [[nodiscard]] bool is_gaussian() const override { return true; }
  [[nodiscard]] double width() const override { return noise_; }
  [[nodiscard]] double slope_nanoseconds() const override { return 0.5; }
  [[nodiscard]] bool is_lanewise() const override { return true; }

  [[nodiscard]] double log_density(double label, double field) const override {
    return at(label, field).log;
  }

  [[nodiscard]] Evidence at(double label, double field) const override {
    return averaged(label, field, 0);
  }

  [[nodiscard]] Evidence averaged(double label, double field, double variance) const override {
    const double precision = 1 / total(variance);
    const double miss = label - field;
    return {0.5 * (std::log(precision) - precision * miss * miss) - kLogSqrtTwoPi, precision * miss,
            -precision};
  }

  void slopes(const SlopeArrays& arrays) const override {
    for (std::size_t i = 0; i < arrays.count; ++i) {
      const double precision = 1 / total(arrays.variance[i]);
      arrays.g1[i] = precision * (arrays.label[i] - arrays.field[i]);
      arrays.g2[i] = -precision;
    }
  }

  [[nodiscard]] NoiseNeeds noise_needs() const override { return {.normal = noise_ > 0}; }

  [[nodiscard]] double label(double field, const LabelNoise& noise) const override {
    return field + noise_ * noise.normal;
  }

  void labels(const LaneExample& example, Lanes& labels) const override {
    const Lanes& fields = example.along[0];
    for (std::size_t i = 0; i < padded(example.lanes); ++i) {
      labels[i] = label(fields[i], {.normal = example.normal[i]});
    }
  }

  [[nodiscard]] std::vector<Node> outcomes(double field, double variance) const override {
    const std::span<const Node> standard = hermite_nodes(8);
    std::vector<Node> nodes(standard.begin(), standard.end());
    for (Node& node : nodes) node.x = field + std::sqrt(total(variance)) * node.x;
    return nodes;
  }

 private:
  /// Never quite 0, so that a student who has met a noise-free teacher keeps finite slopes.
  [[nodiscard]] double total(double variance) const { return variance + noise_ * noise_ + 1e-200; }

  double noise_;
};

}  // namespace

void add_linear(Catalog& catalog) {
  catalog.add(LikelihoodEntry{
      .name = "linear",
      .summary = "y = b + noise z",
      .classifies = false,
      .build = [](double noise, double /*flip*/) { return std::make_unique<Linear>(noise); }});
}

}  // namespace learnsweep
