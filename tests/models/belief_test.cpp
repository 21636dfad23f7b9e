#include "models/posterior/belief.hpp"

#include <gtest/gtest.h>

#include "learnsweep/numerics/vector_algebra.hpp"

namespace learnsweep::test {
namespace {

TEST(Belief, EveryKernelAbsorbsAsTheRecursionSays) {
  const Belief::Rule rule = [](std::size_t index, double field, double variance) {
    return Gain{std::sin(static_cast<double>(index)) - field, -1 / (1 + variance)};
  };
  for (const std::size_t size : {64, 65, 66, 67, 71, 77, 100, 255, 256, 257}) {
    ScalarStream random({}, Purpose::test_sample);
    Matrix inputs(size, 21);
    for (std::size_t j = 0; j < inputs.columns(); ++j) {
      for (std::size_t i = 0; i < size; ++i) inputs(i, j) = random.normal();
    }
    Vector mean(padded(size));
    Matrix covariance = Matrix::scaled_identity(size, 1 / static_cast<double>(size));
    Belief belief(mean, covariance);
    belief.absorb(inputs.view(), rule);

    for (std::size_t n = 0; n < inputs.columns(); ++n) {
      const std::span<const double> x = inputs.column(n);
      Vector direction(padded(size));
      for (std::size_t i = 0; i < size; ++i) direction[i] = dot(covariance.column(i), x);
      const Gain gain = rule(n, dot(mean, x), dot(direction, x));
      scale_and_add(1, mean, gain.mean, direction);
      for (std::size_t j = 0; j < size; ++j)
        scale_and_add(1, covariance.column(j), gain.covariance * direction[j], direction);
    }
    for (std::size_t i = 0; i < size; ++i) {
      ASSERT_NEAR(belief.mean()[i], mean[i], 1e-14) << size;
      for (std::size_t j = 0; j <= i; ++j)
        ASSERT_NEAR(belief.covariance(i, j), covariance(i, j), 1e-16) << size;
    }
  }
}

}  // namespace
}  // namespace learnsweep::test
