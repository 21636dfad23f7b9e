// The task `perceptron`: y = sign(b + noise·z), inverted with probability `flip`. With
// t = y h/√(v + noise²), Z = flip + (1 − 2 flip) Φ(t).
#include <cmath>

#include "learnsweep/numerics/vector_math.hpp"
#include "models/likelihoods/entries.hpp"
#include "models/likelihoods/noisy_sign.hpp"

namespace learnsweep {
namespace {

/// Stands in for a total variance of 0, where Z is a step.
constexpr double kVarianceFloor = 1e-200;

class Probit final : public NoisySign {
 public:
  Probit(double noise, double flip) : NoisySign(formula::Op::normal_cdf, noise, flip) {}

  [[nodiscard]] double slope_nanoseconds() const override { return 6; }
  [[nodiscard]] bool is_lanewise() const override { return true; }

  [[nodiscard]] double log_density(double label, double field) const override {
    return log_evidence(label * field / std::sqrt(noise_ * noise_ + kVarianceFloor));
  }

  [[nodiscard]] Evidence at(double label, double field) const override {
    return averaged(label, field, 0);
  }

  [[nodiscard]] Evidence averaged(double label, double field, double variance) const override {
    const Pack precision = inverse_spread(Pack(variance));
    const Pack margin = Pack(label * field) * precision;
    const Slopes slopes = slopes_at(Pack(label), margin, precision);
    return {log_evidence(margin.get(0)), slopes.g1.get(0), slopes.g2.get(0)};
  }

  void slopes(const SlopeArrays& arrays) const override {
    // Two passes, so that the root and the division of the first overlap with each other.
    for (std::size_t i = 0; i < arrays.count; i += kPackSize) {
      store(arrays.g2 + i, inverse_spread(load(arrays.variance + i)));
    }
    for (std::size_t i = 0; i < arrays.count; i += kPackSize) {
      const Pack label = load(arrays.label + i);
      const Pack precision = load(arrays.g2 + i);
      const Slopes slopes = slopes_at(label, label * load(arrays.field + i) * precision, precision);
      store(arrays.g1 + i, slopes.g1);
      store(arrays.g2 + i, slopes.g2);
    }
  }

  [[nodiscard]] NoiseNeeds noise_needs() const override {
    return {.normal = noise_ > 0, .flip = flip_ > 0};
  }

  [[nodiscard]] double label(double field, const LabelNoise& noise) const override {
    return labels_of(Pack(field), Pack(noise.normal), Pack(noise.flip)).get(0);
  }

  void labels(const LaneExample& example, Lanes& labels) const override {
    const std::size_t lanes = example.lanes;
    const Lanes& fields = example.along[0];
    if (noise_ == 0 && flip_ == 0) {
      for_each_pack(lanes, [&](std::size_t i) { store(&labels[i], sign(load(&fields[i]))); });
      return;
    }
    for (std::size_t i = 0; i < lanes; i += kPackSize) {
      store(&labels[i],
            labels_of(load(&fields[i]), load(&example.normal[i]), load(&example.flip[i])));
    }
  }

 private:
  struct Slopes {
    Pack g1;
    Pack g2;
  };

  [[nodiscard]] Pack labels_of(const Pack& field, const Pack& normal, const Pack& uniform) const {
    const Pack clean = sign(fma(Pack(noise_), normal, field));
    return select(uniform < Pack(flip_), -clean, clean);
  }

  [[nodiscard]] double log_evidence(double margin) const {
    if (flip_ == 0) return log_normal_cdf(margin);
    return std::log(flip_ + (1 - 2 * flip_) * normal_cdf(margin));
  }

  [[nodiscard]] Pack inverse_spread(const Pack& variance) const {
    return Pack(1.0) / sqrt(variance + (noise_ * noise_ + kVarianceFloor));
  }

  /// With ρ = ∂ ln Z/∂t, g1 = y ρ/s and g2 = −ρ(ρ + t)/s². For t < 0, ρ + t is a small difference
  /// of large numbers; written with the Mills excess it has no subtraction.
  [[gnu::always_inline]] [[nodiscard]] Slopes slopes_at(const Pack& label, const Pack& margin,
                                                        const Pack& precision) const {
    const Pack a = min(abs(margin), Pack(kMillsLimit));
    const auto [excess, lower] = mills_excess(a);
    const Pack upper = fma(a, lower, excess);  // Φ(−a) = φ(a)·lower/upper
    const Pack density = (1 - 2 * flip_) * normal_density(a);
    const auto wrong = margin < Pack(0.0);
    const Pack evidence = select(wrong, fma(density, lower, flip_ * upper),
                                 xsimd::fnma(density, lower, (1 - flip_) * upper));
    const Pack inverse = Pack(1.0) / evidence;
    const Pack ratio = density * upper * inverse;
    const Pack shifted =
        select(wrong, xsimd::fnma(a, flip_ * upper, density * excess) * inverse, ratio + a);
    const Pack g1 = label * precision * ratio;
    // Past the limit g1 goes on growing with the mistake, and g2 is constant.
    return {g1 * max(margin * (-1 / kMillsLimit), Pack(1.0)), -g1 * (label * precision) * shifted};
  }
};

}  // namespace

void add_probit(Catalog& catalog) {
  catalog.add(LikelihoodEntry{
      .name = "perceptron",
      .summary = "y = sign(b + noise z), then inverted with probability flip",
      .build = [](double noise, double flip) { return std::make_unique<Probit>(noise, flip); },
      .has_noise_free_limit = true});
}

}  // namespace learnsweep
