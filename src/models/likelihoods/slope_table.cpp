// The cells are cut by the leading bits of two doubles, so that finding one needs no logarithm. A
// band has its range of v/width² + ¼. Along it, a cell has its range of |d|/s + 4, where d is h for
// a classifier and h − y otherwise, and s² = v + width² at the band's start.
#include "models/likelihoods/slope_table.hpp"

#include <array>
#include <atomic>
#include <bit>
#include <cmath>
#include <numbers>
#include <tuple>

#include "learnsweep/numerics/simd.hpp"
#include "models/likelihoods/entries.hpp"
#include "models/likelihoods/formula_likelihood.hpp"
#include "models/likelihoods/one_slope.hpp"

namespace learnsweep {
namespace {

constexpr std::size_t kPowers = 8;
/// A cell whose last Chebyshev terms are larger is left to the quadrature.
constexpr double kLargestLastTerms = 3e-8;

/// The numbers from `offset` on, in 2^`bits` intervals for each doubling.
struct Ruler {
  double offset;
  unsigned bits;
  std::size_t intervals;

  struct Place {
    std::size_t interval;
    double within;  ///< from −1 to 1
  };

  /// Anything negative or NaN lies past the last interval.
  [[nodiscard]] Place place(double x) const {
    const std::uint64_t word =
        std::bit_cast<std::uint64_t>(x + offset) - std::bit_cast<std::uint64_t>(offset);
    const auto rest = static_cast<std::int64_t>(word << (12 + bits) >> 1U);
    return {word >> (52 - bits), static_cast<double>(rest) * 0x1p-62 - 1};
  }

  [[nodiscard]] double number(std::size_t interval, double within) const {
    const auto start = [this](std::uint64_t n) {
      return std::bit_cast<double>(std::bit_cast<std::uint64_t>(offset) + (n << (52 - bits)));
    };
    return std::lerp(start(interval), start(interval + 1), (within + 1) / 2) - offset;
  }
};

constexpr Ruler kBands{0.25, 2, 160};
constexpr Ruler kSlots{4, 4, 192};

using Powers = std::array<double, kPowers>;

double node_of_cell(std::size_t node) {
  return std::cos(std::numbers::pi * static_cast<double>(2 * node + 1) / (2 * kPowers));
}

/// Row n is the polynomial that is 1 at node n, and 0 at the others.
const std::array<Powers, kPowers>& cardinal_polynomials() {
  static const auto polynomials = [] {
    std::array<Powers, kPowers> rows{};
    for (std::size_t n = 0; n < kPowers; ++n) {
      Powers& row = rows[n] = {1};
      for (std::size_t other = 0; other < kPowers; ++other) {
        const double root = node_of_cell(other);
        for (std::size_t k = kPowers; other != n && k-- > 0;)
          row[k] = ((k > 0 ? row[k - 1] : 0) - root * row[k]) / (node_of_cell(n) - root);
      }
    }
    return rows;
  }();
  return polynomials;
}

}  // namespace

/// Made by whichever thread first needs it.
template <class Thing>
class OnDemand {
 public:
  OnDemand() = default;
  OnDemand(const OnDemand&) = delete;
  OnDemand& operator=(const OnDemand&) = delete;
  ~OnDemand() { delete thing_.load(); }

  template <class Make>
  Thing& get(const Make& make) {
    Thing* known = thing_.load(std::memory_order_acquire);
    if (known != nullptr) [[likely]]
      return *known;
    std::unique_ptr<Thing> made = make();
    return thing_.compare_exchange_strong(known, made.get()) ? *made.release() : *known;
  }

 private:
  std::atomic<Thing*> thing_ = nullptr;
};

struct SlopeTable::Cell {
  /// For each power of the variance's place, those of the distance's: of g1, and then of g2.
  using Row = std::array<double, 2 * kPowers>;

  /// `samples` holds values at the nodes, in the layout of the powers.
  Cell(const std::array<Row, kPowers>& samples, double scale) {
    const auto& cardinal = cardinal_polynomials();
    std::array<Row, kPowers> half{};
    for (std::size_t n = 0; n < kPowers; ++n) {
      for (std::size_t m = 0; m < 2 * kPowers; ++m) {
        for (std::size_t k = 0; k < kPowers; ++k)
          half[n][m / kPowers * kPowers + k] += cardinal[m % kPowers][k] * samples[n][m];
      }
      for (std::size_t k = 0; k < kPowers; ++k) {
        for (std::size_t m = 0; m < 2 * kPowers; ++m) rows[k][m] += cardinal[n][k] * half[n][m];
      }
    }
    // The highest power is 2⁶ times the last Chebyshev term.
    is_smooth = true;
    for (const std::size_t first : {std::size_t{0}, kPowers}) {
      double last = 0;
      for (const std::size_t low : {0U, 1U})
        last += std::abs(rows[kPowers - 1][first + low]) + std::abs(rows[low][first + kPowers - 1]);
      const double unit = first == 0 ? 1 / scale : 1 / (scale * scale);
      is_smooth &= last / 64 < kLargestLastTerms * std::max(unit, std::abs(rows[0][first]));
    }
  }

