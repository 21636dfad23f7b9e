// Products, triangles and Cholesky's factor, all on `add_product`. Its rows are our columns. The
// blocks depend on the sizes alone, so the bits are the same on every processor.
#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "learnsweep/numerics/simd.hpp"
#include "learnsweep/numerics/vector_algebra.hpp"
#include "numerics/matrix.hpp"
#include "numerics/products.hpp"

namespace learnsweep {
namespace {

/// A factor is copied in strips of so many rows. In place, its columns could evict each other.
constexpr std::size_t kStrip = 32;
/// So many terms of a strip stay in the caches.
constexpr std::size_t kDepth = 128;
/// `add_product` may work on rows up to a multiple of this.
constexpr std::size_t kRowGroup = 8;

/// Part of a Matrix, from a row that is a multiple of kRowGroup down to its last.
template <class Number>
struct Corner {
  Number* first;
  std::size_t stride;

  Number& operator()(std::size_t i, std::size_t j) const { return first[j * stride + i]; }
  [[nodiscard]] Corner from(std::size_t i, std::size_t j) const { return {&(*this)(i, j), stride}; }
  [[nodiscard]] RowsOf<Number> columns() const { return {first, stride}; }
};

Corner<double> written(Matrix& matrix) {
  return {matrix.data(), padded(matrix.rows())};
}

Corner<const double> read(MatrixView view) {
  return {view.data, padded(view.rows)};
}

void copy_strip(Corner<const double> from, std::size_t rows, std::size_t columns,
                Corner<double> to) {
  for (std::size_t j = 0; j < columns; ++j) {
    if (rows == kStrip) {
#pragma GCC unroll 16
      for (std::size_t i = 0; i < kStrip; i += kPackSize) store(&to(i, j), load(&from(i, j)));
    } else {
      for (std::size_t i = 0; i < rows; i += kPackSize) store(&to(i, j), load(&from(i, j)));
    }
  }
}

/// to(i, j) = from(j, i)
void copy_transposed(Corner<const double> from, std::size_t rows, std::size_t columns,
                     Corner<double> to) {
  std::size_t i = 0;
  for (; i + 4 <= rows; i += 4) {
    for (std::size_t j = 0; j < columns; ++j) {
      const std::array four{from(j, i), from(j, i + 1), from(j, i + 2), from(j, i + 3)};
      std::ranges::copy(four, &to(i, j));
    }
  }
  for (; i < rows; ++i) {
    for (std::size_t j = 0; j < columns; ++j) to(i, j) = from(j, i);
  }
}

/// A X, where `copy(i, j, rows, columns, strip)` fetches the part of A that begins at (i, j).
template <class Copy>
Matrix product_by_strips(std::size_t rows, MatrixView x, const Copy& copy) {
  Matrix product(rows, x.columns);
  if (x.columns == 0) return product;
  Vector strip(kStrip * std::min(kDepth, x.rows));
  for (std::size_t j = 0; j < x.rows; j += kDepth) {
    const std::size_t terms = std::min(kDepth, x.rows - j);
    for (std::size_t i = 0; i < rows; i += kStrip) {
      const std::size_t height = std::min(kStrip, rows - i);
      if (height < kStrip) std::ranges::fill(strip, 0.0);
      copy(i, j, height, terms, Corner<double>{strip.data(), kStrip});
      add_product(
          1, written(product).from(i, 0).columns(),
          {x.columns, terms, height, read(x).from(j, 0).columns(), 1, strip.data(), kStrip});
    }
  }
  return product;
}

/// Adds Σ_t weight_t x_t x_tᵀ to the lower triangle of a sum's first `columns`.
void add_lower(Corner<double> sum, std::size_t rows, std::size_t columns, Corner<const double> x,
               std::span<const double> weights) {
  constexpr std::size_t kColumns = 3 * kStrip;
  constexpr std::size_t kHalf = kStrip / 2;
  const std::size_t depth = std::min(kDepth, weights.size());
  Vector strips((rows + kStrip - 1) / kStrip * kStrip * depth);
  Matrix factors(depth, std::min(kColumns, columns));
  for (std::size_t t = 0; t < weights.size(); t += depth) {
    const std::size_t terms = std::min(depth, weights.size() - t);
    for (std::size_t i = 0; i < rows; i += kStrip)
      copy_strip(x.from(i, t), std::min(kStrip, rows - i), terms, {&strips[i * depth], kStrip});
    for (std::size_t j = 0; j < columns; j += kColumns) {
      const std::size_t count = std::min(kColumns, columns - j);
      copy_transposed(x.from(j, t), terms, count, written(factors));
      for (std::size_t n = 0; n < count; ++n) {
        const std::span column = factors.column(n);
        for (std::size_t k = 0; k < terms; ++k) column[k] *= weights[t + k];
      }
      for (std::size_t i = j, height = 0; i < rows; i += height) {
        // Lower strips waste less above the diagonal.
        height = std::min(i < j + kColumns ? kHalf : kStrip, rows - i);
        add_product(1, sum.from(i, j).columns(),
                    {std::min(count, i + height - j), terms, height, read(factors.view()).columns(),
                     1, &strips[(i - i % kStrip) * depth + i % kStrip], kStrip});
      }
    }
  }
}

/// X ← X L⁻ᵀ. A column gathers the negative of its result, since the kernel only adds.
void divide_by_triangle(Corner<double> x, std::size_t rows, std::size_t columns,
                        Corner<const double> lower, bool has_unit_diagonal) {
  constexpr std::size_t kColumns = 6;
  const auto gather = [&](double keep, std::size_t j, std::size_t count, std::size_t first) {
    add_product(
        keep, x.from(0, j).columns(),
        {count, j - first, rows, {&lower(j, first), 1}, lower.stride, &x(0, first), x.stride});
  };
  for (std::size_t first = 0; first < columns; first += kColumns) {
    const std::size_t count = std::min(kColumns, columns - first);
    gather(-1, first, count, 0);
    for (std::size_t j = first; j < first + count; ++j) {
      gather(1, j, 1, first);
      scale({&x(0, j), rows}, has_unit_diagonal ? -1 : -1 / lower(j, j));
    }
  }
}

/// Turns some columns into those of L, once the earlier ones have been taken out of them. False if
/// a pivot is not positive.
bool factorise(Matrix& matrix, std::size_t first, std::size_t count) {
  constexpr std::size_t kFewest = 32;
  const std::size_t size = matrix.rows();
  const Corner entries = written(matrix);
  if (count > kFewest) {
    const std::size_t half = padded(count / 2);
    const std::size_t next = first + half;
    if (!factorise(matrix, first, half)) return false;
    add_lower(entries.from(next, next), size - next, count - half,
              read(matrix.view()).from(next, first), std::vector(half, -1.0));
    return factorise(matrix, next, count - half);
  }
  for (std::size_t j = first; j < first + count; ++j) {
    const std::size_t top = j - j % kRowGroup;
    add_product(-1, entries.from(top, j).columns(),
                {1,
                 j - first,
                 size - top,
                 {&entries(j, first), 1},
                 entries.stride,
                 &entries(top, first),
                 entries.stride});
    if (!(entries(j, j) < 0)) return false;
    const double pivot = std::sqrt(-entries(j, j));
    scale({&entries(top, j), padded(size) - top}, -1 / pivot);
    std::fill_n(&entries(0, j), j, 0.0);
    entries(j, j) = pivot;
  }
  return true;
}

}  // namespace

Matrix matrix_product(const Matrix& a, MatrixView x) {
  return product_by_strips(a.rows(), x, [&](auto i, auto j, auto rows, auto columns, auto strip) {
    copy_strip(read(a.view()).from(i, j), rows, columns, strip);
  });
}

Matrix symmetric_product(const Matrix& symmetric, MatrixView x) {
  const Corner entries = read(symmetric.view());
  return product_by_strips(x.rows, x, [&](auto i, auto j, auto rows, auto columns, auto strip) {
    // The columns that begin on or below the diagonal, and those that lie wholly above it.
    const std::size_t below = std::clamp(i + rows, j, j + columns) - j;
    copy_strip(entries.from(i, j), rows, below, strip);
    if (below < columns)
      copy_transposed(entries.from(j + below, i), rows, columns - below, strip.from(0, below));
    for (std::size_t k = std::max(i, j); k < j + below; ++k) {
      for (std::size_t n = i; n < k; ++n) strip(n - i, k - j) = entries(k, n);
    }
  });
}

Matrix inner_products(MatrixView x, MatrixView y) {
  Matrix products(x.columns, y.columns);
  Matrix strip(kStrip / 2, x.rows);
  for (std::size_t i = 0; i < x.columns; i += strip.rows()) {
    const std::size_t height = std::min(strip.rows(), x.columns - i);
    if (height < strip.rows()) strip = Matrix(strip.rows(), x.rows);
    copy_transposed(read(x).from(0, i), height, x.rows, written(strip));
    add_product(0, written(products).from(i, 0).columns(),
                {i + height, x.rows, height, read(y).columns(), 1, strip.data(), strip.rows()});
  }
  return products;
}

void add_outer_products(Matrix& symmetric, MatrixView x, std::span<const double> weights) {
  add_lower(written(symmetric), x.rows, x.rows, read(x), weights.first(x.columns));
}

void divide_by_unit_triangle(Matrix& x, const Matrix& lower) {
  constexpr std::size_t kRows = 4 * kStrip;
  for (std::size_t i = 0; i < x.rows(); i += kRows) {
    divide_by_triangle(written(x).from(i, 0), std::min(kRows, x.rows() - i), x.columns(),
                       read(lower.view()), true);
  }
}

Cholesky::Cholesky(Matrix symmetric) : factor_(std::move(symmetric)) {
  std::vector<double> diagonal(factor_.rows());
  for (std::size_t i = 0; i < diagonal.size(); ++i) diagonal[i] = factor_(i, i);
  if (!factorise(factor_, 0, diagonal.size()) || !std::isfinite(factor_.trace())) return;
  smallest_pivot_ = 1;
  for (std::size_t i = 0; i < diagonal.size(); ++i)
    smallest_pivot_ = std::min(smallest_pivot_, factor_(i, i) * factor_(i, i) / diagonal[i]);
}

double Cholesky::log_determinant() const {
  double sum = 0;
  for (std::size_t i = 0; i < factor_.rows(); ++i) sum += 2 * std::log(factor_(i, i));
  return sum;
}

// Each way, a block of kPadding unknowns is found one by one, and meets the others in vectors.
void Cholesky::solve(std::span<double> x) const {
  const std::size_t size = factor_.rows();
  Vector y(padded(size));
  std::copy_n(x.begin(), size, y.begin());
  for (std::size_t j = 0; j < size; ++j) {
    const std::span column = factor_.column(j);
    const std::size_t end = padded(j + 1);
    const double found = y[j] /= column[j];
    for (std::size_t i = j + 1; i < std::min(end, size); ++i) y[i] -= found * column[i];
    if (end < size) scale_and_add(1, std::span(y).subspan(end), -found, column.subspan(end));
  }
  for (std::size_t j = size; j-- > 0;) {
    const std::span column = factor_.column(j);
    const std::size_t end = padded(j + 1);
    double rest = y[j];
    if (end < size) rest -= dot(column.subspan(end), std::span(y).subspan(end));
    for (std::size_t i = std::min(end, size) - 1; i > j; --i) rest -= column[i] * y[i];
    x[j] = y[j] = rest / column[j];
  }
}

// S⁻¹ = U Uᵀ, where U = L⁻ᵀ is upper triangular.
Matrix Cholesky::inverse() const {
  const std::size_t size = factor_.rows();
  Matrix root = Matrix::scaled_identity(size, 1);
  for (std::size_t i = 0; i < size; i += kStrip) {
    divide_by_triangle(written(root).from(i, i), std::min(kStrip, size - i), size - i,
                       read(factor_.view()).from(i, i), false);
  }
  Matrix inverse(size, size);
  for (std::size_t j = 0; j < size; j += kDepth) {
    const std::size_t end = std::min(j + kDepth, size);
    add_lower(written(inverse), end, end, read(root.view()).from(0, j), std::vector(end - j, 1.0));
  }
  inverse.mirror();
  return inverse;
}

}  // namespace learnsweep
