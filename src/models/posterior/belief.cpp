#include "models/posterior/belief.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>
#include <vector>

#include "learnsweep/models/errors.hpp"
#include "learnsweep/numerics/simd.hpp"
#include "learnsweep/numerics/vector_algebra.hpp"
#include "models/posterior/eights_kernel.hpp"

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

/// M ← keep·M + sign·u partᵀ, in the columns from `first` on. With a sign of ±1 both triangles
/// round alike.
template <bool Shrinks>
void add_dyad(Matrix& matrix, std::size_t first, double keep, double sign,
              std::span<const double> u, std::span<const double> part) {
  for (std::size_t row = 0; row < u.size(); row += kPadding) {
    std::array<Pack, kPacksPerStrip> own;
    for (std::size_t k = 0; k < kPacksPerStrip; ++k) own[k] = sign * load(&u[row + k * kPackSize]);
    double* strip = matrix.data() + first * u.size() + row;
    for (std::size_t j = 0; j < part.size(); ++j, strip += u.size()) {
      const Pack factor(part[j]);
      for (std::size_t k = 0; k < kPacksPerStrip; ++k) {
        const Pack old = load(strip + k * kPackSize);
        store(strip + k * kPackSize, fma(own[k], factor, Shrinks ? keep * old : old));
      }
    }
  }
}

/// For a large C: matrix products, on its lower triangle.
class ProductKernel {
 public:
  using Block = ExampleBlock<double, 96>;

  ProductKernel(Vector& mean, Matrix& covariance, const Forgetting& forgetting)
      : mean_(mean), covariance_(covariance), forgetting_(forgetting) {}

  [[nodiscard]] const Forgetting& forgetting() const { return forgetting_; }

  Block& project(MatrixView inputs) {
    directions_ = symmetric_product(covariance_, inputs);
    for (std::size_t i = 0; forgetting_ && i < inputs.columns; ++i) {
      const Fading fading = forgetting_.after(i);
      scale_and_add(fading.covariance, directions_.column(i), fading.prior, inputs.column(i));
    }
    const Matrix products = inner_products(inputs, directions_.view());
    block_.count = inputs.columns;
    for (std::size_t i = 0; i < block_.count; ++i) {
      block_.fields[i] = forgetting_.after(i).mean * dot(mean_, inputs.column(i));
      for (std::size_t j = i; j < block_.count; ++j) block_.products[i][j] = products(j, i);
    }
    return block_;
  }

  void move() {
    Matrix triangle(block_.count, block_.count);
    for (std::size_t i = 0; i < block_.count; ++i) {
      for (std::size_t j = i + 1; j < block_.count; ++j) triangle(j, i) = -block_.products[i][j];
    }
    divide_by_unit_triangle(directions_, triangle);
    if (forgetting_) fade(forgetting_.after(block_.count));
    std::vector<double> covariance_gains(block_.count);
    for (std::size_t i = 0; i < block_.count; ++i) {
      scale_and_add(1, mean_, block_.gains[i].mean, directions_.column(i));
      covariance_gains[i] = block_.gains[i].covariance;
    }
    add_outer_products(covariance_, directions_.view(), covariance_gains);
  }

 private:
  void fade(const Fading& fading) {
    scale(mean_, fading.mean);
    for (std::size_t j = 0; j < covariance_.columns(); ++j)
      scale(covariance_.column(j).subspan(j), fading.covariance);
    covariance_.add_to_diagonal(fading.prior);
  }

  Vector& mean_;
  Matrix& covariance_;
  const Forgetting& forgetting_;
  Matrix directions_{0, 0};
  Block block_;
};

/// Hands the inputs to a kernel on these `parts` of a belief, a block at a time.
template <class Kernel, class... Parts>
void absorb_with(MatrixView inputs, const Belief::Rule& rule, Parts&... parts) {
  constexpr std::size_t kCapacity = Kernel::Block::kCapacity;
  Kernel kernel(parts...);
  for (std::size_t first = 0; first < inputs.columns; first += kCapacity) {
    const MatrixView block{inputs.column(first).data(), inputs.rows,
                           std::min(kCapacity, inputs.columns - first)};
    opper_update(kernel, block, [&](std::size_t i, double field, double variance, Gain& gain) {
      gain = checked_gain(rule, block.column(i), first + i, field, variance);
    });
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
  return size < 400 ? 32 : size < 1500 ? 64 : ProductKernel::Block::kCapacity;
}

void Belief::move_along(Vector& direction, const Gain& gain, const Fading& fading) {
  const bool fades = fading.prior > 0;
  const auto [g1, g2] = fades ? faded(gain, fading) : gain;
  scale_and_add(fading.mean, mean_, g1, direction);
  scale(direction, std::sqrt(std::abs(g2)));
  for (std::size_t unit = 0; unit < directions_.size(); ++unit) {
    const auto part = std::span(direction).subspan(unit * padded(size_), size_);
    const double sign = std::copysign(1.0, g2);
    fades ? add_dyad<true>(covariance_, unit * size_, fading.covariance, sign, direction, part)
          : add_dyad<false>(covariance_, unit * size_, 1, sign, direction, part);
  }
  for (std::size_t unit = 0; fades && unit < directions_.size(); ++unit) {
    for (std::size_t i = 0; i < size_; ++i)
      covariance_(unit * padded(size_) + i, unit * size_ + i) += fading.prior;
  }
}

/// For a small C: one example at a time, on both triangles.
class Belief::PlainKernel {
 public:
  using Block = ExampleBlock<double, 1>;

  PlainKernel(Belief& belief, const Forgetting& forgetting)
      : belief_(belief), direction_(belief.directions_[0]), fading_(forgetting.after(1)) {}

  Block& project(MatrixView inputs) {
    const std::span<const double> input = inputs.column(0);
    multiply(belief_.covariance_.view(), input, direction_);
    block_.fields[0] = dot(belief_.mean_, input);
    block_.products[0][0] = dot(direction_, input);
    return block_;
  }

  void move() { belief_.move_along(direction_, block_.gains[0], fading_); }

 private:
  Belief& belief_;
  Vector& direction_;
  Fading fading_;
  Block block_{};
};

void Belief::absorb(MatrixView inputs, const Rule& rule, const Forgetting& forgetting) {
  if (size_ < kSmallestBatched) return absorb_with<PlainKernel>(inputs, rule, *this, forgetting);
  if (size_ <= EightsKernel::kLargestSize)
    return absorb_with<EightsKernel>(inputs, rule, mean_, covariance_, forgetting);
  absorb_with<ProductKernel>(inputs, rule, mean_, covariance_, forgetting);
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
