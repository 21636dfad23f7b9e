#include <array>
#include <cmath>
#include <numbers>

#include <gtest/gtest.h>

#include "learnsweep/numerics/aligned.hpp"
#include "learnsweep/numerics/quadrature.hpp"
#include "learnsweep/numerics/vector_algebra.hpp"
#include "learnsweep/numerics/vector_math.hpp"

namespace learnsweep::test {
namespace {

long double exact_cdf(long double x) {
  return std::erfc(-x / std::numbers::sqrt2_v<long double>) / 2;
}

/// By Laplace's continued fraction where the difference would cancel.
long double exact_excess(long double a) {
  if (a < 3)
    return std::exp(-a * a / 2) / std::sqrt(2 * std::numbers::pi_v<long double>) / exact_cdf(-a) -
           a;
  long double tail = 0;
  for (int k = 400; k > 0; --k) tail = k / (a + tail);
  return tail;
}

TEST(VectorMath, ExpIsAccurateOverItsWholeRange) {
  for (int i = -600'000; i <= 600'000; i += 7) {
    const double x = i * 1e-3;
    ASSERT_LT(std::abs(clamped_exp(Pack(x)).get(0) / std::exp(static_cast<long double>(x)) - 1),
              5e-16)
        << x;
  }
  EXPECT_EQ(clamped_exp(Pack(-1e300)).get(0), clamped_exp(Pack(-600.0)).get(0));
}

TEST(VectorMath, MillsExcessIsAccurateOverItsWholeRange) {
  double a = 0;
  while (a <= kMillsLimit) {
    const auto [above, below] = mills_excess(Pack(a));
    ASSERT_LT(std::abs((above / below).get(0) / exact_excess(a) - 1), 3e-15) << a;
    a = 1.003 * a + 1e-4;
  }
}

TEST(VectorMath, NormalCdfIsAccurateOverItsWholeRange) {
  for (int i = -34'000; i <= 40'000; ++i) {
    const double x = i * 1e-3;
    const long double error = std::abs(normal_cdf(Pack(x)).get(0) - exact_cdf(x));
    ASSERT_LT(error, std::min(1e-15L, 1e-13L * exact_cdf(x))) << x;
  }
}

TEST(Special, LogCdfHoldsFarInTheTail) {
  for (const double x : {-140.0, -40.0, -3.0, 0.0, 0.5, 4.0}) {
    EXPECT_NEAR(static_cast<double>(log_normal_cdf(x) / std::log(exact_cdf(x))), 1, 1e-13) << x;
  }
}

TEST(VectorAlgebra, AgreesWithPlainLoops) {
  Vector u(48);
  Vector v(48, 2.0);
  for (std::size_t i = 0; i < u.size(); ++i) u[i] = static_cast<double>(i);
  EXPECT_EQ(dot(u, v), 47 * 48);
  EXPECT_EQ(dot(u, v, u), 47 * 48 * 95 / 3);
  std::array<double, 5> fields{};
  EXPECT_EQ(project_with_length(std::vector{u, v, v, u, v}, v, fields.data()), 192);
  EXPECT_EQ(fields, (std::array<double, 5>{47 * 48, 192, 192, 47 * 48, 192}));
  scale_and_add(3, v, 0.5, u);
  EXPECT_EQ(v[47], 29.5);
}

template <class Function>
double integral(std::span<const Node> nodes, const Function& function) {
  double sum = 0;
  for (const Node& node : nodes) sum += node.weight * function(node.x);
  return sum;
}

TEST(Quadrature, HermiteRulesAreExactForPolynomials) {
  for (int order = 3; order <= 64; ++order) {
    ASSERT_EQ(hermite_nodes(order).size(), order);
    EXPECT_NEAR(integral(hermite_nodes(order), [](double x) { return 1 + x + x * x * x * x; }), 4,
                1e-12);
  }
}

TEST(Quadrature, ResolvesKinksAndNarrowSteps) {
  EXPECT_NEAR(
      integral(normal_nodes(std::array{Feature{0, 0}}), [](double x) { return std::abs(x); }),
      2 * kInverseSqrtTwoPi, 1e-10);
  for (const double width : {1.0, 1e-2, 1e-6}) {
    const auto step = [width](double x) { return normal_cdf((x - 0.7) / width); };
    EXPECT_NEAR(integral(normal_nodes(std::array{Feature{0.7, width}}), step),
                normal_cdf(-0.7 / std::hypot(1, width)), 1e-10);
  }
}

}  // namespace
}  // namespace learnsweep::test
