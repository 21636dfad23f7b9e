#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <random>

#include "models/committee/brute_force.hpp"
#include "models/committee/support.hpp"
#include "models/units/activation.hpp"

namespace learnsweep::committee_test {
namespace {

using ::testing::DoubleNear;
using ::testing::Each;
using ::testing::HasSubstr;
using ::testing::IsNan;
using ::testing::Pointwise;
using ::testing::StartsWith;

Point matched() {
  return sgd({{"start", R"({"Q":[[0.5,0.1],[0.1,0.3]],"R":[[0.1,0.02],[0.01,0.05]]})"}});
}

Point spare_unit() {
  return sgd({{"K", 3.0},
              {"eta", 0.5},
              {"noise", 0.3},
              {"start", R"({"Q":[[0.5,0.1,0.05],[0.1,0.3,0],[0.05,0,0.2]],)"
                        R"("R":[[0.1,0.02],[0.01,0.05],[0.03,-0.04]]})"}});
}

TEST(CommitteeActivation, ErfAndItsSlopeAreAccurateEverywhere) {
  std::vector<double> fields = {0, 1e-300, -1e-9, 37, -1e3, 1e160, -1e308, 19.99};
  for (int i = -100'000; i < 100'000; ++i) fields.push_back(i * 1.0001e-4);
  std::vector<double> outputs(padded(fields.size()));
  std::vector<double> slopes(outputs.size());
  fields.resize(outputs.size());
  activate(Activation::erf, fields.size(), fields.data(), outputs.data(), slopes.data());
  for (std::size_t i = 0; i < fields.size(); ++i) {
    const long double u = fields[i];
    const long double slope = std::sqrt(2 / std::numbers::pi_v<long double>) * std::exp(-u * u / 2);
    ASSERT_LT(std::abs(outputs[i] - std::erf(u / std::sqrt(2.0L))), 5e-16) << u;
    ASSERT_LT(std::abs(slopes[i] - slope), 5e-16) << u;
  }
  EXPECT_EQ(outputs[0], 0);
}

void expect_flow(const Point& point, const std::vector<double>& eg, const std::vector<double>& q,
                 const std::vector<double>& r) {
  const Theory theory(setup_of(point, {0, 1, 10, 50, 100}));
  for (std::size_t time = 0; time < eg.size(); ++time) {
    EXPECT_NEAR(theory.values("eg", time)[0], eg[time], 1e-5 * eg[time]);
  }
  EXPECT_THAT(theory.values("Q", 4), Pointwise(DoubleNear(1e-6), q));
  EXPECT_THAT(theory.values("R", 4), Pointwise(DoubleNear(1e-6), r));
}

// From the integrator of S. Goldt's nn2pp, extrapolated to zero step size.
TEST(CommitteeFlow, MatchesAnIndependentIntegrator) {
  expect_flow(matched(), {0.4934404, 0.2065527, 0.02152046, 0.01082621, 0.0002506859},
              {0.9272845, 0.0367951, 0.0367951, 0.9244538},
              {0.96175, 0.0203976, 0.0196371, 0.9602949});
  expect_flow(spare_unit(), {0.5745821, 0.2647363, 0.04714678, 0.04608362, 0.0418599},
              {0.4947505, 0.0451004, 0.0448366, 0.0451004, 0.5596227, 0.0114996, 0.0448366,
               0.0114996, 0.4068344},
              {0.4546406, 0.1633761, 0.0656895, 0.5788665, 0.3484824, 0.1404448});
}

TEST(CommitteeFlow, LinearUnitsActAsOneWithKTimesTheRate) {
  const Theory theory(setup_of(
      sgd({{"activation", "linear"}, {"K", 3.0}, {"eta", 0.1}, {"noise", 0.5}, {"start", "exact"}}),
      {4}));
  const double rate = 0.3;
  const double floor = rate * 0.25 / (2 * (2 - rate));
  EXPECT_NEAR(theory.values("eg", 0)[0], floor + (2.5 - floor) * std::exp(-4 * rate * (2 - rate)),
              1e-8);
}

TEST(CommitteeFlow, IsNotOfferedFromARandomStartOrWhereItDoesNotClose) {
  for (const Point& point : {sgd(), matched().with("pool", 3.0)}) {
    for (const auto& column : Theory(setup_of(point, {0, 1})).columns)
      EXPECT_THAT(column, Each(IsNan()));
  }
}

TEST(CommitteeFlow, OrderDriftIsTheRateOfTheOrderParameters) {
  const auto setup = setup_of(spare_unit().with("weight_decay", 0.1), {0});
  const auto flow = setup.process().flow();
  std::vector<double> at = flow->start();
  std::vector<double> order = flow->order_parameters(at);
  std::vector<double> rate(at.size());
  std::vector<double> order_rate(at.size());
  flow->drift(0, at, rate);
  flow->order_drift(0, order, order_rate);
  constexpr double kStep = 1e-7;
  for (std::size_t i = 0; i < at.size(); ++i) at[i] += kStep * rate[i];
  const std::vector<double> moved = flow->order_parameters(at);
  for (std::size_t i = 0; i < at.size(); ++i)
    EXPECT_NEAR((moved[i] - order[i]) / kStep, order_rate[i], 1e-7);

  order.back() = 0.5;  // longer than its unit
  flow->order_drift(0, order, order_rate);
  EXPECT_THAT(order_rate, Each(IsNan()));
}

/// Means differ from the flow by terms in 1/N, which shrink faster than their standard errors.
void expect_follows_flow(const Point& point, const std::vector<double>& alpha,
                         std::size_t replicas) {
  const Ensemble ensemble(setup_of(point, alpha), replicas);
  const Theory theory(ensemble.setup);
  for (std::size_t time = 0; time < alpha.size(); ++time) {
    for (const std::string name : {"eg", "Q", "R"}) {
      const std::vector<double> expected = theory.values(name, time);
      for (std::size_t entry = 0; entry < expected.size(); ++entry) {
        EXPECT_TRUE(mean_is(ensemble.sample(name, time, entry), expected[entry]))
            << name << entry << " at " << alpha[time] << ", " << point.describe();
      }
    }
  }
}

TEST(CommitteeSgd, ReducedEngineFollowsTheFlowThroughThePlateauAndOut) {
  expect_follows_flow(matched().with("N", 10'000.0), {1, 10, 50, 100}, 32);
  expect_follows_flow(spare_unit().with("N", 10'000.0), {1, 10, 50, 100}, 32);
}

TEST(CommitteeSgd, FullEngineFollowsTheFlowThroughThePlateauAndOut) {
  expect_follows_flow(matched().with("engine", "full"), {1, 10, 50, 100}, 16);
}

TEST(SlowCommitteeSgd, BothEnginesFollowTheFlowAtLargerSizes) {
  for (const Point& point : {matched(), spare_unit()}) {
    expect_follows_flow(changed(point, {{"engine", "full"}, {"N", 2000.0}}), {1, 10, 50, 100}, 24);
    expect_follows_flow(point.with("N", 100'000.0), {1, 10, 50, 100}, 32);
  }
}

TEST(CommitteeSgd, FollowsTheFlowWithAScheduleWeightDecayAndIdleExamples) {
  const Point busy =
      changed(spare_unit(),
              {{"eta_decay", 0.5}, {"eta_time", 2.0}, {"weight_decay", 0.05}, {"inputs", "mixed"}});
  for (const char* activation : {"erf", "linear"}) {
    expect_follows_flow(changed(busy, {{"activation", activation}, {"N", 20'000.0}}), {1, 5}, 32);
  }
  expect_follows_flow(busy.with("engine", "full"), {1, 5}, 32);
}

TEST(CommitteeSgd, FollowsTheFlowWithTheMostUnits) {
  const Point point = sgd(
      {{"K", 32.0}, {"M", 32.0}, {"N", 20'000.0}, {"start", "exact"}, {"r0", 0.3}, {"eta", 0.1}});
  const Ensemble ensemble(setup_of(point, {0.5}), 32);
  const Theory theory(ensemble.setup);
  for (const std::string name : {"eg", "q"}) {
    EXPECT_TRUE(mean_is(ensemble.sample(name, 0), theory.values(name, 0)[0])) << name;
  }
}

void expect_engines_agree(const Point& point, std::size_t replicas) {
  const std::vector<double> alpha = {0, 0.25, 3};
  const Ensemble full(setup_of(point.with("engine", "full"), alpha), replicas);
  const Ensemble reduced(setup_of(point.with("engine", "reduced"), alpha), replicas);
  for (std::size_t time = 0; time < alpha.size(); ++time) {
    for (const char* name : {"eg", "Q", "R"}) {
      for (std::size_t entry = 0; entry < full.values(name, time).size(); ++entry) {
        EXPECT_TRUE(
            same_distribution(full.sample(name, time, entry), reduced.sample(name, time, entry)))
            << name << entry << " at " << alpha[time] << ", " << point.describe();
      }
    }
  }
}

std::vector<Point> small_points() {
  return {
      sgd({{"N", 4.0}, {"eta", 2.0}}),
      sgd({{"N", 2.0}, {"K", 1.0}, {"M", 1.0}, {"noise", 0.5}}),
      sgd({{"N", 5.0}, {"K", 3.0}, {"activation", "relu"}, {"eta", 0.7}, {"inputs", "sphere"}}),
      sgd({{"N", 6.0}, {"M", 3.0}, {"activation", "linear"}, {"eta", 0.4}, {"weight_decay", 0.3}}),
      sgd({{"N", 4.0}, {"start", "exact"}, {"r0", -1.0}, {"inputs", "mixed"}, {"atom", "teacher"}}),
      changed(spare_unit(), {{"N", 10.0}, {"eta", 3.0}})};
}

TEST(CommitteeSgd, EnginesAgreeInDistributionAtSmallN) {
  for (const Point& point : small_points()) expect_engines_agree(point, 3000);
}

TEST(SlowCommitteeSgd, EnginesAgreeInDistributionAtSmallN) {
  for (const Point& point : small_points()) expect_engines_agree(point, 60'000);
}

/// Shows one example to both engines, in the reduced engine's basis.
TEST(CommitteeSgd, ReducedStepEqualsTheStepOfTheVectors) {
  constexpr std::size_t kStudents = 5;
  constexpr std::size_t kTeachers = 3;
  constexpr std::size_t kSize = kStudents + kTeachers + 1;
  const auto setup = setup_of(sgd({{"N", double{kSize}},
                                   {"K", double{kStudents}},
                                   {"M", double{kTeachers}},
                                   {"eta", 4.0},
                                   {"weight_decay", 0.2}}),
                              {0});
  const auto lanes = setup.process().lanes();
  lanes->start(0, {.size = kSize});
  std::vector<double> saved;
  Archive archive = Archive::saving_to(saved);
  lanes->archive(0, archive);

  std::vector<Lanes> along(kSize - 1);
  const std::vector<double> x = {0.3, -1.1, 0.6, 1.4, -0.2, 0, 0.9, -1.7, 1.2};
  for (std::size_t i = 0; i < along.size(); ++i) along[i][0] = x[i];
  LaneExample example{.lanes = 1, .along = along};
  example.rest[0] = x.back() * x.back();
  lanes->learn(example);

  std::vector<std::vector<double>> w(kStudents, std::vector<double>(kSize));
  std::size_t next = 0;
  for (auto& unit : w) {
    for (std::size_t m = 0; m < kTeachers; ++m) unit[m] = saved[next++];
  }
  for (std::size_t k = 0; k < kStudents; ++k) {
    for (std::size_t j = 0; j <= k; ++j) w[k][kTeachers + j] = saved[next++];
  }
  const auto dot = [](const auto& u, const auto& v) {
    return std::inner_product(u.begin(), u.end(), v.begin(), 0.0);
  };
  double error = 0;
  for (std::size_t m = 0; m < kTeachers; ++m) error += activation_of("erf", x[m]);
  for (const auto& unit : w) error -= activation_of("erf", dot(unit, x));
  for (auto& unit : w) {
    const double force =
        error * std::sqrt(2 / std::numbers::pi) * std::exp(-std::pow(dot(unit, x), 2) / 2);
    for (std::size_t i = 0; i < kSize; ++i) unit[i] += 4.0 / kSize * (force * x[i] - 0.2 * unit[i]);
  }
  std::vector<double> expected;
  for (std::size_t k = 0; k < kStudents; ++k) {
    for (std::size_t l = 0; l <= k; ++l) expected.push_back(dot(w[k], w[l]));
  }
  for (const auto& unit : w)
    expected.insert(expected.end(), unit.begin(), unit.begin() + kTeachers);
  EXPECT_THAT(lanes->order_parameters(0), Pointwise(DoubleNear(1e-14), expected));
}

TEST(CommitteeSgd, ErrorMatchesMonteCarlo) {
  constexpr std::size_t kSize = 6;
  std::mt19937_64 generator(1);  // NOLINT(cert-msc*)
  std::normal_distribution<double> normal;
  for (const char* activation : {"erf", "relu", "linear"}) {
    const Point point =
        changed(spare_unit(), {{"N", double{kSize}}, {"activation", activation}, {"eta", 0.3}});
    const Ensemble run(setup_of(point, {1}, {"weights"}), 1);
    const auto output = [&](const std::vector<double>& weights, const std::vector<double>& x) {
      double sum = 0;
      for (std::size_t first = 0; first < weights.size(); first += kSize) {
        sum +=
            activation_of(activation, std::inner_product(x.begin(), x.end(), &weights[first], 0.0));
      }
      return sum;
    };
    const std::vector<double> student = run.values("w", 0);
    std::vector<double> teacher = run.values("teacher", 0);
    EXPECT_THAT(teacher.back(), IsNan());
    teacher.resize(2 * kSize);
    std::vector<double> x(kSize);
    std::vector<double> errors(300'000);
    for (double& error : errors) {
      for (double& component : x) component = normal(generator);
      error = std::pow(output(student, x) - output(teacher, x), 2) / 2;
    }
    EXPECT_TRUE(mean_is(errors, run.values("eg", 0)[0])) << activation;
  }
}

TEST(CommitteeSgd, TinyErrorsKeepTheirDigits) {
  // Each unit is its teacher, shortened by 2⁻⁴⁰, so eg = ½ 2⁻⁸⁰ E(Σ b g′(b))².
  const double r0 = 1 - std::ldexp(1.0, -40);
  const double pi = std::numbers::pi;
  for (const auto& [activation, factor] :
       {std::pair{"erf", 2 / (pi * std::sqrt(27.0))}, {"relu", 0.5 + 0.5 / pi}, {"linear", 1.0}}) {
    const Point point =
        sgd({{"activation", activation}, {"start", "exact"}, {"q0", r0 * r0}, {"r0", r0}});
    EXPECT_NEAR(Ensemble(setup_of(point, {0}), 1).values("eg", 0)[0] / std::ldexp(factor, -80), 1,
                1e-6)
        << activation;
  }
}

class CommitteeEngine : public ::testing::TestWithParam<const char*> {
 protected:
  static Point on_engine(const Point& point) { return point.with("engine", GetParam()); }
};

INSTANTIATE_TEST_SUITE_P(Both, CommitteeEngine, ::testing::Values("full", "reduced"),
                         [](const auto& test) { return std::string(test.param); });

TEST_P(CommitteeEngine, ExactStartPairsEachStudentWithOneTeacher) {
  const Ensemble run(
      setup_of(
          on_engine(sgd({{"N", 5.0}, {"K", 3.0}, {"start", "exact"}, {"q0", 0.5}, {"r0", 0.2}})),
          {0}),
      1);
  EXPECT_THAT(run.values("Q", 0),
              Pointwise(DoubleNear(1e-15), {0.5, 0., 0., 0., 0.5, 0., 0., 0., 0.5}));
  EXPECT_THAT(run.values("R", 0), Pointwise(DoubleNear(1e-15), {0.2, 0., 0., 0.2, 0., 0.}));
  EXPECT_NEAR(run.values("q", 0)[0], 1.5, 1e-15);
}

TEST_P(CommitteeEngine, SingularStartsWork) {
  // The first unit lies in the teachers' plane, the second is zero, and the last is minus the
  // third.
  const Point point =
      sgd({{"N", 6.0},
           {"K", 4.0},
           {"start", R"({"Q":[[1,0,0.3,-0.3],[0,0,0,0],[0.3,0,2,-2],[-0.3,0,-2,2]],)"
                     R"("R":[[0.6,0.8],[0,0],[0.5,0],[-0.5,0]]})"}});
  const Ensemble run(setup_of(on_engine(point), {0, 100}), 1);
  EXPECT_THAT(run.values("Q", 0),
              Pointwise(DoubleNear(1e-14),
                        {1., 0., 0.3, -0.3, 0., 0., 0., 0., 0.3, 0., 2., -2., -0.3, 0., -2., 2.}));
  EXPECT_LT(run.values("eg", 1)[0], run.values("eg", 0)[0] / 2);
}

TEST_P(CommitteeEngine, RoundingNeverPartsEqualUnits) {
  const Point twins = sgd({{"K", 3.0},
                           {"M", 3.0},
                           {"start", R"({"Q":[[0.7,0.1,0.7],[0.1,0.4,0.1],[0.7,0.1,0.7]],)"
                                     R"("R":[[0.1,0,0.3],[0,0.2,0],[0.1,0,0.3]]})"}});
  for (const Point& point : {twins, sgd({{"K", 3.0}, {"M", 3.0}, {"q0", 0.0}})}) {
    const auto r = Ensemble(setup_of(on_engine(point.with("N", 7.0)), {3000}), 1).values("R", 0);
    EXPECT_NE(r[0], 0);
    for (std::size_t m = 0; m < 3; ++m) EXPECT_EQ(r[m], r[6 + m]);
  }
}

TEST_P(CommitteeEngine, LearnsANoiseFreeTeacherToRounding) {
  for (const char* activation : {"erf", "relu"}) {
    const Point point = sgd(
        {{"N", 20.0}, {"activation", activation}, {"eta", 0.7}, {"start", "exact"}, {"r0", 0.5}});
    const double error = Ensemble(setup_of(on_engine(point), {3000}), 1).values("eg", 0)[0];
    EXPECT_GE(error, 0);
    EXPECT_LT(error, 1e-26);
  }
}

TEST_P(CommitteeEngine, DivergenceBetweenRecordingsIsNotForgotten) {
  // The first steps pass the threshold. As the rate falls, the same rule would bring q back.
  const Point point =
      sgd({{"N", 10.0}, {"weight_decay", 1e3}, {"eta_decay", 0.8}, {"eta_time", 0.3}});
  const Ensemble run(setup_of(on_engine(point), {0, 3000}), 3);
  for (const Trajectory& trajectory : run.runs) EXPECT_EQ(trajectory.status, Status::diverged);
  EXPECT_NEAR(run.values("q", 0)[0], 2, 1e-14);
  EXPECT_EQ(run.values("q", 1)[0], INFINITY);
  EXPECT_THAT(run.values("R", 1), Each(IsNan()));
}

TEST_P(CommitteeEngine, StopsAndResumesWithTheSameBits) {
  for (const char* activation : {"erf", "relu", "linear"}) {
    expect_resumes_exactly(on_engine(sgd({{"N", 37.0},
                                          {"K", 3.0},
                                          {"activation", activation},
                                          {"eta", 0.3},
                                          {"eta_decay", 0.5},
                                          {"noise", 0.2},
                                          {"weight_decay", 0.01}})));
  }
}

TEST(CommitteeSgd, PlacesAStateAtGivenOrderParameters) {
  const auto setup = setup_of(sgd({{"N", 4.0}, {"M", 1.0}}), {0});
  const Process& process = setup.process();
  EXPECT_THAT(process.order_names(),
              ::testing::ElementsAre("Q[0,0]", "Q[1,0]", "Q[1,1]", "R[0,0]", "R[1,0]"));
  const World world = world_of(4, 1);
  const auto state = process.start(world);
  const auto lanes = process.lanes();
  const std::vector<double> order = {2, -0.3, 0.5, 1.1, 0.2};
  ASSERT_TRUE(state->place(order));
  ASSERT_TRUE(lanes->place(5, order));
  const std::vector<double> impossible = {2, -0.9, 0.5, 1.1, 0.2};
  EXPECT_FALSE(state->place(impossible));
  EXPECT_FALSE(lanes->place(5, impossible));
  EXPECT_THAT(state->order_parameters(), Pointwise(DoubleNear(1e-14), order));
  EXPECT_THAT(lanes->order_parameters(5), Pointwise(DoubleNear(1e-14), order));
}

TEST(CommitteeSgd, RefusesWhatCannotExist) {
  EXPECT_THAT(refusal_of(sgd({{"N", 4.0}, {"M", 5.0}})), StartsWith("N: 4 dimensions are too few"));
  EXPECT_THAT(refusal_of(sgd({{"K", 10'001.0}})), StartsWith("K: "));
  EXPECT_THAT(refusal_of(sgd({{"M", 0.0}})), StartsWith("M: "));
  EXPECT_THAT(refusal_of(sgd({{"learner", "perceptron"}})), StartsWith("learner: "));
  EXPECT_THAT(refusal_of(sgd({{"start", "exact"}, {"r0", 1.01}})), StartsWith("r0: "));
  EXPECT_EQ(refusal_of(sgd({{"start", "exact"}, {"q0", 0.04}, {"r0", 0.2}})), "accepted");
  for (const auto& [start, problem] :
       {std::pair{R"({"Q":[[1]],"R":[[0,0],[0,0]]})", "K is 2, but the number of rows in Q is 1"},
        {R"({"Q":[[1,0],[0,1]],"R":[[0,0],[0]]})", "M is 2, but row 2 of R has length 1"},
        {R"({"Q":[[1,0.1],[0.2,1]],"R":[[0,0],[0,0]]})", "not symmetric"},
        {R"({"Q":[[1,0],[0,1]],"R":[[0,0],[0.8,0.8]]})", "row 2 of R"},
        {R"({"Q":[[-1,0],[0,1]],"R":[[0,0],[0,0]]})", "row 1 of R"},
        {R"({"Q":[[1,0],[0,1]],"R":[[0.8,0],[0.8,0]]})", "not positive semidefinite"},
        {R"({"Q":[[0,1e-9],[1e-9,1]],"R":[[0,0],[0,0]]})", "not positive semidefinite"},
        {R"({"Q":[[1,0],[0,nan]],"R":[[0,0],[0,0]]})", "finite numbers"},
        {R"({"Q":[[1,0],[0,1]]})", "pair of matrices"}}) {
    EXPECT_THAT(refusal_of(sgd({{"start", start}})),
                ::testing::AllOf(StartsWith("start: "), HasSubstr(problem)));
  }
}

}  // namespace
}  // namespace learnsweep::committee_test
