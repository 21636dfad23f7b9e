#include "numerics/products.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "learnsweep/numerics/simd.hpp"

namespace learnsweep {
namespace {

constexpr std::size_t kTileRows = 6;
/// AVX2 has 16 registers, and the others have 32.
constexpr std::size_t kTileSums = kPackSize == 4 ? 12 : 24;
/// So many entries of B stay in the first cache while all rows of A pass by.
constexpr std::size_t kPanelSize = 2048;

/// The part of a product that one pass over the rows of A covers.
struct Panel {
  std::size_t first_term, terms;
  std::size_t first_column, end_column;
  double keep;
};

/// Works on as many tiles of Rows × Packs as fit from `column` on, and returns where they end.
template <std::size_t Rows, std::size_t Packs>
[[gnu::always_inline]] inline std::size_t add_tiles(const std::array<double*, Rows>& c,
                                                    const std::array<const double*, Rows>& a,
                                                    const Product& product, const Panel& panel,
                                                    std::size_t column) {
  const std::size_t a_step = product.a_step;
  const std::size_t b_stride = product.b_stride;
  const std::size_t a_end = panel.terms * a_step;
  const double keep = panel.keep;
  for (; column + (Packs - 1) * kPackSize < panel.end_column; column += Packs * kPackSize) {
    const auto place = [&](std::size_t n) { return c[n / Packs] + column + n % Packs * kPackSize; };
    auto sums = zero_packs<Rows * Packs>();
    if (keep != 0) {
#pragma GCC unroll 24
      for (std::size_t n = 0; n < sums.size(); ++n) sums[n] = load(place(n));
    }
    if (keep != 0 && keep != 1) {
#pragma GCC unroll 24
      for (Pack& sum : sums) sum *= keep;
    }
    const double* b = product.b + panel.first_term * b_stride + column;
#pragma GCC unroll 2
    for (std::size_t at = 0; at != a_end; at += a_step, b += b_stride) {
#pragma GCC unroll 24
      for (std::size_t n = 0; n < sums.size(); ++n)
        sums[n] = fma(Pack(a[n / Packs][at]), load(b + n % Packs * kPackSize), sums[n]);
    }
#pragma GCC unroll 24
    for (std::size_t n = 0; n < sums.size(); ++n) store(place(n), sums[n]);
  }
  return column;
}

template <std::size_t Rows>
void add_rows(const RowsOf<double>& result, const Product& product, const Panel& panel,
              std::size_t first) {
  std::array<double*, Rows> c{};
  std::array<const double*, Rows> a{};
  for (std::size_t n = 0; n < Rows; ++n) {
    c[n] = result[first + n];
    a[n] = product.a[first + n] + panel.first_term * product.a_step;
  }
  std::size_t column = panel.first_column;
  if constexpr (Rows == 1) column = add_tiles<Rows, 8>(c, a, product, panel, column);
  if constexpr (4 * Rows <= kTileSums) column = add_tiles<Rows, 4>(c, a, product, panel, column);
  column = add_tiles<Rows, 2>(c, a, product, panel, column);
  add_tiles<Rows, 1>(c, a, product, panel, column);
}

template <std::size_t... Fewer>
constexpr auto adders_by_rows(std::index_sequence<Fewer...> /*counts*/) {
  return std::array{&add_rows<Fewer + 1>...};
}

}  // namespace

void add_product(double keep, RowsOf<double> c, const Product& product) {
  static constexpr auto kAdders = adders_by_rows(std::make_index_sequence<kTileRows>());
  constexpr std::size_t kLeastPanelWidth = 32;
  if (product.rows == 0 || product.width == 0) return;
  if (product.rows == 1)
    return add_rows<1>(c, product, {0, product.terms, 0, product.width, keep}, 0);
  const std::size_t depth = kPanelSize / std::min(product.width, kLeastPanelWidth);
  const std::size_t width =
      std::max<std::size_t>(
          kPanelSize / std::clamp<std::size_t>(product.terms, 1, depth) / kLeastPanelWidth, 1) *
      kLeastPanelWidth;
  // Tiles of nearly equal heights, since a low one waits for its own sums.
  const std::size_t tiles = (product.rows + kTileRows - 1) / kTileRows;
  const std::size_t low = product.rows / tiles;
  const std::size_t higher = product.rows % tiles;
  for (std::size_t column = 0; column < product.width; column += width) {
    for (std::size_t term = 0; term == 0 || term < product.terms; term += depth) {
      const Panel panel{term, std::min(depth, product.terms - term), column,
                        std::min(column + width, product.width), term == 0 ? keep : 1};
      for (std::size_t tile = 0, row = 0; tile < tiles; ++tile) {
        const std::size_t height = low + (tile < higher ? 1 : 0);
        kAdders[height - 1](c, product, panel, row);
        row += height;
      }
    }
  }
}

}  // namespace learnsweep
