// P(y|h) = flip + (1 − 2 flip) σ(y h / noise), with σ(m) = 1/(1 + exp(−m)).
//
// Its Gaussian average has no closed form. Two fixed rules, vectorised over their nodes, take the
// place of the adaptive quadrature.
#include <algorithm>
#include <array>
#include <cmath>
#include <memory>
#include <numbers>

#include "learnsweep/models/catalog.hpp"
#include "learnsweep/numerics/simd.hpp"
#include "learnsweep/numerics/special.hpp"
#include "models/likelihoods/noisy_sign.hpp"
#include "numerics/four_sums.hpp"

namespace learnsweep {
namespace {

/// σ(m) and σ(−m), neither by a subtraction.
struct Sigmoids {
  Pack up;
  Pack down;

  explicit Sigmoids(const Pack& margin) {
    const Pack small = xsimd::exp(-abs(margin));
    const Pack large = 1.0 / (1.0 + small);
    up = select(margin > Pack(0.0), large, small * large);
    down = select(margin > Pack(0.0), small * large, large);
  }
};

/// Nodes in separate arrays. Their number must be a multiple of 8.
struct PackedRule {
  Vector x;
  Vector weight;

  explicit PackedRule(std::span<const Node> nodes) {
    for (const Node& node : nodes) {
      x.push_back(node.x);
      weight.push_back(node.weight);
    }
  }
};

/// ⟨σ(m + s u)⟩ and its two derivatives by m.
struct LogisticAverage {
  double value;
  double first;
  double second;
};

/// For s ≤ 1, where σ's poles at ±iπ are far enough for Gauss–Hermite rules.
LogisticAverage narrow_average(double margin, double deviation) {
  static const std::array rules{PackedRule(hermite_nodes(8)), PackedRule(hermite_nodes(16)),
                                PackedRule(hermite_nodes(32))};
  const PackedRule& rule = rules[deviation < 0.25 ? 0 : deviation < 0.6 ? 1 : 2];
  FourSums value;
  FourSums first;
  FourSums second;
  for (std::size_t i = 0; i < rule.x.size(); i += kPackSize) {
    const auto [up, down] = Sigmoids(margin + deviation * load(&rule.x[i]));
    const Pack term = load(&rule.weight[i]) * up;
    value.add(i, term);
    first.add(i, term * down);
    second.add(i, term * down * (down - up));
  }
  return {value.total(), first.total(), second.total()};
}

/// For s > 1. σ is a step, whose average is Φ(m/s), plus the odd remainder ∓σ(−|z|).
LogisticAverage wide_average(double margin, double deviation) {
  static const PackedRule rule([] {
    constexpr std::array kEdges{0.0, 2.0, 4.5, 8.0, 12.0, 18.0, 26.0, 38.0, 56.0};
    std::vector<Node> nodes;
    for (std::size_t i = 1; i < kEdges.size(); ++i) add_panel(nodes, kEdges[i - 1], kEdges[i]);
    for (Node& node : nodes) node.weight /= 1 + std::exp(node.x);
    return nodes;
  }());
  const double inverse = 1 / deviation;
  FourSums value;
  FourSums first;
  FourSums second;
  for (const double side : {-1.0, 1.0}) {
    for (std::size_t i = 0; i < rule.x.size(); i += kPackSize) {
      const Pack u = (side * load(&rule.x[i]) - margin) * inverse;
      const Pack term = -side * load(&rule.weight[i]) * xsimd::exp(-0.5 * u * u);
      value.add(i, term);
      first.add(i, term * u);
      second.add(i, term * (u * u - 1.0));
    }
  }
  const double u = -margin * inverse;
  const double step = std::exp(-u * u / 2);
  const double density = inverse * std::numbers::inv_sqrtpi / std::numbers::sqrt2;
  return {portable_normal_cdf(-u) + density * value.total(),
          density * (step + inverse * first.total()),
          density * inverse * (step * u + inverse * second.total())};
}

class Logistic final : public NoisySign {
 public:
  Logistic(double noise, double flip) : NoisySign(formula::Op::sigmoid, noise, flip) {}

  [[nodiscard]] double log_density(double label, double field) const override {
    const double margin = field == 0 ? 0 : label * field / noise_;
    if (flip_ > 0) return std::log(flip_ + (1 - 2 * flip_) / (1 + std::exp(-margin)));
    return std::min(margin, 0.0) - std::log1p(std::exp(-std::abs(margin)));
  }

