// eg = ½ Σ w w′ E[g(u)g(v)] over all pairs of ridges. For fields with variances a and b and
// covariance c, E[g(u)g(v)] is
//   erf:     (2/π) arcsin(c / √((1 + a)(1 + b)))          (Saad and Solla 1995)
//   relu:    (s + c atan2(s, −c)) / 2π, with s = √(ab − c²)
//   linear:  c
// Other functions take Mehler's series. The terms cancel as the student learns, so a small result
// is summed again in quadruple precision.

#include <algorithm>
#include <cmath>
#include <numbers>
#include <vector>

#include "learnsweep/numerics/aligned.hpp"
#include "models/units/hermite_series.hpp"
#include "models/units/ridges.hpp"

namespace learnsweep {
namespace {

// The compiler's own quadruple precision needs only the two functions below, and is several times
// faster than Boost.Multiprecision's. Where it is missing, long double is usually that wide.
#ifdef __SIZEOF_FLOAT128__
using Wide = __float128;
#else
using Wide = long double;
#endif

/// Rounding takes half of a double's digits from an error this much smaller than its terms.
constexpr double kCancellation = 1e-7;

double root(double x) {
  return std::sqrt(std::max(x, 0.0));
}

Wide root(Wide x) {
  if (x <= 0) return 0;
  const Wide guess = std::sqrt(static_cast<long double>(x));
  return (guess + x / guess) / 2;
}

double angle(double y, double x) {
  return std::atan2(y, x);
}

/// Turns (x, y) back by the angle in double precision. What is left equals its own tangent.
Wide angle(Wide y, Wide x) {
  if (x == 0 && y == 0) return 0;
  const Wide guess = std::atan2(static_cast<double>(y), static_cast<double>(x));
  Wide sine = 0;
  Wide cosine = 0;
  Wide term = 1;
  for (int n = 1; std::abs(static_cast<double>(term)) > 1e-36; n += 2) {
    cosine += term;
    term *= guess / n;
    sine += term;
    term *= -guess / (n + 1);
  }
  return guess + (y * cosine - x * sine) / (x * cosine + y * sine);
}

/// E[g(u)g(v)], less its constant factor.
template <class Real>
Real correlation(Activation activation, Real a, Real b, Real c) {
  if (activation == Activation::erf)
    return angle(c, root(1 + a + b + std::max<Real>(a * b - c * c, 0)));
  if (activation == Activation::linear) return c;
  const Real s = root(a * b - c * c);
  return s + c * angle(s, -c);
}

double constant_factor(Activation activation) {
  if (activation == Activation::erf) return 2 / std::numbers::pi;
  return activation == Activation::relu ? 0.5 / std::numbers::pi : 1;
}

/// The covariance of two ridges' fields. The parts along and across the teachers are summed apart.
template <class Real>
Real covariance(const Ridge& a, const Ridge& b, std::size_t teachers) {
  std::array<Real, 2> sums{};
  for (std::size_t j = 0; j < std::min(a.loadings.size(), b.loadings.size()); ++j)
    sums[j < teachers ? 0 : 1] += Real{a.loadings[j]} * b.loadings[j];
  return sums[0] + sums[1];
}

/// Whether they are the orthonormal teachers themselves, each with weight 1.
bool is_plain(std::span<const Ridge> teachers) {
  for (std::size_t m = 0; m < teachers.size(); ++m) {
    const std::vector<double>& loadings = teachers[m].loadings;
    if (teachers[m].weight != 1 || loadings.size() != teachers.size() || loadings[m] != 1 ||
        std::ranges::count(loadings, 0.0) + 1 != std::ssize(loadings)) {
      return false;
    }
  }
  return true;
}

template <class Real>
double closed_sum(Activation activation, std::span<const Ridge> ridges, std::size_t students,
                  std::size_t teachers) {
  const auto pair = [&](Real a, Real b, Real c) { return correlation(activation, a, b, c); };
  std::vector<Real> variance;
  for (const Ridge& ridge : ridges) variance.push_back(covariance<Real>(ridge, ridge, teachers));
  const auto term = [&](std::size_t a, std::size_t b) {
    return Real{ridges[a].weight} * ridges[b].weight *
           pair(variance[a], variance[b], covariance<Real>(ridges[a], ridges[b], teachers));
  };
  Real sum = 0;
  const bool plain = is_plain(ridges.subspan(students));
  if (const auto count = static_cast<Real>(ridges.size() - students); plain)
    sum = count * (pair(1, 1, 1) + (count - 1) * pair(1, 1, 0)) / 2;
  for (std::size_t a = 0; a < (plain ? students : ridges.size()); ++a) {
    sum += term(a, a) / 2;
    for (std::size_t b = a < students ? 0 : students; b < a; ++b) sum += term(a, b);
    for (std::size_t b = students; b < ridges.size() && a < students; ++b) sum += term(a, b);
  }
  return constant_factor(activation) * static_cast<double>(sum);
}

/// E(g(a z) − factor·f(b z′))² with the biases of those two, where z′ = ρ z + rest·z″. Taken point
/// by point, it keeps its digits.
double mean_square_gap(const Ridge& one, double a, const Ridge& other, double b, double factor,
                       double correlation, double rest) {
  const UnitFunction& g = *one.function;
  const UnitFunction& f = *other.function;
  std::vector<Feature> features = g.features(one.bias, a);
  for (const Feature& feature : f.features(other.bias, b * correlation))
    features.push_back({feature.at, std::max(feature.width, rest / std::abs(correlation))});
  const auto values_at = [](const UnitFunction& function, std::span<const Node> nodes, double mean,
                            double deviation) {
    std::vector<double> fields(padded(nodes.size()), mean);
    std::ranges::transform(nodes, fields.begin(),
                           [=](const Node& node) { return mean + deviation * node.x; });
    std::vector<double> values(fields.size());
    function.apply(nodes.size(), fields.data(), values.data());
    return values;
  };
  const std::vector<Node> outer = normal_nodes(features, 9);
  const std::vector<double> first = values_at(g, outer, one.bias, a);
  double sum = 0;
  for (std::size_t i = 0; i < outer.size(); ++i) {
    const double mean = other.bias + b * correlation * outer[i].x;
    std::vector<Feature> near = f.features(mean, b * rest);
    std::erase_if(near, [](const Feature& feature) {
      return std::abs(feature.at) > kNormalReach || feature.width > 8;
    });
    const std::vector<Node> panels = near.empty() ? std::vector<Node>() : normal_nodes(near);
    const std::span<const Node> inner = near.empty() ? hermite_nodes(12) : panels;
    const std::vector<double> second = values_at(f, inner, mean, b * rest);
    for (std::size_t j = 0; j < inner.size(); ++j)
      sum += outer[i].weight * inner[j].weight * std::pow(first[i] - factor * second[j], 2);
  }
  return sum;
}

/// The series' coefficients are doubles, but the sum is a square in them, and so are their errors.
class SeriesSum {
 public:
  SeriesSum(std::span<const Ridge> ridges, std::size_t teachers)
      : ridges_(ridges), teachers_(teachers) {
    for (const Ridge& ridge : ridges) {
      const double deviation =
          deviations_.emplace_back(std::sqrt(covariance<double>(ridge, ridge, teachers)));
      Expansions expansions = expand(*ridge.function, ridge.bias, deviation, kTerms, false);
      converges_ &= expansions.converges || ridge.weight == 0;
      is_resolved_ &= expansions.is_resolved;
      const HermiteSeries& series = series_.emplace_back(std::move(expansions.value));
      tails_.push_back(std::sqrt(std::max(
          mehler_sum(series, series, 1.0) - mehler_sum(series, series, 1.0, kTerms), 0.0)));
      size_ += ridge.weight * ridge.weight * mehler_sum(series, series, 1.0);
    }
  }

