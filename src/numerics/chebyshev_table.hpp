#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cmath>
#include <cstdint>
#include <functional>
#include <memory>
#include <numbers>

#include "learnsweep/numerics/simd.hpp"

namespace learnsweep {

/// A place along one axis of a grid.
struct GridPlace {
  std::size_t interval = 0;
  double within = 0;  ///< from −1 to 1
};

/// An axis for x ≥ 0, with 2^`bits` intervals for each doubling of x + `offset`. They are cut by
/// the leading bits of that double, so that finding one needs no logarithm.
struct DoublingAxis {
  double offset;
  unsigned bits;

  /// Anything negative or NaN lies far past the intervals of ordinary numbers.
  [[nodiscard]] GridPlace place(double x) const {
    const std::uint64_t word =
        std::bit_cast<std::uint64_t>(x + offset) - std::bit_cast<std::uint64_t>(offset);
    const auto rest = static_cast<std::int64_t>(word << (12 + bits) >> 1U);
    return {word >> (52 - bits), static_cast<double>(rest) * 0x1p-62 - 1};
  }

  [[nodiscard]] double number(const GridPlace& place) const {
    const auto start = [this](std::uint64_t n) {
      return std::bit_cast<double>(std::bit_cast<std::uint64_t>(offset) + (n << (52 - bits)));
    };
    return std::lerp(start(place.interval), start(place.interval + 1), (place.within + 1) / 2) -
           offset;
  }
};

/// Chebyshev's nodes on [−1, 1], and the way from values there to a polynomial's coefficients.
template <std::size_t Terms>
struct ChebyshevBasis {
  using Square = std::array<std::array<double, Terms>, Terms>;

  static const ChebyshevBasis& get() {
    static const ChebyshevBasis basis;
    return basis;
  }

  ChebyshevBasis() {
    for (std::size_t k = 0; k < Terms; ++k) {
      const double angle = std::numbers::pi * (static_cast<double>(k) + 0.5) / Terms;
      nodes[k] = std::cos(angle);
      for (std::size_t n = 0; n < Terms; ++n) {
        to_series[n][k] = (n == 0 ? 1 : 2) * std::cos(static_cast<double>(n) * angle) / Terms;
        // T_k = 2x T_(k−1) − T_(k−2)
        to_powers[n][k] = k < 2 ? (n == k ? 1 : 0)
                                : (n > 0 ? 2 * to_powers[n - 1][k - 1] : 0) - to_powers[n][k - 2];
      }
    }
  }

  /// Applies one of the matrices to numbers that lie `stride` apart.
  static void apply(const Square& matrix, double* numbers, std::size_t stride) {
    std::array<double, Terms> result{};
    for (std::size_t k = 0; k < Terms; ++k) {
      for (std::size_t n = 0; n < Terms; ++n) result[n] += matrix[n][k] * numbers[k * stride];
    }
    for (std::size_t n = 0; n < Terms; ++n) numbers[n * stride] = result[n];
  }

  std::array<double, Terms> nodes{};
  Square to_series{};  ///< from values at the nodes
  Square to_powers{};  ///< from a series
};

/// Made by whichever thread first needs it.
template <class Thing>
class OnDemand {
 public:
  OnDemand() = default;
  OnDemand(const OnDemand&) = delete;
  OnDemand& operator=(const OnDemand&) = delete;
  ~OnDemand() { delete thing_.load(); }

  template <class Make>
  const Thing& get(const Make& make) const {
    const Thing* known = thing_.load(std::memory_order_acquire);
    return known != nullptr ? *known : keep(make);
  }

 private:
  template <class Make>
  [[gnu::noinline]] const Thing& keep(const Make& make) const {
    std::unique_ptr<Thing> made = make();
    Thing* known = nullptr;
    return thing_.compare_exchange_strong(known, made.get()) ? *made.release() : *known;
  }

