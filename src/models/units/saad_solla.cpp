// The averages of Saad and Solla (1995), with noise and any weights.
#include <algorithm>
#include <cmath>
#include <numbers>
#include <vector>

#include "learnsweep/numerics/simd.hpp"
#include "models/units/gradient_averages.hpp"
#include "numerics/four_sums.hpp"

namespace learnsweep {
namespace {

constexpr double kTwoOverPi = 2 / std::numbers::pi;

/// For `erf`, g′ is a Gaussian. So a factor g′(u_k) in an average only narrows the covariance, and
/// scales the result by √(2/π) / √(1 + C_kk).
void narrow(const Matrix& covariance, std::size_t k, Matrix& narrowed) {
  const std::span<const double> column = covariance.column(k).first(covariance.rows());
  const double inverse = 1 / (1 + column[k]);
  for (std::size_t a = 0; a < column.size(); ++a) {
    for (std::size_t b = 0; b < column.size(); ++b) {
      narrowed(b, a) = covariance(b, a) - column[a] * column[b] * inverse;
    }
  }
}

/// E(Σ w_a g(u_a))² for `erf`. All K²/2 pairs of students need one, which makes a million arcsines
/// at K = M = 32; so they are gathered in one array and taken in vectors.
class MeanSquare {
 public:
  explicit MeanSquare(const UnitFields& fields)
      : scale_(fields.count()), sines_(padded(fields.count() * (fields.count() + 1) / 2)) {
    for (std::size_t a = 0; a < fields.count(); ++a) {
      for (std::size_t b = 0; b <= a; ++b)
        weights_.push_back((a == b ? 1 : 2) * fields.weight(a) * fields.weight(b));
    }
    weights_.resize(sines_.size());
  }

  double operator()(const Matrix& covariance) {
    std::size_t next = 0;
    for (std::size_t a = 0; a < scale_.size(); ++a) {
      scale_[a] = 1 / std::sqrt(1 + covariance(a, a));
      for (std::size_t b = 0; b <= a; ++b)
        sines_[next + b] = covariance(b, a) * scale_[a] * scale_[b];
      next += a + 1;
    }
    FourSums sum;
    for (std::size_t i = 0; i < next; i += kPackSize) {
      const Pack sine = min(max(load(&sines_[i]), Pack(-1.0)), Pack(1.0));
      sum.add_products(i, load(&weights_[i]), xsimd::asin(sine));
    }
    return kTwoOverPi * sum.total();
  }

 private:
  std::vector<double> scale_;
  std::vector<double> sines_;
  std::vector<double> weights_;
};

}  // namespace

GradientAverages linear_averages(const UnitFields& fields) {
  GradientAverages averages(fields);
  double mean_square = fields.noise * fields.noise;
  for (std::size_t a = 0; a < fields.count(); ++a) {
    double with_error = 0;
    for (std::size_t b = 0; b < fields.count(); ++b)
      with_error += fields.weight(b) * fields.covariance(a, b);
    for (std::size_t k = 0; k < fields.students; ++k) averages.slopes(k, a) = fields.weight(a);
    if (a < fields.students) averages.with_output[a] = with_error;
    mean_square += fields.weight(a) * with_error;
  }
  for (std::size_t k = 0; k < fields.students; ++k)
    std::fill_n(averages.with_force.column(k).begin(), fields.students, mean_square);
  return averages;
}

GradientAverages erf_averages(const UnitFields& fields) {
  const std::size_t count = fields.count();
  const Matrix& covariance = fields.covariance;
  GradientAverages averages(fields);
  Matrix once(count, count);
  Matrix twice(count, count);
  MeanSquare mean_square(fields);
  for (std::size_t k = 0; k < fields.students; ++k) {
    narrow(covariance, k, once);
    const double spread = 1 + covariance(k, k);
    const double factor = kTwoOverPi / std::sqrt(spread);
    for (std::size_t b = 0; b < count; ++b) {
      const double slope = fields.weight(b) * factor / std::sqrt(1 + once(b, b));
      averages.slopes(k, b) += slope;
      averages.slopes(k, k) -= slope * covariance(k, b) / spread;
      averages.with_output[k] += fields.weight(b) * kTwoOverPi *
                                 std::atan(covariance(k, b) / std::sqrt(spread * (1 + once(b, b))));
    }
    for (std::size_t l = 0; l <= k; ++l) {
      narrow(once, l, twice);
      averages.with_force(k, l) =
          factor / std::sqrt(1 + once(l, l)) * (mean_square(twice) + fields.noise * fields.noise);
    }
  }
  return averages;
}

}  // namespace learnsweep
