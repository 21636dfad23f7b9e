// An example that came when the field's variance was v′ has added p x xᵀ to C⁻¹, with
// p = a/(1 − v′a) and a = −g2. Marchenko and Pastur's equation for that sum is
//
//     Λ = ∫ dα′ E′[k]        k = p/(1 + p v) = a/(1 − v′a + v a)
//
// where v = v(Λ) is the present variance. An example may have p < 0, but then a < 0 and the last
// denominator exceeds 1. With s = ln Λ for time, the equation is linear in the density of examples
// ρ = dα/ds, and its derivative by s is one of Volterra's second kind:
//
//     Λ = ρ E[a] + Λ (−dv/dΛ) ∫ ds′ ρ′ E′[k²]
//
// The grid in s is even. Both integrals fade out towards its start, and so need Gregory's
// correction of the trapezoidal rule only at their end.
#include "models/bounds/opper_curve.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace learnsweep {
namespace {

constexpr std::size_t kStencil = 8;
/// Until the largest Λλ reaches this, Λ grows in proportion to α.
constexpr double kLinearPrecision = 1e-8;

/// The weights of an integral's last values, from the end backwards.
constexpr std::array<double, kStencil> gregory_weights() {
  constexpr std::array<double, kStencil> kOfDifferences{
      1.0 / 2,   1.0 / 12,      1.0 / 24,      19.0 / 720,
      3.0 / 160, 863.0 / 60480, 275.0 / 24192, 33953.0 / 3628800};
  std::array<double, kStencil> weights{};
  weights.fill(1);
  for (std::size_t order = 0; order < kStencil; ++order) {
    double term = kOfDifferences[order];
    for (std::size_t back = 0; back <= order; ++back) {
      weights[back] -= term;
      term *= -static_cast<double>(order - back) / static_cast<double>(back + 1);
    }
  }
  return weights;
}

class MemoryEquation {
 public:
  MemoryEquation(const LabelLaw& law, std::span<const ComponentGroup> spectrum, double step,
                 const Interruption& interruption)
      : law_(law),
        spectrum_(spectrum),
        step_(step),
        first_precision_(kLinearPrecision /
                         std::ranges::max(spectrum, {}, &ComponentGroup::variance).variance),
        interruption_(interruption) {}

  /// Λ; empty if the curve ends before.
  std::optional<double> precision_at(double alpha) {
    if (alpha == 0) return 0;
    // The stencil of the interpolation lies on both sides.
    while (knots_.size() < kStencil || knots_[knots_.size() - kStencil / 2].alpha <= alpha) {
      if (!advance()) return is_idle_ ? std::optional(0.0) : std::nullopt;
    }
    const auto after = static_cast<std::size_t>(
        std::ranges::upper_bound(knots_, alpha, {}, &Knot::alpha) - knots_.begin());
    if (after < kStencil / 2) return first_precision_ * alpha / knots_[0].alpha;
    const std::size_t first = after - kStencil / 2;
    double low = static_cast<double>(after - first) - 1;
    double high = low + 1;
    while (high - low > 1e-13) {
      const double middle = (low + high) / 2;
      (log_alpha_over(alpha, first, middle) < 0 ? low : high) = middle;
    }
    return precision_of(static_cast<double>(first) + low);
  }

  [[nodiscard]] const std::string& why_ended() const { return why_ended_; }

 private:
  struct Knot {
    std::vector<Curvatures::Value> examples;
    double density;  ///< ρ
    double alpha;
  };

  [[nodiscard]] double precision_of(double knot) const {
    return first_precision_ * std::exp(step_ * knot);
  }

  /// Lagrange's polynomial for ln(α/`unit`), so many knots after the `first` of its stencil.
  [[nodiscard]] double log_alpha_over(double unit, std::size_t first, double place) const {
    double sum = 0;
    for (std::size_t i = 0; i < kStencil; ++i) {
      double term = std::log(knots_[first + i].alpha / unit);
      for (std::size_t j = 0; j < kStencil; ++j) {
        const auto other = static_cast<double>(j);
        if (j != i) term *= (place - other) / (static_cast<double>(i) - other);
      }
      sum += term;
    }
    return sum;
  }

