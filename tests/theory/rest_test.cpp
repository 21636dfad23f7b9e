#include <gtest/gtest.h>

#include "learnsweep/theory/predict.hpp"
#include "support/experiment.hpp"

namespace learnsweep::test {
namespace {

const Point kSaadSolla{{"task", "committee"}, {"learner", "sgd"}, {"N", 1e6},  {"start", "exact"},
                       {"q0", 0.5},           {"r0", 0.05},       {"eta", 1.8}};

std::vector<double> flow_of(const Point& point, const std::vector<double>& times,
                            std::string_view name) {
  const learnsweep::Setup setup = setup_of(point, times);
  const auto column = std::ranges::find(setup.predictions, name, &Quantity::name);
  return predict(setup).at(static_cast<std::size_t>(column - setup.predictions.begin()));
}

TEST(FlowAtRest, StaysAtTheTeacher) {
  for (const double q : flow_of(kSaadSolla, {400, 1e4, 1e9}, "theory_q")) EXPECT_NEAR(q, 2, 1e-10);
  const Point single = changed(kSaadSolla, {{"K", 1.0}, {"M", 1.0}, {"eta_output", 0.1}});
  EXPECT_NEAR(flow_of(single, {1e6}, "theory_eg")[0], 0, 1e-12);
}

TEST(FlowAtRest, MayLieOnTheEdgeOfTheStates) {
  const Point sphere{{"task", "formula"}, {"target", "b^2"},     {"learner", "network"},
                     {"K", 1.0},          {"activation", "u^2"}, {"constraint", "spherical"},
                     {"start", "exact"},  {"r0", 0.3},           {"eta", 0.06},
                     {"N", 1e6}};
  EXPECT_NEAR(flow_of(sphere, {1e8}, "theory_eg")[0], 0, 1e-12);
}

TEST(FlowAtRest, OutlastsItsVariances) {
  const Point point{{"task", "linear"},
                    {"learner", "formula"},
                    {"rule", "tanh(y - h)"},
                    {"eta", 0.86},
                    {"N", 1e6}};
  EXPECT_NEAR(flow_of(point, {1e6}, "theory_r")[0], 1, 1e-10);
}

TEST(FlowAtRest, IsNotTakenForOneThatDiverges) {
  const Point point{{"task", "committee"},
                    {"learner", "sgd"},
                    {"activation", "linear"},
                    {"K", 1.0},
                    {"M", 1.0},
                    {"start", "exact"},
                    {"r0", 0.1},
                    {"eta", 1.9},
                    {"N", 1e9}};
  EXPECT_NEAR(flow_of(point, {1e6}, "theory_q")[0], 1, 1e-9);
}

TEST(FlowAtRest, StillSeesALateChange) {
  const Point point{{"task", "formula"},
                    {"target", "if(alpha < 1e4, erf(b/sqrt(2)), erf(b/sqrt(8)))"},
                    {"learner", "network"},
                    {"K", 1.0},
                    {"start", "exact"},
                    {"r0", 0.1},
                    {"N", 1e6}};
  const std::vector<double> q = flow_of(point, {9999, 1e6}, "theory_q");
  EXPECT_NEAR(q[0], 1, 1e-9);
  EXPECT_NEAR(q[1], 0.25, 1e-9);
}

}  // namespace
}  // namespace learnsweep::test
