#pragma once

#include "models/core/features.hpp"
#include "numerics/lazy.hpp"

namespace learnsweep {

/// Linear features of a normal c. With their covariance U Λ Uᵀ, an input is U √Λ z for a standard
/// normal z. The teachers' fields are sums of z and of M further normal numbers, which stand for
/// all that the features miss.
class NormalFeatures final : public Features {
 public:
  /// If `is_diagonal`, the learners work along the axes U, which only a recording then needs.
  NormalFeatures(const StreamKey& key, World latent_world, bool is_diagonal);

  /// Λ
  [[nodiscard]] const Vector& variances() const { return variances_; }

  void draw(VectorStream& stream, Matrix& inputs, Matrix& fields) const override;
  [[nodiscard]] Overlaps overlaps(std::span<const Vector> weights) const override;
  [[nodiscard]] std::shared_ptr<const RealInputs> real_inputs(
      std::span<const Vector> /*weights*/, const Matrix& /*loadings*/,
      const Interruption& /*interruption*/) const override {
    return nullptr;
  }
  [[nodiscard]] Matrix second_moments() const override;
  [[nodiscard]] std::vector<Vector> correlations() const override { return scaled_teachers(1); }
  [[nodiscard]] std::vector<Vector> predictors() const override { return scaled_teachers(-1); }
  [[nodiscard]] Vector normal_weights(Purpose purpose, std::uint64_t index) const override;
  void restore(double* vector, std::size_t stride) const override;

 private:
  /// Of the features themselves. It also adds E[b x] to the rows of `with_teachers`, if it has any.
  [[nodiscard]] Matrix covariance(Matrix& with_teachers) const;
  void place_teachers(const Matrix& with_teachers);
  /// Each teacher's part along z, times a power of √Λ.
  [[nodiscard]] std::vector<Vector> scaled_teachers(int power) const;
  [[nodiscard]] const PrincipalAxes& axes() const;

  bool is_diagonal_;
  Vector variances_;
  Vector spreads_;
  World white_;  ///< of all N + M normal numbers
  Lazy<PrincipalAxes> axes_;
};

}  // namespace learnsweep
