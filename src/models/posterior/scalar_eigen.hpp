#pragma once

// Eigen without its vector kernels, whose bits depend on the processor. Its namespace has another
// name, or the linker would mix these functions with those of the vectorised Eigen.

#ifdef EIGEN_WORLD_VERSION
#error "This source has already included the vectorised Eigen."
#endif

#define EIGEN_DONT_VECTORIZE
#define Eigen ScalarEigen  // NOLINT(readability-identifier-naming)

#include <Eigen/Cholesky>
#include <Eigen/Core>