  mutable std::atomic<Thing*> thing_ = nullptr;
};

struct TableAccuracy {
  /// For the last two terms of the series. It is relative for values above 1.
  double tolerance;
  int most_halvings;
  /// For a function that may be singular where x begins: so many halvings towards there are free.
  int halvings_at_origin = 0;
};

/// `Count` costly functions of x and y, as Chebyshev series on a grid of cells. A cell is fitted
/// when it is first needed, and halved until its series converges. Threads may share the table, and
/// no value depends on what was asked before. With `YTerms` = 1 the functions depend on x alone.
template <std::size_t Count, std::size_t XIntervals, std::size_t XTerms, std::size_t YIntervals = 1,
          std::size_t YTerms = 1>
class ChebyshevTable {
 public:
  using Values = std::array<double, Count>;
  using Function = std::function<Values(GridPlace x, GridPlace y)>;

  struct Found {
    Values values;
    bool has_converged;
  };

  ChebyshevTable(Function function, const TableAccuracy& accuracy)
      : function_(std::move(function)), accuracy_(accuracy) {}

  /// Both places must lie on the grid.
  [[nodiscard, gnu::always_inline]] Found at(GridPlace x, GridPlace y = {}) const {
    const Row& row = rows_[y.interval].get([] { return std::make_unique<Row>(); });
    const Cell* cell = &row[x.interval].get([this, i = x.interval, j = y.interval] {
      return fit({.intervals = {i, j}, .free_halvings = i == 0 ? accuracy_.halvings_at_origin : 0});
    });
    while (cell->is_halved) [[unlikely]] {
        double& within = cell->rough_axis == 0 ? x.within : y.within;
        const bool is_upper = within >= 0;
        within = 2 * within + (is_upper ? -1 : 1);
        cell = &cell->halves[is_upper].get(
            [this, cell, is_upper] { return fit(cell->box.half(cell->rough_axis, is_upper)); });
      }
    return {cell->sum(x.within, y.within), cell->has_converged};
  }

 private:
  static_assert(XTerms % 2 == 0);
  static constexpr std::size_t kRowLength =
      (Count * XTerms + kPackSize - 1) / kPackSize * kPackSize;

  /// The part of one of the grid's cells that a series covers.
  struct Box {
    std::array<std::size_t, 2> intervals;
    std::array<double, 2> centre{0, 0};
    std::array<double, 2> radius{1, 1};
    int halvings = 0;
    int free_halvings = 0;

    [[nodiscard]] GridPlace place(std::size_t axis, double within) const {
      return {intervals[axis], centre[axis] + radius[axis] * within};
    }

    [[nodiscard]] Box half(std::size_t axis, bool is_upper) const {
      Box part = *this;
      part.radius[axis] /= 2;
      part.centre[axis] += is_upper ? part.radius[axis] : -part.radius[axis];
      part.halvings += free_halvings > 0 ? 0 : 1;
      part.free_halvings = is_upper ? 0 : std::max(free_halvings - 1, 0);
      return part;
    }
  };

  struct Cell {
    double& term(std::size_t function, std::size_t i, std::size_t j) {
      return powers[j * kRowLength + function * XTerms + i];
    }

    [[nodiscard, gnu::always_inline]] Values sum(double x, double y) const {
      std::array<double, kRowLength> in_x;
#pragma GCC unroll 18
      for (std::size_t i = 0; i < kRowLength; i += kPackSize) {
        Pack part = load(&powers[(YTerms - 1) * kRowLength + i]);
#pragma GCC unroll 12
        for (std::size_t j = YTerms - 1; j > 0; --j)
          part = fma(part, Pack(y), load(&powers[(j - 1) * kRowLength + i]));
        store(&in_x[i], part);
      }
      // Horner's rule in x² has half as long a chain as that in x.
      Values values;
#pragma GCC unroll 3
      for (std::size_t n = 0; n < Count; ++n) {
        const auto pair = [&](std::size_t i) {
          return in_x[n * XTerms + i] + in_x[n * XTerms + i + 1] * x;
        };
        values[n] = pair(XTerms - 2);
#pragma GCC unroll 6
        for (std::size_t i = XTerms - 2; i > 0; i -= 2)
          values[n] = values[n] * (x * x) + pair(i - 2);
      }
      return values;
    }