  /// E′[k²] at the present v.
  static double memory_of(std::span<const Curvatures::Value> examples, double v) {
    double sum = 0;
    for (const auto& [weight, a, kept] : examples) {
      const double k = a / (kept + v * a);
      sum += weight * k * k;
    }
    return sum;
  }

  /// Of knot `i`, in an integral that ends at the next new one.
  [[nodiscard]] double weight_of(std::size_t i) const {
    static constexpr std::array kWeights = gregory_weights();
    // The first stands for a geometric series of earlier ones too.
    if (i == 0) return -step_ / std::expm1(-step_);
    return step_ * (knots_.size() - i < kStencil ? kWeights.at(knots_.size() - i) : 1);
  }

  bool end(const char* reason) {
    why_ended_ = reason;
    return false;
  }

  bool advance() {
    if (is_idle_ || !why_ended_.empty()) return false;
    const double precision = precision_of(static_cast<double>(knots_.size()));
    const CalibratedBelief belief(spectrum_, precision);
    std::optional<Curvatures> now = Curvatures::at(law_, belief.q, belief.v, interruption_);
    if (!now) return end("the averages over this likelihood are not accurate enough");
    const double own_memory = memory_of(now->values, belief.v);
    // Labels that are flipped half of the time say nothing at all.
    is_idle_ = knots_.empty() && now->information + own_memory < 1e-24;
    if (is_idle_) return false;
    if (knots_.empty() && now->information < 1e3 * kLinearPrecision * own_memory)
      return end("the labels do not tell the sign of the field, so the start is a fixed point");

    double density = precision / now->information;
    double alpha = density;
    if (knots_.size() >= kStencil) {
      double memory = 0;
      alpha = 0;
      for (std::size_t i = 0; i < knots_.size(); ++i) {
        const double examples = weight_of(i) * knots_[i].density;
        alpha += examples;
        memory += examples * memory_of(knots_[i].examples, belief.v);
      }
      const double own_weight = weight_of(knots_.size());
      density = precision * (1 - belief.slope * memory) /
                (now->information + precision * belief.slope * own_weight * own_memory);
      alpha += own_weight * density;
      if (!(density > 0 && alpha > knots_.back().alpha))
        return end("the error falls too abruptly to be followed");
    }
    knots_.push_back({std::move(now->values), density, alpha});
    return true;
  }

  const LabelLaw& law_;
  std::span<const ComponentGroup> spectrum_;
  double step_;
  double first_precision_;
  const Interruption& interruption_;
  std::vector<Knot> knots_;
  bool is_idle_ = false;
  std::string why_ended_;
};

}  // namespace

CalibratedBelief::CalibratedBelief(std::span<const ComponentGroup> spectrum, double precision) {
  double size = 0;
  double power = 0;
  for (const ComponentGroup& group : spectrum) {
    const double kept = 1 / (1 + precision * group.variance);
    const double left = group.variance * kept;
    size += group.size;
    power += group.size * group.variance;
    q += group.size * left * precision * group.variance;
    v += group.size * left;
    c += group.size * kept;
    slope += group.size * left * left;
  }
  // The mean variance is 1, and a quadrature has it only nearly so.
  for (double* sum : {&q, &v, &slope}) *sum /= power;
  c /= size;
}

OpperCurve opper_curve(const LabelLaw& law, std::span<const ComponentGroup> spectrum,
                       std::span<const double> alphas, const Interruption& interruption,
                       double step) {
  MemoryEquation equation(law, spectrum, step, interruption);
  OpperCurve curve;
  for (const double alpha : alphas) {
    const std::optional<double> precision = equation.precision_at(alpha);
    if (!precision) break;
    curve.precisions.push_back(*precision);
  }
  curve.why_ended = equation.why_ended();
  return curve;
}

}  // namespace learnsweep
