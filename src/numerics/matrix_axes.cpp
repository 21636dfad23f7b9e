// The eigenvalues and axes of a symmetric matrix: Householder's reflections make it tridiagonal,
// and QR steps make it diagonal.
#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <numeric>
#include <utility>

#include "learnsweep/numerics/simd.hpp"
#include "learnsweep/numerics/vector_algebra.hpp"
#include "numerics/matrix.hpp"
#include "numerics/partial_sums.hpp"

namespace learnsweep {
namespace {

/// The start of the block of kPadding entries that holds this one.
std::size_t block_of(std::size_t i) {
  return i - i % kPadding;
}

/// Divides the lower triangle by a power of two, so that squares stay in range, and returns that.
double take_out_unit(Matrix& symmetric) {
  double largest = 0;
  for (std::size_t j = 0; j < symmetric.columns(); ++j) {
    for (std::size_t i = j; i < symmetric.rows(); ++i)
      largest = std::max(largest, std::abs(symmetric(i, j)));
  }
  if (!std::isnormal(largest)) return 1;
  const double unit = std::ldexp(1.0, std::ilogb(largest));
  for (std::size_t j = 0; j < symmetric.columns(); ++j)
    scale(symmetric.column(j).subspan(j), 1 / unit);
  return unit;
}

/// Turns x, which is 0 before `first`, into the v for which I − v vᵀ takes x to a multiple of that
/// axis. Returns the multiple. If the other entries are mere `rounding`, v is 0.
double make_reflection(std::span<double> x, std::size_t first, double rounding) {
  const std::span tail = x.subspan(block_of(first));
  const double lead = std::exchange(x[first], 0);
  const double others = dot(tail, tail);
  if (others <= std::max(rounding * rounding, 1e-200)) {
    std::ranges::fill(tail, 0.0);
    return lead;
  }
  const double image = -std::copysign(std::sqrt(lead * lead + others), lead);
  x[first] = lead - image;
  scale(tail, 1 / std::sqrt(image * (image - lead)));
  return image;
}

/// A reflection on both sides of S, which subtracts v wᵀ + w vᵀ.
struct Reflection {
  Vector v;
  Vector w;

