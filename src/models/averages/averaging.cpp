#include "models/averages/averaging.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "formula/sampled_mean.hpp"
#include "learnsweep/numerics/simd.hpp"
#include "numerics/four_sums.hpp"

namespace learnsweep {
namespace {

constexpr std::size_t kNormalPoints = 256;
// In nanoseconds on the reference machine.
constexpr double kCheapDraws = 2e7;
constexpr double kWitnessError = 0.05;

/// The draws' sums, about the normal mean.
class Tally {
 public:
  explicit Tally(double centre) : centre_(centre) {}

  void add(std::span<const Draw> draws) {
    for (const Draw& draw : draws) {
      const std::array<double, 3> terms{draw.value - centre_, draw.control, draw.witness - centre_};
      for (std::size_t n = 0; n < terms.size(); ++n) {
        sums_[n] += terms[n];
        squares_[n] += terms[n] * terms[n];
      }
      product_ += terms[0] * terms[1];
      has_value_ |= draw.value != 0;
    }
    count += static_cast<double>(draws.size());
  }

  [[nodiscard]] double mean() const {
    return has_value_ ? centre_ + (sums_[0] - slope() * sums_[1]) / count : 0;
  }
  [[nodiscard]] double error() const {
    const double scatter = spread(0) - slope() * slope() * spread(1);
    return has_value_ ? std::sqrt(std::max(scatter, 0.0)) / (count - 1) : 0;
  }
  [[nodiscard]] double witness_error() const {
    return std::max(std::sqrt(std::max(spread(2), 0.0)), std::abs(sums_[2]) / 4) / count;
  }

  double count = 0;

 private:
  [[nodiscard]] double spread(std::size_t n) const {
    return squares_[n] - sums_[n] * sums_[n] / count;
  }
  [[nodiscard]] double slope() const {
    return spread(1) > 0 ? (product_ - sums_[0] * sums_[1] / count) / spread(1) : 0;
  }

  double centre_;
  std::array<double, 3> sums_{};
  std::array<double, 3> squares_{};
  double product_ = 0;
  bool has_value_ = false;
};

}  // namespace

Evaluator::Evaluator(const FieldFunction& function, std::size_t fields, const StreamKey& key)
    : function_(function),
      noise_(key, Purpose::real_inputs, position_of(TestStream::noise)),
      coordinates_(fields),
      fields_(fields),
      example_{.lanes = kMaxLanes, .along = fields_} {}

void Evaluator::draw_noise() {
  if (!function_.noise_mean) return;
  noise_.normals(example_.normal.value);
  noise_.uniforms(example_.uniform.value);
}

void Evaluator::find_fields(const Matrix& loadings) {
  const std::size_t count = fields_.size();
  for (std::size_t k = 0; k < count; ++k) {
    std::array<Pack, kMaxLanes / kPackSize> sums = zero_packs<kMaxLanes / kPackSize>();
    double length = 0;
    for (std::size_t j = 0; j < count; ++j) {
      const double loading = loadings(k, j);
      if (loading == 0) continue;
      length += std::abs(loading);
      for (std::size_t n = 0; n < sums.size(); ++n)
        sums[n] = fma(Pack(loading), load(&coordinates_[j][n * kPackSize]), sums[n]);
    }
    for (std::size_t n = 0; n < sums.size(); ++n) {
      const std::size_t i = n * kPackSize;
      const Pack size = abs(load(&coordinates_.front()[i])) + abs(load(&coordinates_.back()[i]));
      const auto is_rounding = abs(sums[n]) < kRoundedField * length * size;
      store(&fields_[k][i], select(is_rounding, Pack(0.0), sums[n]));
    }
  }
}

const Lanes& Evaluator::values(const Matrix& loadings) {
  find_fields(loadings);
  function_.values(example_, values_);
  return values_;
}

NormalMeans::NormalMeans(const FieldFunction& function, std::size_t fields, const StreamKey& key)
    : function_(function),
      evaluator_(function, fields, key),
      normals_(fields),
      random_(key, Purpose::real_inputs, position_of(TestStream::shifts)) {}

std::vector<double> NormalMeans::operator()(std::span<const Matrix> loadings, bool of_size) {
  std::vector<double> means(loadings.size());
  if (function_.is_cheap) {
    std::ranges::transform(loadings, means.begin(), std::cref(function_.closed_form));
    return means;
  }
  std::vector<std::uint64_t> shifts(evaluator_.coordinates().size());
  for (std::uint64_t& shift : shifts) shift = random_.bits();
  for (std::size_t first = 0; first < kNormalPoints; first += kMaxLanes) {
    normals_.fill(shifts, first, evaluator_.coordinates());
    evaluator_.draw_noise();
    for (std::size_t n = 0; n < means.size(); ++n) {
      const Lanes& values = evaluator_.values(loadings[n]);
      FourSums sum;
      for_each_pack(kMaxLanes, [&](std::size_t i) {
        sum.add(i, of_size ? abs(load(&values[i])) : load(&values[i]));
      });
      means[n] += sum.total() / kNormalPoints;
    }
  }
  return means;
}

double NormalMeans::nanoseconds() const {
  const auto fields = static_cast<double>(evaluator_.fields().size());
  return function_.is_cheap
             ? 40 * fields * fields
             : kNormalPoints * (function_.nanoseconds + fields * (0.5 + 0.1 * fields));
}

Averaging::Averaging(const RealInputs& real, const FieldFunction& averaged,
                     double for_normal_inputs)
    : inputs(real),
      function(averaged),
      normal_mean(for_normal_inputs),
      usual_error(formula::kUsualError) {
  if (!function.may_be_negative) return;
  const auto sampled = [&](bool of_size) {
    return NormalMeans(function, fields(), inputs.key())({&inputs.loadings(), 1}, of_size)[0];
  };
  cancelled_ = sampled(true) - std::abs(sampled(false));
}

Average Averaging::settle(std::size_t least, double nanoseconds_each,
                          const std::function<void(std::vector<Draw>&)>& draw,
                          double most_work) const {
  if (!std::isfinite(normal_mean)) return {};
  Tally tally(normal_mean);
  std::vector<Draw> draws;
  const double most = most_work / nanoseconds_each;
  double unheeded = 0;
  for (auto wanted = static_cast<double>(least);;) {
    while (tally.count < wanted) {
      draws.clear();
      draw(draws);
      tally.add(draws);
      unheeded += nanoseconds_each * static_cast<double>(draws.size());
      if (unheeded < 2e6) continue;
      inputs.heed();
      unheeded = 0;
    }
    if (!std::isfinite(tally.mean())) return {};
    // How many draws would reach an error.
    const auto needed_for = [&](double relative) {
      const double own = tally.error() / (relative * size_at(tally.mean()) + kLeastError);
      const double seen =
          tally.witness_error() / (kWitnessError * size_at(normal_mean) + kLeastError);
      return tally.count * std::pow(std::max(own, seen), 2);
    };
    const double usual = needed_for(usual_error);
    const double needed = std::max(
        {std::min(needed_for(aim_for(inputs.key().size)), kCheapDraws / nanoseconds_each),
         std::min(usual, kMostDraws / nanoseconds_each), needed_for(formula::kLargestError)});
    if (needed <= tally.count) return {tally.mean()};
    // The first draws may well overstate what is needed.
    if (!(needed <= (tally.count < most / 100 ? 100 : 1.2) * most) || tally.count >= 1.2 * most)
      return {.reason = "too many test inputs would be needed to find it to 0.5% on these inputs"};
    wanted = std::clamp(1.1 * needed, 1.25 * tally.count, 8 * tally.count);
  }
}

}  // namespace learnsweep
