// The kernel of `opper_update` for several replicas of a small system. Each lane gets the bits that
// a Belief would, from one triangle of C.
#include "models/posterior/bayes_lanes.hpp"

#include <limits>

#include "learnsweep/numerics/interleaved.hpp"
#include "models/averages/one_slope.hpp"
#include "models/posterior/example_store.hpp"

namespace learnsweep {
namespace {

/// The lanes of one cache line go through a matrix together.
constexpr std::size_t kLineLanes = 8;
using Line = Interleaved<Pack, kLineLanes / kPackSize>;

[[gnu::always_inline]] inline Line load_line(const double* from) {
  Line line;
  for (std::size_t n = 0; n < line.parts.size(); ++n) line.parts[n] = load(from + n * kPackSize);
  return line;
}

[[gnu::always_inline]] inline void store_line(double* to, const Line& line) {
  for (std::size_t n = 0; n < line.parts.size(); ++n) store(to + n * kPackSize, line.parts[n]);
}

class BayesInLanes final : public LaneVectors {
 public:
  using Block = ExampleBlock<Lanes, 1>;

  BayesInLanes(const LikelihoodProcess& process, GainRule rule)
      : process_(process),
        rule_(rule),
        fading_(process.forgetting().after(1)),
        size_(process.size()),
        triangle_(size_ * (size_ + 1) / 2),
        mean_(lane_rows(size_)),
        direction_(mean_.size()),
        covariance_(triangle_ * kMaxLanes) {}

  [[nodiscard]] bool reads_squared_length() const override { return false; }

  void learn(const LaneInput& input) override {
    find_labels(process_.target(), input, label_);
    opper_update(*this, input,
                 [&](std::size_t /*i*/, const Lanes& field, const Lanes& variance,
                     Gains<Lanes>& gains) { find_gains(input, field, variance, gains); });
    if (--next_check_ > 0) return;
    next_check_ = positivity_interval(size_);
    for (std::size_t lane = 0; lane < lanes_; ++lane)
      in_lane(lane, [&] { belief_of(lane).check_positive(); });
  }

  Block& project(const LaneInput& input) {
    lanes_ = input.example.lanes;
    for (std::size_t first = 0; first < lanes_; first += kLineLanes) find_direction(input.x, first);
    lane_dot(mean_, input.x, lanes_, block_.fields[0]);
    lane_dot(direction_, input.x, lanes_, block_.products[0][0]);
    return block_;
  }

  void move() {
    for (std::size_t first = 0; first < lanes_; first += kLineLanes)
      fading_.prior > 0 ? move_line<true>(first) : move_line<false>(first);
  }

  void archive(std::size_t lane, Archive& archive) override {
    for (std::size_t i = 0; i < size_; ++i) archive(mean_[i][lane]);
    for (std::size_t j = 0; j < size_; ++j) {
      for (std::size_t i = j; i < size_; ++i) archive(entry(i, j, lane));
    }
    ExampleStore(size_, 1).archive(archive);  // none wait for a batch
    archive(next_check_);
  }

 private:
  double& entry(std::size_t i, std::size_t j, std::size_t lane) {
    const std::size_t line = lane / kLineLanes * triangle_ + i * (i + 1) / 2 + j;
    return covariance_[line * kLineLanes + lane % kLineLanes];
  }

  Belief belief_of(std::size_t lane) {
    Matrix covariance(size_, size_);
    for (std::size_t i = 0; i < size_; ++i) {
      for (std::size_t j = 0; j <= i; ++j) covariance(i, j) = covariance(j, i) = entry(i, j, lane);
    }
    return {Vector(), std::move(covariance)};
  }

  /// C x. Each component still sums its terms from the first column to the last.
  void find_direction(std::span<const Lanes> input, std::size_t first) {
    const double* next = &entry(0, 0, first);
    const Lanes* const x = input.data();
    Lanes* const out = direction_.data();
    const std::size_t size = size_;
    std::size_t i = size % 2;
    if (i == 1) {
      store_line(&out[0][first], fma(load_line(next), load_line(&x[0][first]), Line(0.0)));
      next += kLineLanes;
    }
    // Two rows at a time halve the traffic to `out`.
    for (; i < size; i += 2) {
      const double* const upper = next;
      const double* const lower = upper + (i + 1) * kLineLanes;
      const Line upper_x = load_line(&x[i][first]);
      const Line lower_x = load_line(&x[i + 1][first]);
      Line upper_sum(0.0);
      Line lower_sum(0.0);
      for (std::size_t j = 0; j < i; ++j) {
        const Line above = load_line(upper + j * kLineLanes);
        const Line below = load_line(lower + j * kLineLanes);
        const Line component = load_line(&x[j][first]);
        upper_sum = fma(above, component, upper_sum);
        lower_sum = fma(below, component, lower_sum);
        store_line(&out[j][first],
                   fma(below, lower_x, fma(above, upper_x, load_line(&out[j][first]))));
      }
      const Line between = load_line(lower + i * kLineLanes);
      next = lower + (i + 2) * kLineLanes;
      store_line(&out[i][first],
                 fma(between, lower_x, fma(load_line(upper + i * kLineLanes), upper_x, upper_sum)));
      store_line(&out[i + 1][first],
                 fma(load_line(next - kLineLanes), lower_x, fma(between, upper_x, lower_sum)));
    }
  }

