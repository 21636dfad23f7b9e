// The averages over two fields are Mehler's series. For E[g′(u_k) g′(u_l) e²], a grid
// covers u_k and u_l, and given those, Mehler's series serves for each pair of the other fields.
// All units are treated alike, so a symmetric state stays symmetric, and a small error cancels.
#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <utility>

#include "learnsweep/numerics/special.hpp"
#include "learnsweep/numerics/vector_algebra.hpp"
#include "models/units/gradient_averages.hpp"
#include "models/units/hermite_series.hpp"

namespace learnsweep {
namespace {

/// How many terms leave under `tolerance` of the mean square, in fours, so that it seldom changes.
int terms_needed(const HermiteSeries& series, double tolerance) {
  const double whole = mehler_sum(series, series, 1.0);
  std::size_t terms = series.size();
  for (double rest = 0;
       terms > 4 && (rest += series[terms - 1] * series[terms - 1]) <= tolerance * whole;)
    --terms;
  return static_cast<int>(terms + 3) / 4 * 4;
}

double correlation_of(double covariance, double deviations) {
  return deviations > 0 ? std::clamp(covariance / deviations, -1.0, 1.0) : 0;
}

class ForceProducts {
 public:
  ForceProducts(const UnitFields& fields, std::span<const Expansions> series, Precision precision)
      : fields_(fields), is_sketch_(precision == Precision::sketch), frequencies_(fields.count()) {
    const double tolerance = precision == Precision::finer ? 3e-7 : 1e-6;
    for (std::size_t a = 0; a < fields.count(); ++a) {
      const UnitFunction& function = *fields.ridges[a].function;
      if (function.is_polynomial()) {
        degree_ = std::max(degree_, function.degree());
        continue;
      }
      // Hermite's polynomial n oscillates with the frequency √n, and a product has twice that.
      const int terms =
          terms_needed(a < fields.students ? series[a].slope : series[a].value, tolerance);
      frequencies_[a] = (2 * std::sqrt(terms) + (precision == Precision::finer ? 2.7 : 2)) /
                        std::sqrt(fields.covariance(a, a) + 1e-300);
      inner_order_ = std::max(
          inner_order_, is_sketch_ ? 6 : std::min(terms_needed(series[a].value, tolerance), 48));
    }
    const UnitFunction& student = *fields.ridges[0].function;
    if (student.is_polynomial()) degree_ += student.degree() - 1;
  }

  double operator()(std::size_t k, std::size_t l) {
    const std::size_t count = fields_.count();
    find_axes(k, l);
    lay_grid();
    for (const std::size_t student : {k, l}) {
      fields_.ridges[0].function->apply(field_.size(), field_of(student, 0), value_.data(),
                                        slope_.data());
      std::ranges::transform(weight_, slope_, weight_.begin(), std::multiplies());
    }
    std::vector<double> deviations(count);
    std::vector<Matrix> coefficients;
    Vector mean(weight_.size());
    for (std::size_t a = 0; a < count; ++a) {
      const bool is_open = a != k && a != l && rest(a, a) > 1e-15 * fields_.covariance(a, a);
      deviations[a] = is_open ? std::sqrt(rest(a, a)) : 0;
    }
    // Terms fall off faster where less of a field is left open. All share one order, and so cancel.
    double share = is_sketch_ ? 1 : 0;
    for (std::size_t a = 0; a < count; ++a) {
      if (deviations[a] > 0 && frequencies_[a] > 0)
        share = std::max(share, deviations[a] / std::sqrt(fields_.covariance(a, a)));
    }
    const int order = std::max(4, 2 * static_cast<int>(std::ceil(share * inner_order_ / 2)));
    for (std::size_t a = 0; a < count; ++a)
      scale_and_add(1, mean, fields_.weight(a),
                    coefficients.emplace_back(expand_at_nodes(a, deviations[a], order)).column(0));
    double sum = dot(mean, mean, weight_);
    for (const double weight : weight_) sum += fields_.noise * fields_.noise * weight;
    for (std::size_t a = 0; a < count; ++a) {
      for (std::size_t b = 0; b <= a; ++b) {
        const double rho = correlation_of(rest(a, b), deviations[a] * deviations[b]);
        const std::size_t terms = std::min(coefficients[a].columns(), coefficients[b].columns());
        double power = rho;
        for (std::size_t n = 1; n < terms && std::abs(power) > 1e-17; ++n, power *= rho) {
          sum += (a == b ? 1 : 2) * fields_.weight(a) * fields_.weight(b) * power *
                 dot(coefficients[a].column(n), coefficients[b].column(n), weight_);
        }
      }
    }
    return sum;
  }

