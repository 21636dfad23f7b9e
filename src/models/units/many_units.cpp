// The sum over pairs of ridges, as in mean_square.cpp, for thousands of them. One ridge meets 32
// others at a time, which are in the lanes.
// The sum is quadratic in K, but costs only as much as K/2 test inputs, too few for even 1%.
#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "learnsweep/numerics/simd.hpp"
#include "models/units/hermite_series.hpp"
#include "models/units/ridges.hpp"
#include "numerics/lane_algebra.hpp"

namespace learnsweep {
namespace {

constexpr std::size_t kPairTerms = 32;

/// E[g(u)g(v)] with both weights is Σ_n factors[n]·factors′[n]·(term n of the cosine between the
/// two directions). A closed form has one term, and the terms of a series are the powers.
struct PairedRidge {
  std::vector<double> direction;
  std::vector<double> factors;
  double tail = 0;  ///< the root mean square of what lies beyond kPairTerms
};

std::optional<PairedRidge> paired(const Ridge& ridge, std::optional<Activation> closed) {
  PairedRidge own{ridge.loadings};
  const double variance =
      std::inner_product(own.direction.begin(), own.direction.end(), own.direction.begin(), 0.0);
  const double length = std::sqrt(closed == Activation::erf ? 1 + variance : variance);
  for (double& loading : own.direction) loading = length > 0 ? loading / length : 0;
  if (closed) {
    own.factors = {ridge.weight * (closed == Activation::erf ? 1 : length)};
    return own;
  }
  Expansions series = expand(*ridge.function, ridge.bias, length, kPairTerms, false);
  if (!series.converges || !series.is_resolved) return std::nullopt;
  own.factors = std::move(series.value);
  for (double& factor : own.factors) factor *= ridge.weight;
  for (std::size_t n = kPairTerms; n < own.factors.size(); ++n)
    own.tail = std::hypot(own.tail, own.factors[n]);
  return own;
}

Pack closed_term(Activation activation, const Pack& cosine) {
  if (activation == Activation::linear) return cosine;
  const Pack c = min(max(cosine, Pack(-1.0)), Pack(1.0));
  const Pack angle = xsimd::asin(c);
  if (activation == Activation::erf) return 2 / std::numbers::pi * angle;
  return 0.5 / std::numbers::pi * fma(c, angle + std::numbers::pi / 2, sqrt((1.0 - c) * (1.0 + c)));
}

/// Up to kMaxLanes ridges, side by side.
struct RidgeBlock {
  RidgeBlock(std::span<const PairedRidge> ridges, std::size_t width, std::size_t terms)
      : directions(width), factors(terms) {
    for (std::size_t lane = 0; const PairedRidge& ridge : ridges) {
      for (std::size_t j = 0; j < ridge.direction.size(); ++j)
        directions[j][lane] = ridge.direction[j];
      for (std::size_t n = 0; n < ridge.factors.size(); ++n) factors[n][lane] = ridge.factors[n];
      tails[lane++] = ridge.tail;
    }
  }

  Lanes tails;
  std::vector<Lanes> directions;
  std::vector<Lanes> factors;
};

struct PairSums {
  /// `share` is that of each pair. The ridge may be in the block, in `own_lane`.
  void add(const PairedRidge& ridge, const RidgeBlock& block, double share, std::size_t own_lane,
           std::optional<Activation> closed) {
    Lanes cosines;
    add_combination(ridge.direction, block.directions.data(), cosines);
    auto terms = zero_packs<kMaxLanes / kPackSize>();
    for (std::size_t n = ridge.factors.size(); n-- > 0;) {
      for_each_pack(kMaxLanes, [&](std::size_t i) {
        Pack& term = terms[i / kPackSize];
        term = fma(term, load(&cosines[i]), ridge.factors[n] * load(&block.factors[n][i]));
      });
    }
    for (std::size_t i = 0; i < kMaxLanes; i += kPackSize) {
      const Pack factor = closed ? share * closed_term(*closed, load(&cosines[i])) : Pack(share);
      store(&sum[i], fma(factor, terms[i / kPackSize], load(&sum[i])));
    }
    if (ridge.tail == 0) return;
    if (own_lane < kMaxLanes) cosines[own_lane] = 0;  // there the series is complete
    for_each_pack(kMaxLanes, [&](std::size_t i) {
      Pack power = load(&cosines[i]);
      for (std::size_t n = 1; n < kPairTerms; n *= 2) power *= power;
      store(&doubt[i], fma(share * ridge.tail * load(&block.tails[i]), power, load(&doubt[i])));
    });
  }

  Lanes sum;
  Lanes doubt;  ///< a bound on the terms beyond kPairTerms
};

}  // namespace

std::optional<double> half_mean_square_of_many(std::span<const Ridge> ridges,
                                               const std::function<void()>& heed) {
  const std::optional<Activation> closed = common_activation(ridges);
  std::vector<PairedRidge> all;
  std::size_t width = 0;
  std::size_t terms = 0;
  double size = 0;
  for (const Ridge& ridge : ridges) {
    if (all.size() % 256 == 255) heed();
    std::optional<PairedRidge> own = paired(ridge, closed);
    if (!own) return std::nullopt;
    width = std::max(width, own->direction.size());
    terms = std::max(terms, own->factors.size());
    size += std::sqrt(mehler_sum(own->factors, own->factors, 1.0));
    all.push_back(std::move(*own));
  }
  double error = 0;
  double doubt = 0;
  for (std::size_t first = 0; first < all.size(); first += kMaxLanes) {
    heed();
    const std::size_t count = std::min(kMaxLanes, all.size() - first);
    const RidgeBlock block({&all[first], count}, width, terms);
    PairSums sums;
    for (std::size_t a = first; a < all.size(); ++a)
      sums.add(all[a], block, a < first + count ? 0.5 : 1, a - first, closed);
    error = std::accumulate(&sums.sum[0], &sums.sum[0] + kMaxLanes, error);
    doubt = std::accumulate(&sums.doubt[0], &sums.doubt[0] + kMaxLanes, doubt);
  }
  const double rounding = (closed ? 1e-15 : 1e-12) * size * size;
  return doubt + rounding <= 1e-3 * error ? std::optional(error) : std::nullopt;
}

}  // namespace learnsweep
