// Given the scales s_j of Student's t, ξ is normal with the covariance Σ_j s_j u_j u_jᵀ. With few
// degrees of freedom, much of an average comes from scales far too rare to be drawn. So each draw
// takes its scales from the bulk, and adds the change that one scale from the tail would make,
// times its probability.
#include <algorithm>
#include <array>
#include <cmath>
#include <optional>

#include "learnsweep/numerics/vector_algebra.hpp"
#include "models/averages/components.hpp"
#include "models/averages/methods.hpp"
#include "models/averages/scale_table.hpp"

namespace learnsweep {
namespace {

/// Beyond it, the components are normal to 10⁻⁴.
constexpr double kMostDegrees = 1e5;
/// The chance that an input has a scale from the tail. Two at once are neglected.
constexpr double kTailChance = 0.01;
constexpr int kControlledTailOctaves = 8;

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

/// What each component's scale would do to the mean if the others were typical. The sum of these
/// effects follows the mean closely, and its own mean is known: it is the draws' control.
class SingleEffects {
 public:
  SingleEffects(const RealInputs& inputs, const ScaleTable& table, int bulk_octaves,
                NormalMeans& normal_means)
      : octaves_(bulk_octaves + kControlledTailOctaves) {
    const std::size_t size = inputs.key().size;
    double typical = 0;
    for (int octave = 0; size >> octave != 0; ++octave)
      typical += std::ldexp(table.mean_in(octave), -octave - 1);
    const Matrix usual = Matrix::scaled_identity(inputs.directions().size(), typical);
    std::vector<double> knots;
    std::vector<double> chances;
    std::vector<double> means;
    const double bulk = 1 - std::ldexp(1.0, -bulk_octaves);
    for (int octave = 0; octave <= octaves_; ++octave) {
      knots.push_back(table.at(std::ldexp(1.0, -octave)));
      chances.push_back(std::ldexp(1.0, -octave - 1) / (octave < bulk_octaves ? bulk : 1));
      means.push_back(table.mean_in(octave));
    }
    std::vector<Matrix> loadings;
    std::vector<double> direction;
    for (std::size_t j = 0; j < size; ++j) {
      if (j % 64 == 63) inputs.heed();
      direction.clear();
      for (const Vector& vector : inputs.directions()) direction.push_back(vector[j]);
      loadings.clear();
      for (const double knot : knots)
        loadings.push_back(
            loadings_under(inputs.loadings(), stretched(usual, direction, knot - typical)));
      const std::vector<double> values = normal_means(loadings);
      for (std::size_t n = 0; n + 1 < knots.size(); ++n) {
        const double slope = (values[n + 1] - values[n]) / (knots[n + 1] - knots[n]);
        lines_.push_back({values[n] - values[0] - slope * knots[n], slope});
        mean += chances[n] * (lines_.back()[0] + slope * means[n]);
      }
    }
  }

  [[nodiscard]] double operator()(std::size_t component, double chance, double scale) const {
    const int octave =
        std::max(1022 - static_cast<int>(std::bit_cast<std::uint64_t>(chance) >> 52U), 0);
    if (octave >= octaves_) return 0;
    const auto [offset, slope] = lines_[component * octaves_ + octave];
    return offset + slope * scale;
  }

  double mean = 0;

 private:
  int octaves_;
  std::vector<std::array<double, 2>> lines_;
};

// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): in the order of their construction
class ScaleDraws {
 public:
  explicit ScaleDraws(const Averaging& averaging)
      : averaging_(averaging),
        inputs_(averaging.inputs),
        size_(static_cast<double>(inputs_.key().size)),
        dof_(std::min(inputs_.components().dof, kMostDegrees)),
        table_(ScaleTable::of(dof_)),
        normal_means_(averaging.function, averaging.fields(), inputs_.key()),
        growth_(growth_of(averaging, normal_means_)),
        tilt_(2 * growth_ / dof_),
        octaves_(static_cast<int>(std::ceil(std::log2(size_ / kTailChance)))),
        tail_(std::ldexp(1.0, -octaves_)),
        picker_(inputs_, 1),
        stream_(inputs_.key(), Purpose::real_inputs, position_of(TestStream::components)),
        random_(inputs_.key(), Purpose::real_inputs, position_of(TestStream::shapes)),
        scales_(inputs_.directions()[0].size()) {}