 private:
  /// The sum and the difference of the two fields, each standardised, are independent.
  void find_axes(std::size_t k, std::size_t l) {
    const Matrix& c = fields_.covariance;
    const auto standard = [&](std::size_t a, std::size_t student) {
      return c(student, student) > 0 ? c(a, student) / std::sqrt(c(student, student)) : 0;
    };
    const auto unit = [&](std::size_t student) { return c(student, student) > 0 ? 1.0 : 0.0; };
    const double rho = correlation_of(c(k, l), std::sqrt(c(k, k) * c(l, l)));
    for (const std::size_t axis : {0, 1}) {
      // A student of length 0 leaves one axis.
      const double sign = axis == 0 ? 1 : -unit(k) * unit(l);
      const double variance = axis == 0 || sign != 0 ? unit(k) + unit(l) + 2 * sign * rho : 0;
      axes_[axis].assign(fields_.count(), 0);
      is_flat_[axis] = !(variance > 1e-10);
      for (std::size_t a = 0; a < fields_.count() && !is_flat_[axis]; ++a)
        axes_[axis][a] = (standard(a, k) + sign * standard(a, l)) / std::sqrt(variance);
    }
  }

  /// The covariance that the axes leave.
  [[nodiscard]] double rest(std::size_t a, std::size_t b) const {
    return fields_.covariance(a, b) - axes_[0][a] * axes_[0][b] - axes_[1][a] * axes_[1][b];
  }

  /// Gauss–Hermite rules are exact for polynomials. Even steps are far better for a function with
  /// poles near the real axis, such as tanh.
  [[nodiscard]] std::vector<Node> axis_nodes(std::size_t axis) const {
    if (is_flat_[axis]) return {{0, 1}};
    if (inner_order_ == 0 || is_sketch_) {
      const std::span<const Node> rule = hermite_nodes(degree_ + (inner_order_ == 0 ? 1 : 10));
      return {rule.begin(), rule.end()};
    }
    double fastest = 0;
    for (std::size_t a = 0; a < fields_.count(); ++a)
      fastest = std::max(fastest, frequencies_[a] * std::abs(axes_[axis][a]));
    const double step = 2 * std::numbers::pi / std::hypot(fastest, 6.3 + 0.5 * degree_);
    const int last = static_cast<int>((6.3 + 0.6 * degree_) / step);
    std::vector<Node> nodes;
    for (int n = -last; n <= last; ++n)
      nodes.push_back({n * step, step * normal_density(n * step)});
    return nodes;
  }

  void lay_grid() {
    for (Vector* array : {&weight_, &first_axis_, &second_axis_}) array->clear();
    const double reach = inner_order_ == 0 ? 100 : (is_sketch_ ? 4.5 : 5.7) + 0.6 * degree_;
    const std::vector<Node> second = axis_nodes(1);
    for (const Node& x : axis_nodes(0)) {
      for (const Node& y : second) {
        if (x.x * x.x + y.x * y.x > reach * reach) continue;
        weight_.push_back(x.weight * y.weight);
        first_axis_.push_back(x.x);
        second_axis_.push_back(y.x);
      }
    }
    const std::size_t count = padded(weight_.size());
    for (Vector* array : {&weight_, &first_axis_, &second_axis_, &field_, &value_, &slope_})
      array->resize(count);
  }

