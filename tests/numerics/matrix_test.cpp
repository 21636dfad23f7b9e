#include "numerics/matrix.hpp"

#include <cmath>
#include <random>
#include <vector>

#include <gtest/gtest.h>

namespace learnsweep {
namespace {

/// Sizes on both sides of every block's edge, and some that are drawn.
std::vector<std::size_t> matrix_sizes() {
  std::vector<std::size_t> sizes{1, 2, 3, 8, 16, 17, 32, 33, 97, 129};
  std::mt19937 dice(29);  // NOLINT(cert-*): the same cases in each run
  for (int n = 0; n < 6; ++n) sizes.push_back(1 + dice() % 280);
  return sizes;
}

template <class Entry>
Matrix matrix_of(std::size_t rows, std::size_t columns, const Entry& entry) {
  Matrix matrix(rows, columns);
  for (std::size_t j = 0; j < columns; ++j) {
    for (std::size_t i = 0; i < rows; ++i) matrix(i, j) = entry(i, j);
  }
  return matrix;
}

Matrix drawn_matrix(std::size_t rows, std::size_t columns) {
  std::mt19937 dice(rows * 1000 + columns);
  return matrix_of(rows, columns, [&](auto, auto) { return 0x1p-31 * double(dice()) - 1; });
}

Matrix transpose_of(const Matrix& a) {
  return matrix_of(a.columns(), a.rows(), [&](auto i, auto j) { return a(j, i); });
}

/// In the order that every processor must keep.
Matrix plain_product(const Matrix& a, const Matrix& b) {
  return matrix_of(a.rows(), b.columns(), [&](auto i, auto j) {
    double sum = 0;
    for (std::size_t k = 0; k < b.rows(); ++k) sum = std::fma(a(i, k), b(k, j), sum);
    return sum;
  });
}

/// With NaN where nothing may be read.
Matrix lower_alone(const Matrix& a) {
  return matrix_of(a.rows(), a.rows(), [&](auto i, auto j) { return i >= j ? a(i, j) : NAN; });
}

/// Includes the padding, and is NaN if an entry is.
double matrix_distance(const Matrix& a, const Matrix& b, bool is_lower = false) {
  double sum = 0;
  for (std::size_t j = 0; j < a.columns(); ++j) {
    for (std::size_t i = is_lower ? j : 0; i < padded(a.rows()); ++i)
      sum += std::pow(a(i, j) - b(i, j), 2);
  }
  return std::sqrt(sum);
}

Matrix drawn_covariance(std::size_t size, std::size_t rank) {
  const Matrix x = drawn_matrix(size, rank);
  return plain_product(x, transpose_of(x));
}

TEST(Matrices, HaveProductsThatAreSummedInOrder) {
  for (const std::size_t size : matrix_sizes()) {
    for (const std::size_t count : {std::size_t{1}, 1 + size * 37 % 150}) {
      SCOPED_TRACE(testing::Message() << size << " by " << count);
      const Matrix x = drawn_matrix(size, count);
      const Matrix wide = transpose_of(x);
      Matrix symmetric = drawn_matrix(size, size);
      symmetric.mirror();
      const Matrix product = plain_product(symmetric, x);
      EXPECT_EQ(matrix_distance(matrix_product(x, wide.view()), plain_product(x, wide)), 0);
      EXPECT_EQ(matrix_distance(symmetric_product(lower_alone(symmetric), x.view()), product), 0);
      EXPECT_EQ(matrix_distance(inner_products(x.view(), product.view()),
                                plain_product(wide, product), true),
                0);
      const Matrix weights = drawn_matrix(count, 1);
      const Matrix weighted =
          matrix_of(count, size, [&](auto i, auto j) { return weights(i, 0) * wide(i, j); });
      Matrix sum = lower_alone(Matrix(size, size));
      add_outer_products(sum, x.view(), weights.column(0));
      EXPECT_EQ(matrix_distance(sum, plain_product(x, weighted), true), 0);
    }
  }
}

TEST(Matrices, AreDividedByAUnitTriangle) {
  for (const std::size_t size : matrix_sizes()) {
    const std::size_t count = 1 + size * 37 % 96;
    const Matrix drawn = drawn_matrix(count, count);
    const Matrix lower = matrix_of(
        count, count, [&](auto i, auto j) { return i > j ? drawn(i, j) / 8 : double(i == j); });
    const Matrix x = drawn_matrix(size, count);
    Matrix found = plain_product(x, transpose_of(lower));
    divide_by_unit_triangle(found, lower_alone(lower));
    EXPECT_LT(matrix_distance(found, x), 1e-12) << size;
  }
}

TEST(Matrices, AreFactorisedSolvedAndInverted) {
  for (const std::size_t size : matrix_sizes()) {
    SCOPED_TRACE(size);
    Matrix matrix = drawn_covariance(size, 2 * size + 3);
    const Cholesky factor(lower_alone(matrix));
    ASSERT_TRUE(factor.positive());
    EXPECT_LT(
        matrix_distance(plain_product(factor.factor(), transpose_of(factor.factor())), matrix),
        1e-14 * matrix.trace());
    EXPECT_LT(
        matrix_distance(plain_product(factor.inverse(), matrix), Matrix::scaled_identity(size, 1)),
        1e-12);
    const Matrix x = drawn_matrix(size, 1);
    Matrix found = plain_product(matrix, x);
    factor.solve(found.column(0).first(size));
    EXPECT_LT(matrix_distance(found, x), 1e-12);
    for (const double spoiled : {0.0, double(NAN), HUGE_VAL}) {
      matrix(size / 2, size / 2) = spoiled;
      EXPECT_FALSE(Cholesky(matrix).positive()) << spoiled;
    }
  }
}

TEST(Matrices, HaveOrthogonalAxesAndRootsAtAnyRankAndScale) {
  for (const std::size_t size : matrix_sizes()) {
    SCOPED_TRACE(size);
    const Matrix matrix = drawn_covariance(size, 1 + size * 37 % 150);
    const PrincipalAxes axes(lower_alone(matrix));
    EXPECT_LT(matrix_distance(plain_product(transpose_of(axes.directions()), axes.directions()),
                              Matrix::scaled_identity(size, 1)),
              1e-12);
    for (const double unit : {1e-100, 1.0, 1e100}) {
      const Matrix scaled =
          matrix_of(size, size, [&](auto i, auto j) { return unit * unit * matrix(i, j); });
      const Matrix found = semidefinite_root(lower_alone(scaled), 0);
      const Matrix root = matrix_of(size, size, [&](auto i, auto j) { return found(i, j) / unit; });
      EXPECT_LT(matrix_distance(plain_product(root, transpose_of(root)), matrix),
                1e-14 * matrix.trace());
    }
  }
}

TEST(Matrices, OfLowRankHaveTheEigenvaluesOfTheirSmallTwin) {
  for (const std::size_t rank : {1, 6, 40}) {
    const Matrix x = drawn_matrix(300, rank);
    const Vector large = PrincipalAxes(plain_product(x, transpose_of(x))).variances();
    const Vector small = PrincipalAxes(plain_product(transpose_of(x), x)).variances();
    for (std::size_t j = 0; j < large.size(); ++j)
      ASSERT_NEAR(large[j], j < rank ? small[j] : 0, 1e-14 * small[0]) << rank << " " << j;
  }
}

}  // namespace
}  // namespace learnsweep