  Average mean() {
    if (!(tilt_ < 1)) return {.reason = "its mean is infinite on inputs with such heavy tails"};
    // The largest scales of the bulk must be met, if they matter.
    const double kick = table_.at(tail_) * picker_.largest_squared_length();
    const auto least = static_cast<std::size_t>(std::clamp(500 * kick * kick, 32.0, 1024.0));
    const auto fields = static_cast<double>(averaging_.fields());
    const double each = 3 * normal_means_.nanoseconds() + size_ * (2 + 0.07 * fields * fields);
    const auto settle = [&](double most) {
      return averaging_.settle(
          least, each, [&](auto& draws) { draws.push_back(draw()); }, most);
    };
    const double control =
        size_ * (octaves_ + kControlledTailOctaves) * normal_means_.nanoseconds();
    if (control > kMostDraws / 2) return settle(kMostDraws);
    if (control > 2 * each * static_cast<double>(least)) {
      if (const Average plain = settle(2 * control); !std::isnan(plain.value)) return plain;
    }
    effects_.emplace(inputs_, table_, octaves_, normal_means_);
    return settle(kMostDraws);
  }

 private:
  Draw draw() {
    stream_.uniforms(scales_);
    double control = effects_ ? -effects_->mean : 0;
    for (std::size_t j = 0; j < inputs_.key().size; ++j) {
      const double chance = tail_ + (1 - tail_) * scales_[j];
      scales_[j] = table_.at(chance);
      if (effects_) control += (*effects_)(j, chance, scales_[j]);
    }
    const std::vector<Vector>& directions = inputs_.directions();
    Matrix covariance(directions.size(), directions.size());
    for (std::size_t i = 0; i < directions.size(); ++i) {
      for (std::size_t j = 0; j <= i; ++j)
        covariance(i, j) = dot(directions[i], directions[j], scales_);
    }

    // The tail is drawn in proportion to its part in the mean. From some variance on, the
    // function's mean is taken to grow as its power.
    const auto [component, direction, squared_length] = picker_();
    const double log_rarity = std::log(random_.uniform()) / (1 - tilt_);
    const double log_scale = table_.log_at(std::log(tail_) + log_rarity);
    const double log_variance = log_scale + std::log(squared_length);
    const double beyond = std::max(log_variance - std::log(growth_ > 0 ? 1e6 : 1e3), 0.0);
    const double weight = tail_ * picker_.total() / squared_length / (1 - tilt_);
    const double added = std::exp(log_variance - beyond) - scales_[component] * squared_length;
    if (effects_) {
      control += weight * std::exp(tilt_ * log_rarity) *
                 (*effects_)(component, tail_ * std::exp(log_rarity), std::exp(log_scale));
    }

    const Matrix& loadings = inputs_.loadings();
    const std::vector<double> means = normal_means_(
        std::array{loadings, loadings_under(loadings, covariance),
                   loadings_under(loadings, stretched(covariance, direction, added))});
    const double from_tail =
        weight * std::exp(tilt_ * log_rarity + growth_ * beyond) * (means[2] - means[1]);
    return {averaging_.normal_mean - means[0] + means[1] + from_tail, control, means[0]};
  }

  const Averaging& averaging_;
  const RealInputs& inputs_;
  double size_;
  double dof_;
  const ScaleTable& table_;
  NormalMeans normal_means_;
  double growth_;
  double tilt_;
  int octaves_;  ///< of the bulk
  double tail_;  ///< the chance of a scale beyond those
  ComponentPicker picker_;
  VectorStream stream_;
  ScalarStream random_;
  Vector scales_;
  std::optional<SingleEffects> effects_;
};

}  // namespace

Average over_scales(const Averaging& averaging) {
  return ScaleDraws(averaging).mean();
}

}  // namespace learnsweep
