#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "learnsweep/models/likelihood.hpp"
#include "learnsweep/models/process.hpp"

namespace learnsweep {

/// How labels follow from the teacher's field.
struct LabelLaw {
  std::shared_ptr<const Likelihood> likelihood;
  /// The size of the noise on real labels.
  double noise = 0;
  /// Their value without it; null for the field itself.
  std::function<double(double field)> centre;
  /// If `likelihood` is not normalised: by how much its logarithm is too large at a label. Any
  /// field near those that give this label serves to find that.
  std::function<double(double label, double field)> excess;
};

/// The law of a = −g2 over the examples, for a student whose belief is true: its field h has the
/// variance q = 1 − v, and the teacher's lies around that with the variance v.
struct Curvatures {
  struct Value {
    double weight;
    double a;
    double kept;  ///< 1 − v a: the share of the field's variance that the example leaves
  };

  double information = 0;  ///< E[g1²], which equals E[a]
  std::vector<Value> values;

  /// Empty if the likelihood's averages are too rough for that.
  static std::optional<Curvatures> at(const LabelLaw& law, double q, double v,
                                      const Interruption& interruption);
  /// The nominal time of that.
  static double seconds(const LabelLaw& law);
};

}  // namespace learnsweep
