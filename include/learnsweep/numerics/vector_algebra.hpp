#pragma once

#include <span>

#include "learnsweep/numerics/aligned.hpp"

namespace learnsweep {

// The full engine's O(N) operations, on padded vectors of equal length. Unlike Eigen's, their
// order of summation is ours to keep fixed.

double dot(std::span<const double> u, std::span<const double> v);

/// Σ u_i weight_i v_i; the plain dot product if `weight` is empty.
double dot(std::span<const double> u, std::span<const double> v, std::span<const double> weight);

/// fields[n] = dot(vectors[n], x), in fewer passes over x.
void project(std::span<const Vector> vectors, std::span<const double> x, double* fields);
/// The same, and returns |x|². x may be a piece, which meets the vectors from `first` on.
double project_with_length(std::span<const Vector> vectors, std::span<const double> x,
                           double* fields, std::size_t first = 0);

/// w = keep·w + gain·x
void scale_and_add(double keep, std::span<double> w, double gain, std::span<const double> x);
/// The same, while another vector of that length comes from memory.
void scale_and_add_fetching(double keep, std::span<double> w, double gain,
                            std::span<const double> x, const double* upcoming);

void scale(std::span<double> w, double factor);

}  // namespace learnsweep