    /// For each power of y and each function, the coefficients of the powers of x.
    alignas(64) std::array<double, YTerms * kRowLength> powers{};
    bool has_converged = false;
    bool is_halved = false;
    std::size_t rough_axis = 0;
    std::array<OnDemand<Cell>, 2> halves;
    Box box;
  };
  using Row = std::array<OnDemand<Cell>, XIntervals>;

  [[nodiscard]] std::unique_ptr<Cell> fit(const Box& box) const {
    const auto& along_x = ChebyshevBasis<XTerms>::get();
    const auto& along_y = ChebyshevBasis<YTerms>::get();
    auto cell = std::make_unique<Cell>();
    cell->box = box;
    const auto transform = [&](const auto& x_matrix, const auto& y_matrix) {
      for (std::size_t n = 0; n < Count * YTerms; ++n)
        ChebyshevBasis<XTerms>::apply(x_matrix, &cell->term(n % Count, 0, n / Count), 1);
      for (std::size_t i = 0; i < Count * XTerms; ++i)
        ChebyshevBasis<YTerms>::apply(y_matrix, &cell->powers[i], kRowLength);
    };
    for (std::size_t j = 0; j < YTerms; ++j) {
      for (std::size_t i = 0; i < XTerms; ++i) {
        const Values values =
            function_(box.place(0, along_x.nodes[i]), box.place(1, along_y.nodes[j]));
        for (std::size_t n = 0; n < Count; ++n) cell->term(n, i, j) = values[n];
      }
    }
    transform(along_x.to_series, along_y.to_series);
    judge(*cell);
    transform(along_x.to_powers, along_y.to_powers);
    return cell;
  }

  /// From the last terms along each axis, while the cell still holds its series.
  void judge(Cell& cell) const {
    std::array<double, 2> tails{};
    for (std::size_t n = 0; n < Count; ++n) {
      const double size = std::max(1.0, std::abs(cell.term(n, 0, 0)));
      for (const std::size_t back : {1U, 2U}) {
        for (std::size_t low = 0; low < std::min<std::size_t>(YTerms, 2); ++low) {
          tails[0] += std::abs(cell.term(n, XTerms - back, low)) / size;
          if constexpr (YTerms > 1) tails[1] += std::abs(cell.term(n, low, YTerms - back)) / size;
        }
      }
    }
    cell.has_converged = tails[0] + tails[1] < accuracy_.tolerance;
    cell.is_halved = !cell.has_converged && std::isfinite(tails[0] + tails[1]) &&
                     cell.box.halvings < accuracy_.most_halvings;
    cell.rough_axis = tails[1] > tails[0] ? 1 : 0;
  }

  Function function_;
  TableAccuracy accuracy_;
  std::array<OnDemand<Row>, YIntervals> rows_;
};

/// The table for smooth functions of one number from 0 to below 127, good to about 10⁻⁸.
template <std::size_t Count>
class SmoothTable {
 public:
  using Values = std::array<double, Count>;

  /// Few halvings, since a function with rounding noise would take them all.
  explicit SmoothTable(std::function<Values(double)> function)
      : table_([function = std::move(function)](
                   GridPlace x, GridPlace /*y*/) { return function(kAxis.number(x)); },
               {.tolerance = 1e-8, .most_halvings = 3, .halvings_at_origin = 20}) {}

  /// NaN outside that range.
  [[nodiscard]] Values operator()(double x) const {
    const GridPlace place = kAxis.place(x);
    if (place.interval < kDoublings) return table_.at(place).values;
    Values undefined;
    undefined.fill(NAN);
    return undefined;
  }

 private:
  static constexpr DoublingAxis kAxis{1, 0};
  static constexpr std::size_t kDoublings = 7;

  ChebyshevTable<Count, kDoublings, 12> table_;
};

}  // namespace learnsweep