  /// All lanes at once where the model can, and then one by one those that `check_gain` must see.
  void find_gains(const LaneInput& input, const Lanes& field, const Lanes& variance,
                  Gains<Lanes>& gains) {
    const bool is_quick = rule_ == sloped_gain;
    if (is_quick) {
      process_.model().slopes(
          {lanes_, &label_[0], &field[0], &variance[0], &gains.mean[0], &gains.covariance[0]});
    }
    for (std::size_t i = 0; i < lanes_; i += kPackSize) {
      const Pack v = load(&variance[i]);
      const Pack g2 = load(&gains.covariance[i]);
      const auto is_sound =
          v > Pack(kLeastVariance) && 1.0 + g2 * v > Pack(0.0) &&
          abs(load(&gains.mean[i]) + g2) < Pack(std::numeric_limits<double>::infinity());
      const std::uint64_t settled = is_quick ? lanes_where(is_sound) : 0;
      if (settled == (1U << kPackSize) - 1) continue;
      for (std::size_t lane = i; lane < i + kPackSize; ++lane) {
        if ((settled >> (lane - i) & 1U) != 0) continue;
        const Gain gain =
            lane < lanes_ ? gain_in(lane, input, field[lane], variance[lane]) : Gain();
        gains.mean[lane] = gain.mean;
        gains.covariance[lane] = gain.covariance;
      }
    }
  }

  static std::uint64_t lanes_where(const xsimd::batch_bool<double>& condition) {
    if (xsimd::all(condition)) return (1U << kPackSize) - 1;
    const Pack ones = select(condition, Pack(1.0), Pack(0.0));
    std::uint64_t bits = 0;
    for (std::size_t n = 0; n < kPackSize; ++n) bits |= std::uint64_t{ones.get(n) != 0} << n;
    return bits;
  }

  Gain gain_in(std::size_t lane, const LaneInput& input, double field, double variance) {
    const auto rule = [this, lane](std::size_t /*index*/, double h, double v) {
      return rule_(process_.model(), label_[lane], h, v);
    };
    Gain gain;
    in_lane(lane, [&] {
      // It is read only to tell a zero input from a vanished variance.
      std::array<double, kLargestInLanes> x;
      if (variance == 0) {
        for (std::size_t j = 0; j < x.size(); ++j) x[j] = j < size_ ? input.x[j][lane] : 0;
      }
      gain = checked_gain(rule, x, 0, field, variance);
    });
    return gain;
  }

  template <bool Fades>
  void move_line(std::size_t first) {
    const Line kept_mean(fading_.mean);
    const Line kept_covariance(fading_.covariance);
    const Line prior(fading_.prior);
    const auto kept = [](const Line& share, const double* of) {
      return Fades ? share * load_line(of) : load_line(of);
    };
    const std::size_t size = size_;
    const Line gain = kept(kept_mean, &block_.gains[0].mean[first]);
    const Line curvature = kept(kept_covariance, &block_.gains[0].covariance[first]);
    const Line root = each_part([](Pack g2) { return sqrt(abs(g2)); }, curvature);
    const Line sign = each_part([](Pack g2) { return (g2 & Pack(-0.0)) | Pack(1.0); }, curvature);
    Lanes* const mean = mean_.data();
    const Lanes* const direction = direction_.data();
    std::array<Line, kLargestInLanes> scaled;
    double* next = &entry(0, 0, first);
    for (std::size_t i = 0; i < size; ++i) {
      const Line component = load_line(&direction[i][first]);
      store_line(&mean[i][first], fma(gain, component, kept(kept_mean, &mean[i][first])));
      scaled[i] = component * root;
      const Line factor = sign * scaled[i];
      for (std::size_t j = 0; j <= i; ++j, next += kLineLanes)
        store_line(next, fma(factor, scaled[j], kept(kept_covariance, next)));
      if (Fades) store_line(next - kLineLanes, fma(Line(1.0), load_line(next - kLineLanes), prior));
    }
  }

  Block block_{};
  Lanes label_;
  const LikelihoodProcess& process_;
  GainRule rule_;
  Fading fading_;
  std::size_t size_;
  std::size_t triangle_;
  std::size_t lanes_ = 0;
  std::size_t next_check_ = 0;
  std::vector<Lanes> mean_;
  std::vector<Lanes> direction_;
  Vector covariance_;  ///< for each line of lanes, the lower triangle by rows
};

}  // namespace

Gain sloped_gain(const Likelihood& model, double label, double field, double variance) {
  const auto [g1, g2] = one_slope(model, label, field, variance);
  return {g1, g2};
}

std::shared_ptr<LaneVectors> bayes_in_lanes(const LikelihoodProcess& process, GainRule rule) {
  return std::make_shared<BayesInLanes>(process, rule);
}

}  // namespace learnsweep