  void evaluate(double variance_place, double distance_place, double& g1, double& g2) const {
    Row sums;
    for (std::size_t i = 0; i < sums.size(); i += kPackSize) {
      Pack sum = load(&rows.back()[i]);
#pragma GCC unroll 8
      for (std::size_t k = kPowers - 1; k-- > 0;)
        sum = fma(sum, Pack(variance_place), load(&rows[k][i]));
      store(&sums[i], sum);
    }
    const auto at_distance = [x = distance_place](const double* c) {
      const double square = x * x;
      return c[0] + c[1] * x + square * (c[2] + c[3] * x) +
             square * square * (c[4] + c[5] * x + square * (c[6] + c[7] * x));
    };
    g1 = at_distance(sums.data());
    g2 = at_distance(&sums[kPowers]);
  }

  alignas(64) std::array<Row, kPowers> rows{};
  bool is_smooth;
};

struct SlopeTable::Band {
  /// For each label and each sign of the distance.
  std::array<std::array<OnDemand<Cell>, kSlots.intervals>, 4> cells;
};

struct SlopeTable::Bands {
  std::array<OnDemand<Band>, kBands.intervals> bands;
  std::array<double, kBands.intervals> inverse_scales;
};

bool SlopeTable::suits(const Likelihood& likelihood) {
  const auto* typed = dynamic_cast<const FormulaLikelihood*>(&likelihood);
  const bool is_known = typed == nullptr
                            ? is_logistic(likelihood)
                            : typed->classifies() || sees_only_residual(typed->expression());
  return is_known && likelihood.width() > 1e-100 && likelihood.is_regular();
}

SlopeTable::SlopeTable(std::shared_ptr<const Likelihood> exact)
    : exact_(std::move(exact)),
      classifies_(exact_->classifies()),
      width_(exact_->width()),
      bands_(std::make_unique<Bands>()) {
  for (std::size_t band = 0; band < kBands.intervals; ++band)
    bands_->inverse_scales[band] = 1 / (width_ * std::sqrt(1 + kBands.number(band, -1)));
}

SlopeTable::~SlopeTable() = default;

const SlopeTable::Cell* SlopeTable::cell_at(std::size_t band, std::size_t side,
                                            std::size_t slot) const {
  Band& whole = bands_->bands[band].get([] { return std::make_unique<Band>(); });
  const Cell& cell = whole.cells[side][slot].get([&] {
    const double scale = 1 / bands_->inverse_scales[band];
    std::array<Cell::Row, kPowers> samples;
    for (std::size_t n = 0; n < kPowers; ++n) {
      Powers labels;
      Powers fields;
      Powers variances;
      labels.fill(!classifies_ ? 0 : side / 2 == 0 ? 1 : -1);
      variances.fill(width_ * width_ * kBands.number(band, node_of_cell(n)));
      for (std::size_t m = 0; m < kPowers; ++m)
        fields[m] = (side % 2 == 0 ? scale : -scale) * kSlots.number(slot, node_of_cell(m));
      exact_->slopes({kPowers, labels.data(), fields.data(), variances.data(), samples[n].data(),
                      &samples[n][kPowers]});
    }
    return std::make_unique<Cell>(samples, scale);
  });
  return cell.is_smooth ? &cell : nullptr;
}

void SlopeTable::slopes(const SlopeArrays& arrays) const {
  const double inverse_square = 1 / (width_ * width_);
  for (std::size_t i = 0; i < arrays.count; ++i) {
    const double label = arrays.label[i];
    const double distance = classifies_ ? arrays.field[i] : arrays.field[i] - label;
    const Ruler::Place band = kBands.place(arrays.variance[i] * inverse_square);
    if (band.interval < kBands.intervals && (!classifies_ || std::abs(label) == 1)) {
      const Ruler::Place slot =
          kSlots.place(std::abs(distance) * bands_->inverse_scales[band.interval]);
      const std::size_t side =
          2 * std::size_t{classifies_ && std::signbit(label)} + std::size_t{std::signbit(distance)};
      const Cell* cell =
          slot.interval < kSlots.intervals ? cell_at(band.interval, side, slot.interval) : nullptr;
      if (cell != nullptr) {
        cell->evaluate(band.within, slot.within, arrays.g1[i], arrays.g2[i]);
        continue;
      }
    }
    std::tie(arrays.g1[i], arrays.g2[i]) =
        one_slope(*exact_, label, arrays.field[i], arrays.variance[i]);
  }
}

}  // namespace learnsweep
