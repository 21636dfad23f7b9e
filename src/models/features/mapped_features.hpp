#pragma once

#include "models/core/features.hpp"
#include "models/units/unit_function.hpp"
#include "numerics/lazy.hpp"

namespace learnsweep {

/// Features that are made as they are defined, from a drawn c.
class MappedFeatures final : public Features {
 public:
  /// `law` is that of c. It and `map` must outlive the features.
  MappedFeatures(const StreamKey& key, World latent_world, const InputLaw& law,
                 const UnitFunction& map, bool teachers_drift);

  [[nodiscard]] const InputLaw& law() const { return law_; }
  [[nodiscard]] const UnitFunction& map() const { return map_; }
  /// F/√D
  [[nodiscard]] const Matrix& projection() const { return projection_; }
  /// E[u b] for the projections u and one teacher.
  [[nodiscard]] Vector projected_teacher(std::size_t m) const;

  /// A teacher that drifts has moved by the next example.
  [[nodiscard]] std::size_t block_size() const override { return teachers_drift_ ? 1 : kMaxLanes; }
  void draw(VectorStream& stream, Matrix& inputs, Matrix& fields) const override;
  [[nodiscard]] Overlaps overlaps(std::span<const Vector> weights) const override;
  [[nodiscard]] std::shared_ptr<const RealInputs> real_inputs(
      std::span<const Vector> weights, const Matrix& loadings,
      const Interruption& interruption) const override;
  [[nodiscard]] Matrix second_moments() const override;
  [[nodiscard]] std::vector<Vector> correlations() const override;
  [[nodiscard]] std::vector<Vector> predictors() const override;

 private:
  struct Moments {
    Vector means;
    Vector slopes;
    Cholesky second;
    /// Rounding and truncation may change E h² by this times w·w.
    double blur;
  };

  [[nodiscard]] bool is_linear() const { return map_.named() == Activation::linear; }
  [[nodiscard]] Matrix covariance_of_projections() const;
  [[nodiscard]] const Moments& moments() const;
  /// For a linear map: the vectors that have the same fields on c.
  [[nodiscard]] std::vector<Vector> on_latent(std::span<const Vector> weights) const;
  /// With E[x xᵀ] = L Lᵀ: Lᵀw, and then room for what the features miss of each teacher.
  [[nodiscard]] Vector whitened(const Vector& weights) const;
  /// The teachers in those coordinates.
  [[nodiscard]] World white_world() const;

  const InputLaw& law_;
  const UnitFunction& map_;
  bool teachers_drift_;
  Matrix projection_;
  Lazy<Moments> moments_;
  Lazy<World> white_;  ///< unless the teachers drift
};

}  // namespace learnsweep
