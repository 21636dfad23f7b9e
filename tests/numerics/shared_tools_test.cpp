// The adaptive quadrature, the table and the Jacobian that all layers share.
#include <cmath>
#include <thread>
#include <utility>

#include <gmock/gmock.h>

#include "numerics/adaptive.hpp"
#include "numerics/chebyshev_table.hpp"
#include "numerics/jacobian.hpp"

namespace learnsweep::test {
namespace {

TEST(AdaptiveIntegral, FindsAKinkThatItWasNotToldOf) {
  AdaptiveIntegral<2> integral;
  integral.cover(0, 1);
  integral.cover(2, 3);
  const auto [kinked, mass] = integral.integrate([](double x) { return x; },
                                                 [](double x) {
                                                   return std::array{std::abs(x - 0.3), 1.0};
                                                 },
                                                 {.tolerance = 1e-11, .judged = 1, .scale = 1});
  EXPECT_NEAR(mass, 3, 1e-14);
  EXPECT_NEAR(kinked, 20.0 / 3 - 0.9 + 0.3 * 0.3 * 0.3 / 3, 1e-10);
  EXPECT_LT(integral.panels.size(), 30);
}

TEST(ChebyshevTable, SaysWhereNoSeriesConverges) {
  const auto function = [](double x, double y) {
    return std::array{std::sin(6 * x * y), std::abs(x - 0.3)};
  };
  const ChebyshevTable<2, 1, 12, 1, 12> table(
      [&](GridPlace x, GridPlace y) { return function(x.within, y.within); },
      {.tolerance = 1e-9, .most_halvings = 6});
  for (const double x : {-1.0, -0.4, 0.1, 0.9}) {
    const auto [values, has_converged] = table.at({0, x}, {0, 0.7});
    EXPECT_TRUE(has_converged) << x;
    EXPECT_THAT(values, testing::Pointwise(testing::DoubleNear(1e-9), function(x, 0.7)));
  }
  EXPECT_FALSE(table.at({0, 0.3}, {0, 0.7}).has_converged);
}

TEST(SmoothTable, ResolvesTheOriginAndGivesEveryThreadTheSameValues) {
  const auto root = [](double x) { return std::array{std::sqrt(x)}; };
  const SmoothTable<1> shared(root);
  const auto at = [](int n) { return 1e-5 * std::pow(1.08, n); };
  std::array<std::vector<double>, 2> found;
  {
    const auto fill = [&](std::vector<double>& values) {
      for (int n = 0; n < 210; ++n) values.push_back(shared(at(n))[0]);
    };
    const std::jthread other([&] { fill(found[1]); });
    fill(found[0]);
  }
  EXPECT_EQ(found[0], found[1]);
  const SmoothTable<1> backwards(root);
  for (int n = 209; n >= 0; --n) {
    EXPECT_EQ(backwards(at(n))[0], found[0][n]);
    EXPECT_NEAR(found[0][n], std::sqrt(at(n)), 1e-8);
  }
  for (const double outside : {-1.0, 127.0, std::nan("")})
    EXPECT_TRUE(std::isnan(shared(outside)[0]));
}

TEST(Jacobian, TakesEachCoordinatesOwnStencil) {
  int calls = 0;
  const auto squares = [&](std::span<const double> x, std::span<double> values) {
    ++calls;
    values[0] = x[0] * x[0] + x[1] * x[1] + x[2] * x[2] + x[3] * x[3];
    values[1] = x[0] - x[2];
  };
  const std::array at{1.0, 1.0, 1.0, 1.0};
  const std::array<Stencil, 4> stencils{{{0.5, 0.5}, {0, 0.5}, {0.5, 0}, {0, 0}}};
  const auto expected = testing::ElementsAre(2, 2.5, 1.5, 0, 1, 0, -1, 0);
  EXPECT_THAT(jacobian(squares, 2, at, stencils), expected);
  EXPECT_EQ(std::exchange(calls, 0), 5);
  EXPECT_THAT(jacobian(squares, 2, at, stencils, std::array{4.0, 0.0}), expected);
  EXPECT_EQ(calls, 4);
}

}  // namespace
}  // namespace learnsweep::test
