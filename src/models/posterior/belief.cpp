#include "models/posterior/belief.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>
#include <vector>

#include "learnsweep/models/errors.hpp"
#include "learnsweep/numerics/simd.hpp"
#include "learnsweep/numerics/vector_algebra.hpp"

namespace learnsweep {
namespace {

constexpr std::size_t kPacksPerStrip = kPadding / kPackSize;

/// out = M x, by strips of rows that stay in registers.
void multiply(MatrixView matrix, std::span<const double> x, std::span<double> out) {
  for (std::size_t row = 0; row < out.size(); row += kPadding) {
    auto sums = zero_packs<kPacksPerStrip>();
    for (std::size_t j = 0; j < matrix.columns; ++j) {
      const double* strip = &matrix.column(j)[row];
      for (std::size_t k = 0; k < kPacksPerStrip; ++k) {
        sums[k] = fma(load(strip + k * kPackSize), Pack(x[j]), sums[k]);
      }
    }
    for (std::size_t k = 0; k < kPacksPerStrip; ++k) store(&out[row + k * kPackSize], sums[k]);
  }
}

/// M += sign·u uᵀ. With a sign of ±1 both triangles round alike.
void add_square(Matrix& matrix, double sign, std::span<const double> u) {
  const std::size_t columns = matrix.columns();
  for (std::size_t row = 0; row < u.size(); row += kPadding) {
    std::array<Pack, kPacksPerStrip> part;
    for (std::size_t k = 0; k < kPacksPerStrip; ++k) part[k] = sign * load(&u[row + k * kPackSize]);
    double* strip = matrix.data() + row;
    for (std::size_t j = 0; j < columns; ++j, strip += u.size()) {
      const Pack factor(u[j]);
      for (std::size_t k = 0; k < kPacksPerStrip; ++k) {
        store(strip + k * kPackSize, fma(part[k], factor, load(strip + k * kPackSize)));
      }
    }
  }
}

}  // namespace

void lose_positivity() {
  throw Breakdown(
      "the covariance is no longer positive definite in double precision: the model's noise is "
      "too small for these examples");
}

void check_gain(const Gain& gain, double variance) {
  if (!(variance > kLeastVariance && 1 + gain.covariance * variance > 0) ||
      !std::isfinite(gain.mean + gain.covariance)) {
    lose_positivity();
  }
}

Gain checked_gain(const Belief::Rule& rule, std::span<const double> input, std::size_t index,
                  double field, double variance) {
  // A zero input teaches nothing.
  if (variance == 0 && dot(input, input) == 0) return {};
  if (!(variance > 0)) lose_positivity();
  const Gain gain = rule(index, field, variance);
  check_gain(gain, variance);
  return gain;
}

void archive_symmetric(Matrix& symmetric, Archive& archive) {
  for (std::size_t j = 0; j < symmetric.columns(); ++j) {
    archive(symmetric.column(j).subspan(j, symmetric.rows() - j));
  }
  if (archive.restoring()) symmetric.mirror();
}

Belief::Belief(Vector mean, Matrix covariance)
    : size_(covariance.columns()),
      mean_(std::move(mean)),
      covariance_(std::move(covariance)),
      directions_(1, Vector(mean_.size())) {}

Belief::Belief(std::span<const Vector> means, std::size_t size, double variance)
    : size_(size),
      covariance_((means.size() - 1) * padded(size) + size, means.size() * size),
      directions_(means.size(), Vector(means.size() * padded(size))) {
  for (const Vector& mean : means) mean_.insert(mean_.end(), mean.begin(), mean.end());
  for (std::size_t j = 0; j < covariance_.columns(); ++j) covariance_(place(j), j) = variance;
}

std::vector<Vector> Belief::means() const {
  std::vector<Vector> means;
  for (const double* unit = mean_.data(); means.size() < directions_.size();
       unit += padded(size_)) {
    means.emplace_back(unit, unit + padded(size_));
  }
  return means;
}

std::size_t Belief::batch_size(std::size_t size) {
  if (size < kSmallestBatched) return 1;
  return size < 400 ? 32 : size < 1500 ? 64 : 96;
}

double Belief::seconds_per_example(std::size_t size) {
  const auto n = static_cast<double>(size);
  if (size < kSmallestBatched) return 45e-9 + 0.19e-9 * n * static_cast<double>(padded(size));
  return matrix_seconds(3 * n * n, n);
}

void Belief::absorb(MatrixView inputs, const Rule& rule) {
  if (inputs.rows >= kSmallestBatched) {
    absorb_batch(inputs, rule);
    return;
  }
  for (std::size_t j = 0; j < inputs.columns; ++j) absorb_one(inputs.column(j), j, rule);
}

void Belief::absorb_one(std::span<const double> input, std::size_t index, const Rule& rule) {
  Vector& direction = directions_[0];
  multiply(covariance_.view(), input, direction);
  const Gain gain = checked_gain(rule, input, index, dot(mean_, input), dot(direction, input));
  scale_and_add(1, mean_, gain.mean, direction);
  scale(direction, std::sqrt(std::abs(gain.covariance)));
  add_square(covariance_, std::copysign(1.0, gain.covariance), direction);
}

// The examples affect each other only through the fields h_j and the products G_ij = x_iᵀ C x_j,
// so the recursion runs on those few numbers. The direction of example j, which is C x_j with the
// C of its own time, is k_j = C x_j + Σ_{i<j} gain_i G_ji k_i: a triangular system.
void Belief::absorb_batch(MatrixView inputs, const Rule& rule) {
  const std::size_t count = inputs.columns;
  Matrix directions = symmetric_product(covariance_, inputs);
  Matrix products = inner_products(inputs, directions.view());
  Vector fields(padded(count));
  for (std::size_t j = 0; j < count; ++j) fields[j] = dot(mean_, inputs.column(j));

  std::vector<double> mean_gains(count);
  std::vector<double> covariance_gains(count);
  for (std::size_t j = 0; j < count; ++j) {
    const Gain gain = checked_gain(rule, inputs.column(j), j, fields[j], products(j, j));
    mean_gains[j] = gain.mean;
    covariance_gains[j] = gain.covariance;
    // Only entries below the diagonal matter, so whole padded tails can be updated.
    const auto tail = [&](std::size_t column, std::size_t row) {
      return products.column(column).subspan(row / kPadding * kPadding);
    };
    scale_and_add(1, fields, gain.mean, products.column(j));
    for (std::size_t i = j + 1; i < count; ++i) {
      scale_and_add(1, tail(i, i), gain.covariance * products(i, j), tail(j, i));
    }
    scale(products.column(j), -gain.covariance);
  }

  divide_by_unit_triangle(directions, products);
  for (std::size_t j = 0; j < count; ++j) {
    scale_and_add(1, mean_, mean_gains[j], directions.column(j));
  }
  add_outer_products(covariance_, directions.view(), covariance_gains);
}

void Belief::check_positive() const {
  if (!Cholesky(covariance_).positive()) lose_positivity();
}

void Belief::archive(Archive& archive) {
  archive(std::span(mean_).first(covariance_.rows()));
  archive_symmetric(covariance_, archive);
}

void Belief::archive_with_both_triangles(Archive& archive) {
  const auto unpadded = [&](std::span<double> vector) {
    for (std::size_t i = 0; i < vector.size(); i += padded(size_))
      archive(vector.subspan(i, size_));
  };
  unpadded(mean_);
  for (std::size_t j = 0; j < covariance_.columns(); ++j) unpadded(covariance_.column(j));
}

}  // namespace learnsweep
