#pragma once

#include <cstdint>

// The loops that researchers write: std::mt19937_64, std::normal_distribution and Eigen vectors,
// built with the same flags as everything else.

namespace learnsweep::baseline {

/// The perceptron rule with η = 1, from q = 1 and r = 0. Returns the final q.
double perceptron(int size, std::int64_t steps, std::uint64_t seed);

/// An erf committee with K = M = 2 and η = 1, from Q = I and R = 0. Returns the final Tr Q.
double committee(int size, std::int64_t steps, std::uint64_t seed);

/// One product of two square matrices: 2 size³ operations.
double matrix_product(int size);

}  // namespace learnsweep::baseline
