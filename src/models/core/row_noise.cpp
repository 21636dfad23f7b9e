#include "models/core/row_noise.hpp"

#include <cmath>
#include <utility>

#include "learnsweep/numerics/vector_algebra.hpp"
#include "models/core/overlaps.hpp"

namespace learnsweep {
namespace {

/// The increments in terms of the students' products, with a column for each coordinate. `share`
/// is the regression of each row's field across the teachers on those of the students.
Matrix increments_by_products(const RowLayout& layout, std::span<const double> intake,
                              const Matrix& share, std::size_t products) {
  const std::size_t students = layout.students;
  const RowLayout own(students, layout.teachers, 1, 1, layout.scalars);
  Matrix weights(products, layout.size);
  for_each_pair(layout.rows, [&](auto i, auto j) {
    const std::span<double> column = weights.column(layout.across(0, i, j));
    column[own.across(0, i % students, j % students)] = intake[i] * intake[j];
    for (std::size_t l = 0; l < students; ++l) {
      column[own.size + i % students * students + l] += intake[i] * share(j, l);
      column[own.size + j % students * students + l] += intake[j] * share(i, l);
    }
  });
  layout.for_each_overlap(layout.rows, [&](auto i, auto m) {
    weights(own.along(0, i % students, m), layout.along(0, i, m)) = intake[i];
  });
  layout.for_each_scalar([&](auto set, auto n) {
    weights(own.scalar(0, n), layout.scalar(set, n)) = intake[set * students];
  });
  return weights;
}

}  // namespace

Matrix lower_root(const Matrix& gram) {
  Matrix root(gram.rows(), gram.rows());
  for_each_pair(gram.rows(), [&](auto k, auto l) {
    double rest = gram(k, l);
    for (std::size_t j = 0; j < l; ++j) rest -= root(k, j) * root(l, j);
    if (k == l) {
      root(k, k) = rest > 1e-13 * std::abs(gram(k, k)) ? std::sqrt(rest) : 0;
    } else if (root(l, l) > 0) {
      root(k, l) = rest / root(l, l);
    }
  });
  return root;
}

Matrix over_gram(Matrix x, const Matrix& gram) {
  const Matrix root = lower_root(gram);
  const std::size_t students = gram.rows();
  for (std::size_t k = 0; k < x.rows(); ++k) {
    for (std::size_t j = 0; j < students; ++j) {
      for (std::size_t i = 0; i < j; ++i) x(k, j) -= x(k, i) * root(j, i);
      x(k, j) = root(j, j) > 0 ? x(k, j) / root(j, j) : 0;
    }
    for (std::size_t j = students; j-- > 0;) {
      for (std::size_t i = j + 1; i < students; ++i) x(k, j) -= x(k, i) * root(i, j);
      x(k, j) = root(j, j) > 0 ? x(k, j) / root(j, j) : 0;
    }
  }
  return x;
}

// A row's field across the teachers is a sum of the students', and a rest that no force sees.
void spread_over_rows(const RowLayout& layout, std::span<const double> at,
                      std::span<const double> intake, const ExampleNoise& noise,
                      std::span<double> covariance) {
  const std::size_t students = layout.students;
  Matrix share(layout.rows, students);
  for (std::size_t i = 0; i < layout.rows; ++i) {
    for (std::size_t l = 0; l < students; ++l) share(i, l) = at[layout.across(0, i, l)];
  }
  Matrix gram(students, students);
  for_each_pair(students, [&](auto k, auto l) { gram(k, l) = gram(l, k) = share(k, l); });
  share = over_gram(std::move(share), gram);

  const Matrix weights = increments_by_products(layout, intake, share, noise.products.rows());
  const Matrix weighted = symmetric_product(noise.products, weights.view());
  for_each_pair(layout.size, [&](auto a, auto b) {
    covariance[a * layout.size + b] = covariance[b * layout.size + a] =
        dot(weights.column(a), weighted.column(b));
  });

  Matrix rest(layout.rows, layout.rows);
  Matrix moves(layout.rows, layout.rows);
  for_each_pair(layout.rows, [&](auto i, auto j) {
    const std::size_t k = i % students;
    const std::size_t l = j % students;
    moves(i, j) = moves(j, i) =
        intake[i] * intake[j] * noise.with_force(std::max(k, l), std::min(k, l));
    if (j < students) return;
    double left = at[layout.across(0, i, j)];
    for (std::size_t n = 0; n < students; ++n) left -= share(i, n) * at[layout.across(0, j, n)];
    rest(i, j) = rest(j, i) = left;
  });
  for_each_pair(layout.rows, [&](auto i, auto j) {
    for_each_pair(layout.rows, [&](auto p, auto q) {
      covariance[layout.across(0, i, j) * layout.size + layout.across(0, p, q)] +=
          moves(i, p) * rest(j, q) + moves(i, q) * rest(j, p) + moves(j, p) * rest(i, q) +
          moves(j, q) * rest(i, p);
    });
  });
}

// Each teacher's increments of R have the covariance 2·rate·S, and S = Q − R Rᵀ with Q unchanged.
void add_turning_noise(const RowLayout& layout, std::span<const double> at, double rate,
                       std::span<double> covariance) {
  if (rate == 0) return;
  Matrix gram(layout.rows, layout.rows);
  for_each_pair(layout.rows, [&](auto i, auto j) { gram(i, j) = at[layout.across(0, i, j)]; });
  for (std::size_t m = 0; m < layout.teachers; ++m) {
    Matrix weights(layout.rows, layout.block);
    for_each_pair(layout.rows, [&](auto i, auto j) {
      weights(i, layout.across(0, i, j)) -= at[layout.along(0, j, m)];
      weights(j, layout.across(0, i, j)) -= at[layout.along(0, i, m)];
    });
    for (std::size_t i = 0; i < layout.rows; ++i) weights(i, layout.along(0, i, m)) = 1;
    const Matrix weighted = symmetric_product(gram, weights.view());
    for (std::size_t a = 0; a < layout.block; ++a) {
      for (std::size_t b = 0; b < layout.block; ++b)
        covariance[a * at.size() + b] += 2 * rate * dot(weights.column(a), weighted.column(b));
    }
  }
}

void transform_covariance(std::span<double> covariance, std::size_t size,
                          const std::function<void(std::span<double>)>& change) {
  for (int pass = 0; pass < 2; ++pass) {
    for (std::size_t i = 0; i < size; ++i) change(covariance.subspan(i * size, size));
    for_each_pair(size, [&](auto i, auto j) {
      std::swap(covariance[i * size + j], covariance[j * size + i]);
    });
  }
}

}  // namespace learnsweep