  /// Applies it to column j, and adds that column's part of S·next to `product`, all in one pass.
  /// The blocks on the diagonal hold both triangles.
  void apply(std::span<double> column, std::size_t j, const double* next, double* product) const {
    const Pack own_v(-v[j]);
    const Pack own_w(-w[j]);
    const double* all_v = v.data();
    const double* all_w = w.data();
    PartialSums sums;
    Pack share(0.0);
    const Pack below(next[j]);
    for (std::size_t block = block_of(j); block < column.size(); block += kPadding, share = below) {
#pragma GCC unroll 8
      for (std::size_t k = 0; k < kPartialPacks; ++k) {
        const std::size_t i = block + k * kPackSize;
        const Pack entry =
            fma(own_v, load(all_w + i), fma(own_w, load(all_v + i), load(&column[i])));
        store(&column[i], entry);
        sums.add(k, entry, load(next + i));
        store(product + i, fma(entry, share, load(product + i)));
      }
    }
    product[j] += sums.total();
  }
};

/// Leaves the vector of reflection k in column k. A matrix of low rank needs only about that many.
void tridiagonalise(Matrix& matrix, Vector& diagonal, Vector& beside) {
  const std::size_t size = matrix.rows();
  double squares = 0;
  for (std::size_t j = 0; j < size; ++j) {
    for (std::size_t i = block_of(j); i < j; ++i) matrix(i, j) = matrix(j, i);
    const std::span lower = matrix.column(j).subspan(block_of(j));
    squares += dot(lower, lower);
  }
  const double rounding = std::numeric_limits<double>::epsilon() * std::sqrt(squares);
  Reflection last{Vector(padded(size)), Vector(padded(size))};
  Vector product(padded(size));
  for (std::size_t k = 0; k < size; ++k) {
    const std::span v = matrix.column(k);
    scale_and_add(1, v, -last.v[k], last.w);
    scale_and_add(1, v, -last.w[k], last.v);
    diagonal[k] = v[k];
    if (k + 1 == size) return;
    std::fill_n(v.begin(), k + 1, 0.0);
    beside[k] = make_reflection(v, k + 1, rounding);
    if (v[k + 1] == 0 && std::ranges::all_of(last.v, [](double x) { return x == 0; })) continue;
    std::ranges::fill(product, 0.0);
    for (std::size_t j = k + 1; j < size; ++j)
      last.apply(matrix.column(j), j, v.data(), product.data());
    scale_and_add(1, product, -dot(product, v) / 2, v);
    std::ranges::copy(v, last.v.begin());
    std::swap(last.w, product);
  }
}

/// The rows and then one of ones, in the basis of the tridiagonal matrix.
Matrix reflected_with_ones(const Matrix& reflections, const Matrix& rows) {
  constexpr std::size_t kRowsAtOnce = 16;
  const std::size_t size = rows.columns();
  Matrix reflected(rows.rows() + 1, size);
  Matrix some(size, std::min(kRowsAtOnce, reflected.rows()));
  for (std::size_t first = 0; first < reflected.rows(); first += kRowsAtOnce) {
    const std::size_t count = std::min(kRowsAtOnce, reflected.rows() - first);
    for (std::size_t j = 0; j < size; ++j) {
      for (std::size_t n = 0; n < count; ++n)
        some(j, n) = first + n < rows.rows() ? rows(first + n, j) : 1;
    }
    for (std::size_t k = 0; k + 2 < size; ++k) {
      if (reflections(k + 1, k) == 0) continue;
      const std::span v = reflections.column(k).subspan(block_of(k + 1));
      for (std::size_t n = 0; n < count; ++n) {
        const std::span row = some.column(n).subspan(block_of(k + 1));
        scale_and_add(1, row, -dot(row, v), v);
      }
    }
    for (std::size_t j = 0; j < size; ++j) {
      for (std::size_t n = 0; n < count; ++n) reflected(first + n, j) = some(j, n);
    }
  }
  return reflected;
}

/// One implicit QR step with Wilkinson's shift, on the block from `first` to `last` of a
/// tridiagonal matrix. It turns `rows` along with it.
void shifted_qr_step(Vector& diagonal, Vector& beside, std::size_t first, std::size_t last,
                     Matrix& rows) {
  const double gap = (diagonal[last - 1] - diagonal[last]) / 2;
  const double corner = beside[last - 1];
  double lead =
      diagonal[first] - diagonal[last] +
      corner * corner / (gap + std::copysign(std::sqrt(gap * gap + corner * corner), gap));
  double bulge = beside[first];
  const std::size_t count = rows.rows();
  for (std::size_t k = first; k < last; ++k) {
    const double length = std::sqrt(lead * lead + bulge * bulge);
    const double c = length > 0 ? lead / length : 1;
    const double s = length > 0 ? bulge / length : 0;
    if (k > first) beside[k - 1] = length;
    const double spread = diagonal[k + 1] - diagonal[k];
    const double passed = s * (s * spread + 2 * c * beside[k]);
    diagonal[k] += passed;
    diagonal[k + 1] -= passed;
    lead = beside[k] = c * s * spread + (c * c - s * s) * beside[k];
    if (k + 1 < last) {
      bulge = s * beside[k + 1];
      beside[k + 1] *= c;
    }
    const std::span left = rows.column(k);
    const std::span right = rows.column(k + 1);
    for (std::size_t i = 0; i < count; i += kPackSize) {
      const Pack x = load(&left[i]);
      const Pack y = load(&right[i]);
      store(&left[i], fma(Pack(c), x, s * y));
      store(&right[i], fma(Pack(c), y, -s * x));
    }
  }
}

}  // namespace

Matrix semidefinite_root(const Matrix& symmetric, double floor) {
  const std::size_t size = symmetric.rows();
  Matrix root = Matrix::scaled_identity(size, 1);
  const Vector values = diagonalise(symmetric, root);
  for (std::size_t j = 0; j < size; ++j) {
    const bool vanishes = values[j] <= floor * static_cast<double>(size);
    scale(root.column(j).first(size), vanishes ? 0 : std::sqrt(values[j]));
  }
  for (std::size_t j = 0; j < size / 2; ++j)
    std::ranges::swap_ranges(root.column(j), root.column(size - 1 - j));
  return root;
}

Vector diagonalise(Matrix symmetric, Matrix& rows) {
  const std::size_t size = symmetric.rows();
  if (size == 0) return {};
  const double unit = take_out_unit(symmetric);
  Vector diagonal(size);
  Vector beside(size);
  tridiagonalise(symmetric, diagonal, beside);
  Matrix turned = reflected_with_ones(symmetric, rows);
  symmetric = Matrix(0, 0);
  rows = Matrix(0, 0);

  double largest = 0;
  for (std::size_t i = 0; i < size; ++i)
    largest = std::max(largest, std::abs(diagonal[i]) + std::abs(beside[i]));
  const auto couples = [&](std::size_t i) {
    return std::abs(beside[i]) > std::numeric_limits<double>::epsilon() * largest;
  };
  for (std::size_t last = size - 1; last > 0;) {
    std::size_t first = last;
    while (first > 0 && couples(first - 1)) --first;
    if (first == last) {
      --last;
    } else {
      shifted_qr_step(diagonal, beside, first, last, turned);
    }
  }

  // Rounding alone could decide the order and the signs. A state that is saved along the axes must
  // mean the same to a program that rounds in another way.
  std::vector<std::size_t> order(size);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater{}, [&](std::size_t j) { return diagonal[j]; });
  Vector values(padded(size));
  const std::size_t ones = turned.rows() - 1;
  rows = Matrix(ones, size);
  for (std::size_t j = 0; j < size; ++j) {
    values[j] = unit * diagonal[order[j]];
    const double sign = std::copysign(1.0, turned(ones, order[j]));
    for (std::size_t i = 0; i < ones; ++i) rows(i, j) = sign * turned(i, order[j]);
  }
  return values;
}

PrincipalAxes::PrincipalAxes(Matrix covariance)
    : directions_(Matrix::scaled_identity(covariance.rows(), 1)),
      variances_(diagonalise(std::move(covariance), directions_)) {
  for (double& variance : variances_) variance = std::max(variance, 0.0);
}

Vector PrincipalAxes::components_of(std::span<const double> x) const {
  Vector components(variances_.size());
  for (std::size_t j = 0; j < directions_.columns(); ++j)
    components[j] = dot(directions_.column(j), x);
  return components;
}

Vector PrincipalAxes::vector_with(std::span<const double> components) const {
  Vector vector(variances_.size());
  for (std::size_t j = 0; j < directions_.columns(); ++j)
    scale_and_add(1, vector, components[j], directions_.column(j));
  return vector;
}

}  // namespace learnsweep