  const double* field_of(std::size_t a, double shift) {
    shift += fields_.ridges[a].bias;
    const double x = axes_[0][a];
    const double y = axes_[1][a];
    for (std::size_t i = 0; i < field_.size(); ++i)
      field_[i] = shift + x * first_axis_[i] + y * second_axis_[i];
    return field_.data();
  }

  /// Column n has the nth coefficient of g(mean + deviation·z), for the mean at each node.
  Matrix expand_at_nodes(std::size_t a, double deviation, int terms) {
    const UnitFunction& function = *fields_.ridges[a].function;
    const int order = deviation == 0 ? 1 : function.is_polynomial() ? function.degree() + 1 : terms;
    Matrix coefficients(field_.size(), order);
    // Opposite nodes are taken together: the even coefficients need their sum, the odd their
    // difference.
    for (const auto& [z, weight] : hermite_nodes(order).subspan(order / 2)) {
      const bool is_middle = std::abs(z) < 1e-9;
      function.apply(field_.size(), field_of(a, is_middle ? 0 : deviation * z), value_.data());
      if (!is_middle) {
        function.apply(field_.size(), field_of(a, -deviation * z), slope_.data());
        scale_and_add(1, value_, 1, slope_);
        scale_and_add(-2, slope_, 1, value_);
      }
      double previous = 0;
      double current = weight;
      for (int n = 0; n < order; ++n) {
        if (n % 2 == 0 || !is_middle)
          scale_and_add(1, coefficients.column(n), current, n % 2 == 0 ? value_ : slope_);
        previous =
            std::exchange(current, (z * current - std::sqrt(n) * previous) / std::sqrt(n + 1));
      }
    }
    return coefficients;
  }

  const UnitFields& fields_;
  bool is_sketch_;
  std::vector<double> frequencies_;          ///< the highest that counts in each field
  int degree_ = 0;                           ///< half that of the polynomial factors together
  int inner_order_ = 0;                      ///< 0 if all are polynomials
  std::array<std::vector<double>, 2> axes_;  ///< each field's loadings
  std::array<bool, 2> is_flat_{};
  Vector first_axis_, second_axis_;
  Vector weight_, field_, value_, slope_;
};

}  // namespace

GradientAverages series_averages(const UnitFields& fields, Precision precision) {
  std::vector<double> deviations;
  std::vector<Expansions> series;
  for (std::size_t a = 0; a < fields.count(); ++a) {
    deviations.push_back(std::sqrt(std::max(fields.covariance(a, a), 0.0)));
    series.push_back(expand(*fields.ridges[a].function, fields.ridges[a].bias, deviations[a],
                            32 + 16 * static_cast<std::size_t>(precision), true));
  }
  GradientAverages averages(fields);
  const auto is_sound = [](const Expansions& one) { return one.converges && one.is_resolved; };
  if (precision != Precision::sketch && !std::ranges::all_of(series, is_sound)) {
    averages.with_force(0, 0) = NAN;
    return averages;
  }
  ForceProducts products(fields, series, precision);
  for (std::size_t k = 0; k < fields.students; ++k) {
    HermiteSeries curvature;
    for (std::size_t n = 1; n < series[k].slope.size() && deviations[k] > 0; ++n)
      curvature.push_back(std::sqrt(n) * series[k].slope[n] / deviations[k]);
    for (std::size_t a = 0; a < fields.count(); ++a) {
      const double rho = correlation_of(fields.covariance(k, a), deviations[k] * deviations[a]);
      averages.slopes(k, a) += fields.weight(a) * mehler_sum(series[k].slope, series[a].slope, rho);
      averages.slopes(k, k) += fields.weight(a) * mehler_sum(curvature, series[a].value, rho);
      averages.with_output[k] +=
          fields.weight(a) * mehler_sum(series[k].value, series[a].value, rho);
      averages.with_slope[k] +=
          fields.weight(a) * mehler_sum(series[k].slope, series[a].value, rho);
    }
    for (std::size_t l = 0; l <= k; ++l) averages.with_force(k, l) = products(k, l);
  }
  return averages;
}

}  // namespace learnsweep
