// A component of Student's t is normal with the variance s = (ν − 2)/χ²_ν. Given all of those, ξ is
// normal with the covariance Σ_j s_j u_j u_jᵀ. With few degrees of freedom, much of an average
// comes from scales far too rare to be drawn. So each draw takes its scales from the bulk, and adds
// the change that one scale from the tail would make, times its probability.
#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <map>
#include <mutex>
#include <numbers>

#include <boost/math/special_functions/gamma.hpp>

#include "learnsweep/numerics/vector_algebra.hpp"
#include "models/averages/components.hpp"
#include "models/averages/methods.hpp"

namespace learnsweep {
namespace {

/// Beyond it, the components are normal to 10⁻⁴.
constexpr double kMostDegrees = 1e5;
/// The chance that an input has a scale from the tail. Two at once are neglected.
constexpr double kTailChance = 0.01;

/// The scales by the probability of a larger one, in 16 bins to the octave. Each holds its mean.
class ScaleTable {
 public:
  static constexpr double kLeastChance = 0x1p-62;

  static const ScaleTable& of(double dof) {
    static std::mutex mutex;
    static std::map<double, ScaleTable> known;
    const std::lock_guard lock(mutex);
    return known.try_emplace(dof, dof).first->second;
  }

  explicit ScaleTable(double dof) : dof_(dof) {
    double from = kLeastChance;
    double before = share_above(from);
    while (from < 1) {
      const auto to = std::bit_cast<double>(std::bit_cast<std::uint64_t>(from) + (1ULL << kShift));
      const double share = to < 1 ? share_above(to) : 1;
      means_.push_back((share - before) / (to - from));
      before = share;
      from = to;
    }
    means_.push_back(means_.back());
  }

  [[nodiscard]] double at(double chance) const {
    return means_[(std::bit_cast<std::uint64_t>(chance) -
                   std::bit_cast<std::uint64_t>(kLeastChance)) >>
                  kShift];
  }
  /// Past the table, the tail is a power law.
  [[nodiscard]] double log_at(double log_chance) const {
    const double beyond = std::log(kLeastChance) - log_chance;
    return beyond >= 0 ? std::log(means_[0]) + 2 / dof_ * beyond
                       : std::log(at(std::max(std::exp(log_chance), kLeastChance)));
  }
  /// The part of E s = 1 that the largest scales make up.
  [[nodiscard]] double share_above(double chance) const {
    return boost::math::gamma_p(dof_ / 2 - 1, boost::math::gamma_p_inv(dof_ / 2, chance));
  }

 private:
  static constexpr unsigned kShift = 48;

  double dof_;
  std::vector<double> means_;
};

/// The power of the variance with which the function's mean size grows at last.
double growth_of(const Averaging& averaging, NormalMeans& normal_means) {
  const auto wider = [&](double variance) {
    return loadings_under(averaging.inputs.loadings(),
                          Matrix::scaled_identity(averaging.fields(), variance));
  };
  const std::vector<double> sizes = normal_means(std::array{wider(1e6), wider(1e8)}, true);
  if (sizes[1] <= sizes[0]) return std::isfinite(sizes[0]) ? 0 : INFINITY;
  const double power = std::log10(sizes[1] / sizes[0]) / 2;
  const double rounded = std::round(2 * power) / 2;
  return std::abs(power - rounded) < 0.1 ? rounded : power;
}

}  // namespace

Average over_scales(const Averaging& averaging) {
  const RealInputs& inputs = averaging.inputs;
  const std::vector<Vector>& directions = inputs.directions();
  const std::size_t count = averaging.fields();
  const double dof = std::min(inputs.components().dof, kMostDegrees);
  NormalMeans normal_means(averaging.function, count, inputs.key());
  const double growth = growth_of(averaging, normal_means);
  const double tilt = 2 * growth / dof;
  if (!(tilt < 1)) return {.reason = "its mean is infinite on inputs with such heavy tails"};

  const ScaleTable& table = ScaleTable::of(dof);
  const auto size = static_cast<double>(inputs.key().size);
  const double tail = std::exp2(std::floor(std::log2(kTailChance / size)));
  const double bulk_mean = (1 - table.share_above(tail)) / (1 - tail);
  // From this variance on, the function's mean is taken to grow as its power.
  const double log_largest = std::log(growth > 0 ? 1e6 : 1e3);
  // The slope along each draw's deviation is a control, where a few points can find it.
  const bool has_control = averaging.function.closed_form || !averaging.function.jumps;
  constexpr double kStep = 1e-3;

  ComponentPicker picker(inputs, 1);
  VectorStream stream(inputs.key(), Purpose::real_inputs, position_of(TestStream::components));
  ScalarStream random(inputs.key(), Purpose::real_inputs, position_of(TestStream::shapes));
  Vector scales(directions[0].size());
  std::vector<Matrix> loadings;
  const auto draw = [&](std::vector<Draw>& draws) {
    stream.uniforms(scales);
    for (double& scale : scales) scale = table.at(tail + (1 - tail) * scale);
    Matrix covariance(count, count);
    for (std::size_t i = 0; i < count; ++i) {
      for (std::size_t j = 0; j <= i; ++j)
        covariance(i, j) = dot(directions[i], directions[j], scales);
    }
    // The tail is drawn in proportion to its part in the mean.
    const auto [component, direction, squared_length] = picker();
    const double log_rarity = std::log(random.uniform()) / (1 - tilt);
    const double log_variance =
        table.log_at(std::log(tail) + log_rarity) + std::log(squared_length);
    const double beyond = std::max(log_variance - log_largest, 0.0);
    const double weight = tail * picker.total() / squared_length / (1 - tilt) *
                          std::exp(tilt * log_rarity + growth * beyond);
    const double added = std::exp(log_variance - beyond) - scales[component] * squared_length;

    loadings.clear();
    loadings.push_back(inputs.loadings());
    loadings.push_back(loadings_under(inputs.loadings(), covariance));
    loadings.push_back(loadings_under(inputs.loadings(), stretched(covariance, direction, added)));
    for (const double step : {kStep, -kStep}) {
      if (!has_control) break;
      Matrix near = Matrix::scaled_identity(count, (1 - step) * bulk_mean);
      for (std::size_t j = 0; j < count; ++j)
        scale_and_add(1, near.column(j), step, covariance.column(j));
      loadings.push_back(loadings_under(inputs.loadings(), std::move(near)));
    }
    const std::vector<double> means = normal_means(loadings);
    draws.push_back({averaging.normal_mean - means[0] + means[1] + weight * (means[2] - means[1]),
                     has_control ? (means[3] - means[4]) / (2 * kStep) : 0, means[0]});
  };
  // The largest scales of the bulk must be met, if they matter.
  const double kick = table.at(tail) * picker.largest_squared_length();
  const double least = std::clamp(500 * kick * kick, 32.0, 1024.0);
  const double each =
      5 * normal_means.nanoseconds() + size * (1.5 + 0.07 * static_cast<double>(count * count));
  return averaging.settle(static_cast<std::size_t>(least), each, draw);
}

}  // namespace learnsweep