  [[nodiscard]] std::optional<double> value() const {
    if (!converges_) return NAN;
    if (!is_resolved_) return std::nullopt;
    const double rough = sum<double>().whole;
    return rough < kCancellation * size_ ? refined<Wide>() : refined<double>();
  }

 private:
  static constexpr std::size_t kTerms = 32;
  /// A sum this much smaller than a term from quadrature has lost its third digit.
  static constexpr double kQuadratureCancellation = 1e-7;

  struct Sums {
    double whole;
    double without_tails;
  };

  template <class Real>
  [[nodiscard]] Real correlation_of(std::size_t a, std::size_t b) const {
    if (a == b) return 1;
    const auto product = [&](std::size_t c, std::size_t d) {
      return covariance<Real>(ridges_[c], ridges_[d], teachers_);
    };
    const Real lengths = root(product(a, a) * product(b, b));
    return lengths > 0 ? product(a, b) / lengths : 0;
  }

  /// `whole` takes pairs directly, if their tails may be above `negligible`.
  template <class Real>
  [[nodiscard]] Sums sum(double negligible = INFINITY) const {
    Real whole = 0;
    Real without_tails = 0;
    for (std::size_t a = 0; a < ridges_.size(); ++a) {
      for (std::size_t b = 0; b <= a; ++b) {
        const Real weight = Real{ridges_[a].weight} * ridges_[b].weight / (a == b ? 2 : 1);
        const Real rho = correlation_of<Real>(a, b);
        const double tail =
            std::abs(static_cast<double>(weight) * std::pow(static_cast<double>(rho), kTerms)) *
            tails_[a] * tails_[b];
        whole += weight * (a != b && tail > negligible ? direct(a, b, rho)
                                                       : mehler_sum(series_[a], series_[b], rho));
        without_tails += weight * mehler_sum(series_[a], series_[b], rho, kTerms);
      }
    }
    return {std::max(static_cast<double>(whole), 0.0), static_cast<double>(without_tails)};
  }

