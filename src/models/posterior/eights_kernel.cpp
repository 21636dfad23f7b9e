#include "models/posterior/eights_kernel.hpp"

#include <algorithm>
#include <array>

#include "learnsweep/numerics/simd.hpp"
#include "learnsweep/numerics/vector_algebra.hpp"

namespace learnsweep {
namespace {

constexpr std::size_t kEight = EightsKernel::Block::kCapacity;
constexpr std::size_t kEightPacks = kEight / kPackSize;

/// One number for each example.
using Eight = std::array<double, kEight>;
using ByComponent = EightsKernel::ByComponent;
/// The same, example by example.
using ByExample = std::array<std::array<double, EightsKernel::kRoom>, kEight>;

/// Calls `body` with each number below Count, and leaves no loop.
template <std::size_t Count, class Body>
[[gnu::always_inline, gnu::flatten]] inline void unrolled(const Body& body) {
  [&]<std::size_t... N>(std::index_sequence<N...>) {
    (body(N), ...);
  }
  (std::make_index_sequence<Count>());
}

/// Sums of Rows products of a number and an Eight, in registers.
template <std::size_t Rows>
class EightSums {
 public:
  [[gnu::always_inline]] EightSums() {
#pragma GCC unroll 32
    for (Pack& sum : sums_) sum = Pack(0.0);
  }

  template <class Factor>
  [[gnu::always_inline]] void add(const Factor& factor, const Eight& x) {
#pragma GCC unroll 32
    for (std::size_t n = 0; n < sums_.size(); ++n)
      sums_[n] =
          fma(Pack(factor(n / kEightPacks)), load(&x[n % kEightPacks * kPackSize]), sums_[n]);
  }

  [[gnu::always_inline]] void store_to(Eight* rows) const {
#pragma GCC unroll 32
    for (std::size_t n = 0; n < sums_.size(); ++n)
      store(&rows[n / kEightPacks][n % kEightPacks * kPackSize], sums_[n]);
  }

