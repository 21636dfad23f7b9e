#pragma once

#include <cstddef>

#include "models/core/flow.hpp"
#include "models/units/teacher.hpp"

namespace learnsweep {

/// What is known of a function of a network's example, in order to average it.
struct Integrand {
  /// Of a formula in its first `fields` variables, from probes along a few lines.
  static Integrand of(const Expression& expression, std::size_t fields);

  int degree;     ///< as a polynomial, or Graph::kNoPolynomial
  double growth;  ///< the power of the fields with which it grows
  bool is_smooth;
  int noise_degree = 0;  ///< as a polynomial in the noise; 0 without noise
};

/// Weighted values of the independent normal variables of an example: the M teachers' fields, K
/// directions across them, and the noise. They form a Gauss–Hermite grid where that is affordable,
/// and are otherwise quasi-random.
class ExampleGrid {
 public:
  /// Each `variant` has errors of its own.
  ExampleGrid(std::size_t students, std::size_t teachers, const Integrand& integrand,
              unsigned variant);
  static std::size_t count_for(std::size_t students, std::size_t teachers,
                               const Integrand& integrand);

  [[nodiscard]] Nodes nodes(const Overlaps& overlaps, const Teacher& teacher, double noise,
                            double alpha) const;

  /// A task may keep here what depends on the teachers' fields alone, which never change.
  mutable std::vector<Vector> label_chances;

 private:
  void lay_product(int order, int noise_order);
  void scatter(double growth, unsigned variant);

  std::size_t students_;
  std::size_t teachers_;
  Matrix points_{0, 0};
  Vector weights_;
};

}  // namespace learnsweep
