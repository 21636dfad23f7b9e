#pragma once

#include <span>
#include <vector>

#include "learnsweep/models/process.hpp"
#include "models/averages/field_function.hpp"

namespace learnsweep {

/// The law of one replica's fields at one time, where that is not normal. The fields are
/// `loadings`·ξ, where ξ holds an input's components along the teachers, and along further
/// orthonormal directions that span the students with them.
class RealInputs {
 public:
  /// Whether the fields are normal, so that there is no need of one.
  static bool are_normal(const InputLaw& law);
  /// Whether the overlaps alone decide every average.
  static bool follow_from_overlaps(const InputLaw& law);

  /// For such a law. It must outlive the result.
  RealInputs(const InputLaw& law, const StreamKey& key, Matrix loadings);
  /// For any other. `world` too must outlive the result.
  RealInputs(const InputLaw& law, const World& world, std::span<const Vector> weights,
             Interruption interruption);
  using Method =
      std::function<Average(const RealInputs&, const FieldFunction&, double normal_mean)>;
  /// For a law that takes its averages itself.
  RealInputs(const InputLaw& law, const StreamKey& key, Matrix loadings, Method method,
             Interruption interruption);
  /// As N grows the fields become normal, but for an atom.
  static RealInputs limit(const InputLaw& law, std::uint64_t size, Matrix loadings);

  /// Exact, or good to 0.5% of the function's mean size. `normal_mean` is that for normal inputs.
  [[nodiscard]] Average mean(const FieldFunction& function, double normal_mean) const;
  /// The typical time of that, on the reference machine.
  static double seconds(const InputLaw& law, std::uint64_t size, std::size_t fields,
                        const FieldFunction& function);

  [[nodiscard]] const InputLaw& law() const { return *law_; }
  [[nodiscard]] const Components& components() const { return components_; }
  [[nodiscard]] const StreamKey& key() const { return key_; }
  [[nodiscard]] const Matrix& loadings() const { return loadings_; }
  /// These two exist only with weights. A student that adds no direction has the vector 0.
  [[nodiscard]] const World& world() const { return *world_; }
  [[nodiscard]] const std::vector<Vector>& directions() const { return directions_; }
  /// Throws if the run must stop.
  void heed() const {
    if (interruption_) interruption_();
  }

 private:
  [[nodiscard]] double atom_value(const FieldFunction& function) const;

  const InputLaw* law_;
  Components components_;
  StreamKey key_;
  Matrix loadings_;
  const World* world_ = nullptr;
  std::vector<Vector> directions_;
  Interruption interruption_;
  Method method_;
};

/// The standard error at which a sampled average aims. It stays well below the scatter between
/// replicas, which falls as 1/√N, so that it cannot pass for a failure of self-averaging.
double aim_for(std::uint64_t size);

}  // namespace learnsweep