  template <class Real>
  [[nodiscard]] Real direct(std::size_t a, std::size_t b, Real rho) const {
    const Real first = mehler_sum(series_[a], series_[a], Real{1});
    const Real second = mehler_sum(series_[b], series_[b], Real{1});
    // The multiple of one unit that is nearest to the other leaves the smallest gap.
    const double size = std::sqrt(static_cast<double>(first / second));
    const auto nearest = static_cast<double>(mehler_sum(series_[a], series_[b], rho) / second);
    const double factor = std::abs(nearest) > size / 2 ? nearest : size;
    const double gap =
        mean_square_gap(ridges_[a], deviations_[a], ridges_[b], deviations_[b], factor,
                        static_cast<double>(rho), static_cast<double>(root(1 - rho * rho)));
    largest_gap_ =
        std::max(largest_gap_, std::abs(ridges_[a].weight * ridges_[b].weight * gap / factor));
    return (first + Real{factor} * factor * second - gap) / (2 * Real{factor});
  }

  template <class Real>
  [[nodiscard]] std::optional<double> refined() const {
    const auto [whole, without_tails] = sum<Real>();
    const bool is_smooth = std::ranges::all_of(
        ridges_, [](const Ridge& ridge) { return ridge.function->is_smooth(); });
    if (is_smooth && std::abs(whole - without_tails) <= 5e-4 * whole) return whole;
    const double result = sum<Real>(2e-5 * whole).whole;
    return result >= kQuadratureCancellation * largest_gap_ ? std::optional(result) : std::nullopt;
  }

  std::span<const Ridge> ridges_;
  std::size_t teachers_;
  std::vector<double> deviations_;
  std::vector<HermiteSeries> series_;
  std::vector<double> tails_;  ///< the root mean square beyond kTerms
  double size_ = 0;
  bool converges_ = true;
  bool is_resolved_ = true;
  mutable double largest_gap_ = 0;
};

}  // namespace

double mean_product(Activation activation, double a, double b, double c) {
  return constant_factor(activation) * correlation(activation, a, b, c);
}

double mean_square_difference(const UnitFunction& function, double a, double b, double c) {
  const double rho = c / root(a * b);
  const Ridge unit{{UnitFunction::Pointer(), &function}, 1};
  return mean_square_gap(unit, root(a), unit, root(b), 1, rho, root(1 - rho * rho));
}

std::optional<double> half_mean_square(std::span<const Ridge> ridges, std::size_t students,
                                       std::size_t teachers) {
  const std::optional<Activation> activation = common_activation(ridges);
  if (!activation) return SeriesSum(ridges, teachers).value();
  double size_of_terms = 0;
  for (const Ridge& ridge : ridges)
    size_of_terms += ridge.weight * ridge.weight * covariance<double>(ridge, ridge, teachers);
  const double error = closed_sum<double>(*activation, ridges, students, teachers);
  return error < kCancellation * size_of_terms
             ? std::max(closed_sum<Wide>(*activation, ridges, students, teachers), 0.0)
             : error;
}

}  // namespace learnsweep
