// A user's flow may declare nothing but its start and its drift.
#include <cmath>
#include <functional>

#include <gmock/gmock.h>

#include "theory/stability/visits.hpp"

namespace learnsweep::test {
namespace {

class PlaneFlow final : public Flow {
 public:
  using Rates = std::function<std::vector<double>(double x, double y)>;

  PlaneFlow(std::vector<double> start, Rates rates)
      : start_(std::move(start)), rates_(std::move(rates)) {}

  [[nodiscard]] std::vector<double> start() const override { return start_; }
  void drift(double /*alpha*/, std::span<const double> at, std::span<double> rate) const override {
    std::ranges::copy(rates_(at[0], at[1]), rate.begin());
  }
  void report(double /*alpha*/, std::span<const double> /*at*/,
              const Recorder& /*recorder*/) const override {}

 private:
  std::vector<double> start_;
  Rates rates_;
};

stability::Itinerary itinerary_from(const std::vector<double>& start,
                                    const PlaneFlow::Rates& rates) {
  stability::Allowance allowance;
  return stability::itinerary_of({std::make_unique<PlaneFlow>(start, rates), allowance}, 1e-3);
}

TEST(Stability, ASaddleHoldsASymmetricFlowUntilItIsPushed) {
  const auto found = itinerary_from({0, 3}, [](double x, double y) {
    return std::vector{0.3 * (x - x * x * x), 2 * (1 - y)};
  });
  ASSERT_EQ(found.visits.size(), 2);
  EXPECT_TRUE(found.visits[0].holds);
  EXPECT_NEAR(found.visits[0].growth.rate, 0.3, 1e-8);
  EXPECT_NEAR(found.visits[1].growth.rate, -0.6, 1e-8);
  EXPECT_NEAR(std::abs(found.visits[1].at[0]), 1, 1e-10);
}

TEST(Stability, DerivativesAreOneSidedWhereTheDriftEnds) {
  const auto found = itinerary_from({0.5, 3}, [](double x, double y) {
    return std::vector{-0.3 * x - x * std::sqrt(x), 1 - y};
  });
  ASSERT_EQ(found.visits.size(), 1);
  EXPECT_NEAR(found.visits[0].growth.rate, -0.3, 1e-5);
}

TEST(Stability, ALineOfFixedPointsIsNeutral) {
  const auto found = itinerary_from({0.5, 0.7}, [](double x, double y) {
    return std::vector{y * (1 - x * y), x * (1 - x * y)};
  });
  ASSERT_EQ(found.visits.size(), 1);
  // The flow conserves y² − x², and ends at x y = 1 with the rate x² + y².
  EXPECT_NEAR(found.visits[0].growth.rate, -std::hypot(0.24, 2), 1e-5);
}

TEST(Stability, ACycleHasNoFixedPoint) {
  const auto found = itinerary_from({1, 0}, [](double x, double y) {
    const double inside = 1 - x * x - y * y;
    return std::vector{inside * x - y, inside * y + x};
  });
  EXPECT_TRUE(found.visits.empty());
  EXPECT_THAT(found.ending, testing::HasSubstr("still moves"));
}

}  // namespace
}  // namespace learnsweep::test
