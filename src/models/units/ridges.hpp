#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "models/units/unit_function.hpp"

namespace learnsweep {

/// weight·g(loadings·ξ + bias), for independent standard normal ξ. A network is a sum of these, and
/// so is its error. Every average over such a sum involves at most four fields.
struct Ridge {
  UnitFunction::Pointer function;
  double weight;
  std::vector<double> loadings;
  double bias = 0;
};

/// A formula of the variables 0 to `fields` − 1 as a sum of ridges; empty if none is found. Every
/// polynomial is one.
std::optional<std::vector<Ridge>> as_ridges(const Expression& sum, std::size_t fields);

/// The name that all their functions share, if there is one and none has a bias.
std::optional<Activation> common_activation(std::span<const Ridge> ridges);

/// E[g(u)g(v)], for normal fields with the variances a and b and the covariance c.
double mean_product(Activation activation, double a, double b, double c);
/// E(g(u) − g(v))² likewise, by a quadrature that suits fields which are nearly parallel.
double mean_square_difference(const UnitFunction& function, double a, double b, double c);

/// Half the mean square of a sum of ridges, to a relative 10⁻³ or better however its terms cancel.
/// The first `students` have loadings beyond the `teachers` first. NaN if it does not converge.
/// Empty if the series cannot resolve it, as when kinks cancel between units that are not alike.
std::optional<double> half_mean_square(std::span<const Ridge> ridges, std::size_t students,
                                       std::size_t teachers);

/// The same, far faster, for any number of ridges. Empty unless it is sure of that accuracy, which
/// it is not for an error near rounding. It calls `heed` now and then.
std::optional<double> half_mean_square_of_many(std::span<const Ridge> ridges,
                                               const std::function<void()>& heed);

}  // namespace learnsweep