  [[nodiscard]] Evidence at(double label, double field) const override {
    const double margin = label * field / noise_;
    const double small = std::exp(-std::abs(margin));
    const double large = 1 / (1 + small);
    return finished(label, {std::min(margin, 0.0) - std::log1p(small),
                            margin > 0 ? small * large : large, -small * large * large});
  }

  [[nodiscard]] Evidence averaged(double label, double field, double variance) const override {
    if (noise_ == 0) return Likelihood::averaged(label, field, variance);
    if (variance == 0) return at(label, field);
    const double margin = label * field / noise_;
    const double deviation = std::sqrt(variance) / noise_;
    // σ(m) = exp(m) σ(−m) turns the far tail into ⟨σ(m + su)⟩ = exp(m + s²/2) ⟨σ(−m − s² + su)⟩.
    const double tilt = margin + deviation * deviation / 2;
    const double near = tilt < 0 ? margin - 2 * tilt : margin;
    if (near < -30 * deviation) return Likelihood::averaged(label, field, variance);

    const LogisticAverage average =
        deviation > 1 ? wide_average(near, deviation) : narrow_average(near, deviation);
    const double g1 = average.first / average.value;
    return finished(label, {std::log(average.value) + std::min(tilt, 0.0), tilt < 0 ? 1 - g1 : g1,
                            average.second / average.value - g1 * g1});
  }

  void slopes(const SlopeArrays& arrays) const override {
    for (std::size_t i = 0; i < arrays.count; i += kPackSize) {
      const Pack unit = load(arrays.label + i) / noise_;
      const auto [up, down] = Sigmoids(unit * load(arrays.field + i));
      const Pack clean = (1 - 2 * flip_) * up;
      const Pack g1 = flip_ > 0 ? down * clean / (flip_ + clean) : down;
      store(arrays.g1 + i, unit * g1);
      store(arrays.g2 + i, unit * unit * g1 * (down - g1 - up));
    }
    for (std::size_t i = 0; i < arrays.count; ++i) {
      if (arrays.variance[i] == 0) continue;
      const Evidence evidence = averaged(arrays.label[i], arrays.field[i], arrays.variance[i]);
      arrays.g1[i] = evidence.g1;
      arrays.g2[i] = evidence.g2;
    }
  }

  [[nodiscard]] double label(double field, const LabelNoise& noise) const override {
    const double margin = field == 0 ? 0 : field / noise_;
    const double label = noise.uniform * (1 + std::exp(-margin)) < 1 ? 1 : -1;
    return flip_ > 0 && noise.flip < flip_ ? -label : label;
  }

  void labels(const LaneExample& example, Lanes& labels) const override {
    for (std::size_t i = 0; i < example.lanes; i += kPackSize) {
      const Pack field = load(&example.along[0][i]);
      const Pack margin = select(field == Pack(0.0), field, field / noise_);
      const Pack odds = 1.0 + xsimd::exp(-margin);
      Pack label = select(load(&example.uniform[i]) * odds < Pack(1.0), Pack(1.0), Pack(-1.0));
      if (flip_ > 0) label = select(load(&example.flip[i]) < Pack(flip_), -label, label);
      store(&labels[i], label);
    }
  }

  [[nodiscard]] NoiseNeeds noise_needs() const override {
    return {.uniform = true, .flip = flip_ > 0};
  }
  [[nodiscard]] double slope_nanoseconds() const override { return 100; }

 private:
  /// Adds the flips to the evidence of σ alone, and turns derivatives by m into those by h.
  [[nodiscard]] Evidence finished(double label, Evidence evidence) const {
    if (flip_ > 0) {
      const double clean = (1 - 2 * flip_) * std::exp(evidence.log);
      const double share = clean / (flip_ + clean);
      const double g1 = share * evidence.g1;
      evidence = {std::log(flip_ + clean), g1, share * evidence.g2 + g1 * (evidence.g1 - g1)};
    }
    return {evidence.log, evidence.g1 * label / noise_, evidence.g2 / (noise_ * noise_)};
  }
};

}  // namespace

std::unique_ptr<Likelihood> make_logistic(double noise, double flip) {
  return std::make_unique<Logistic>(noise, flip);
}

bool is_logistic(const Likelihood& likelihood) {
  return dynamic_cast<const Logistic*>(&likelihood) != nullptr;
}

void add_logistic(Catalog& catalog) {
  catalog.add(LikelihoodEntry{
      .name = "logistic",
      .summary =
          "y = 1 with probability 1/(1 + exp(-b/noise)), then inverted with probability flip",
      .build = make_logistic});
}

}  // namespace learnsweep