 private:
  std::array<Pack, Rows * kEightPacks> sums_;
};

/// C x, from the lower triangle. The last block of rows overlaps the one before it.
[[gnu::flatten, gnu::noinline]] void multiply_eight(const Matrix& symmetric, const ByComponent& x,
                                                    ByComponent& out) {
  constexpr std::size_t kRows = 5;
  const std::size_t size = symmetric.columns();
  const std::size_t stride = padded(size);
  const double* const c = symmetric.view().data;
  for (std::size_t block = 0; block < size; block += kRows) {
    const std::size_t first = std::min(block, size - kRows);
    EightSums<kRows> sums;
    for (std::size_t j = 0; j <= first; ++j)
      sums.add([row = c + j * stride + first](std::size_t n) { return row[n]; }, x[j]);
#pragma GCC unroll 4
    for (std::size_t m = 1; m < kRows - 1; ++m) {
      const double* const corner = c + first * (stride + 1);
      sums.add(
          [=](std::size_t n) { return m < n ? corner[m * stride + n] : corner[n * stride + m]; },
          x[first + m]);
    }
    for (std::size_t j = first + kRows - 1; j < size; ++j)
      sums.add([=, row = c + first * stride + j](std::size_t n) { return row[n * stride]; }, x[j]);
    sums.store_to(&out[first]);
  }
}

/// Row i is the product of vector i of the first set with each of the second.
[[gnu::flatten, gnu::noinline]] std::array<Eight, kEight> products_of(
    std::size_t size, const ByComponent& x, const ByComponent& directions) {
  std::array<Eight, kEight> products;
  for (const std::size_t first : {0U, 4U}) {
    EightSums<4> sums;
    for (std::size_t j = 0; j < size; ++j)
      sums.add([&](std::size_t n) { return x[j][first + n]; }, directions[j]);
    sums.store_to(&products[first]);
  }
  return products;
}

/// The lower triangle of C ← keep·C + Σ gain·k kᵀ. The tiles also touch a little of the upper one.
template <std::size_t Packs>
void add_tiles(Matrix& symmetric, double keep, const ByExample& k, const Eight& gains,
               std::size_t row) {
  constexpr std::size_t kColumns = 4;
  const std::size_t size = symmetric.columns();
  const std::size_t stride = padded(size);
  std::array<std::array<Pack, Packs>, kEight> weighted;
  for (std::size_t b = 0; b < kEight; ++b)
    unrolled<Packs>(
        [&](std::size_t n) { weighted[b][n] = gains[b] * load(&k[b][row + n * kPackSize]); });
  const std::size_t end = std::min(size, row + Packs * kPackSize);
  const auto add_tile = [&]<std::size_t Columns>(std::size_t column)
      __attribute__((always_inline)) {
    double* const corner = symmetric.data() + column * stride + row;
    const auto place = [=](std::size_t n) {
      return corner + n / Packs * stride + n % Packs * kPackSize;
    };
    std::array<Pack, Packs * Columns> tile;
    // C comes last, so that its way from the second cache takes no time of its own.
    unrolled<Packs * Columns>([&](std::size_t n) {
      tile[n] = weighted[0][n % Packs] * k[0][column + n / Packs];
      if (n % Packs != 1) __builtin_prefetch(place(n));
    });
#pragma GCC unroll 1
    for (std::size_t b = 1; b < kEight; ++b) {
      unrolled<Packs * Columns>([&](std::size_t n) {
        tile[n] = fma(weighted[b][n % Packs], Pack(k[b][column + n / Packs]), tile[n]);
      });
    }
    unrolled<Packs * Columns>(
        [&](std::size_t n) { store(place(n), fma(Pack(keep), load(place(n)), tile[n])); });
  };
  std::size_t column = 0;
  for (; column + kColumns <= end; column += kColumns)
    add_tile.template operator()<kColumns>(column);
  for (; column < end; ++column) add_tile.template operator()<1>(column);
}

[[gnu::flatten, gnu::noinline]] void add_eight_squares(Matrix& symmetric, double keep,
                                                       const ByExample& k, const Eight& gains) {
  const std::size_t packs = (symmetric.columns() + kPackSize - 1) / kPackSize;
  std::size_t pack = 0;
  // The narrow tiles go where the rows are short.
  for (; pack < packs % 3; ++pack) add_tiles<1>(symmetric, keep, k, gains, pack * kPackSize);
  for (; pack < packs; pack += 3) add_tiles<3>(symmetric, keep, k, gains, pack * kPackSize);
}

/// Turns each C x into that with the C of its own turn, had the earlier examples taught nothing.
void fade_directions(std::size_t size, const Forgetting& forgetting, const ByComponent& x,
                     ByComponent& directions) {
  alignas(64) Eight kept;
  alignas(64) Eight added;
  for (std::size_t b = 0; b < kEight; ++b) {
    kept[b] = forgetting.after(b).covariance;
    added[b] = forgetting.after(b).prior;
  }
  for (std::size_t j = 0; j < size; ++j) {
    for (std::size_t b = 0; b < kEight; b += kPackSize) {
      store(&directions[j][b],
            fma(load(&added[b]), load(&x[j][b]), load(&kept[b]) * load(&directions[j][b])));
    }
  }
}

}  // namespace

EightsKernel::Block& EightsKernel::project(MatrixView inputs) {
  const std::size_t size = inputs.rows;
  block_.count = inputs.columns;
  // Missing examples repeat the last, and get no gain.
  block_.gains = {};
  std::array<const double*, kEight> columns{};
  for (std::size_t b = 0; b < kEight; ++b)
    columns[b] = inputs.column(std::min(b, block_.count - 1)).data();
  alignas(64) ByComponent x;
  for (std::size_t j = 0; j < size; ++j)
    unrolled<kEight>([&](std::size_t b) { x[j][b] = columns[b][j]; });
  multiply_eight(covariance_, x, directions_);
  if (forgetting_) fade_directions(size, forgetting_, x, directions_);
  // Without forgetting these are equal but for rounding.
  block_.products =
      forgetting_ ? products_of(size, directions_, x) : products_of(size, x, directions_);
  for (std::size_t b = 0; b < block_.count; ++b)
    block_.fields[b] = forgetting_.after(b).mean * dot(mean_, inputs.column(b));
  return block_;
}

void EightsKernel::move() {
  const std::size_t size = covariance_.columns();
  alignas(64) ByExample k;
  for (std::size_t j = 0; j < size; ++j)
    unrolled<kEight>([&](std::size_t b) { k[b][j] = directions_[j][b]; });
  Eight covariance_gains;
  for (std::size_t b = 0; b < kEight; ++b) {
    std::fill(&k[b][size], &k[b][padded(size)], 0.0);
    covariance_gains[b] = block_.gains[b].covariance;
  }
  const Fading fading = forgetting_.after(block_.count);
  double* const mean = mean_.data();
  for (std::size_t j = 0; j < size; j += kPackSize) {
    std::array<Pack, kEight> own;
    Pack sum = fading.mean * load(mean + j);
#pragma GCC unroll 8
    for (std::size_t b = 0; b < kEight; ++b) {
      own[b] = load(&k[b][j]);
#pragma GCC unroll 8
      for (std::size_t i = 0; i < b; ++i) own[b] = fma(Pack(block_.products[i][b]), own[i], own[b]);
      store(&k[b][j], own[b]);
      sum = fma(Pack(block_.gains[b].mean), own[b], sum);
    }
    store(mean + j, sum);
  }
  add_eight_squares(covariance_, fading.covariance, k, covariance_gains);
  if (forgetting_) covariance_.add_to_diagonal(fading.prior);
}

}  // namespace learnsweep
