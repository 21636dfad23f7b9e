// The theory of linear optimisers, averaged weights and drifting teachers.
#include <cmath>
#include <random>

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "learnsweep/theory/audit.hpp"
#include "support/experiment.hpp"
#include "support/statistics.hpp"
#include "theory/control/optimum.hpp"

namespace learnsweep::test {
namespace {

const Point kNoisyLine{{"task", "linear"}, {"learner", "sgd"}, {"noise", 0.5}, {"N", 1e8}};
const Point kSmallCommittee{
    {"task", "committee"}, {"learner", "network"}, {"start", "exact"}, {"r0", 0.3}, {"noise", 0.2}};
constexpr const char* kTwoMemories =
    "fast = 0.9*fast + g; slow = (1 - 1/N)*slow + g/N; 0.1*fast + slow";

double predicted(const Point& point, const char* name, double alpha) {
  return Experiment(point, {alpha}, 0).theory(name, 0);
}

TEST(Averaging, ReachesItsLaw) {
  for (const double eta : {0.2, 1.5}) {
    const Experiment run(changed(kNoisyLine, {{"eta", eta}, {"averaging", "1/t"}}), {500, 1000}, 0);
    // This cancels the term in 1/α², which the start leaves.
    const double limit = 2 * 1000 * run.theory("eg", 1) - 500 * run.theory("eg", 0);
    EXPECT_NEAR(limit, 0.25 / (2 - eta), 1e-5) << eta;
  }
}

TEST(Averaging, ChangesNothingIfItKeepsNoPast) {
  const Experiment plain(kNoisyLine, {2}, 0);
  const Experiment averaged(kNoisyLine.with("averaging", "1"), {2}, 0);
  EXPECT_NEAR(averaged.theory("eg", 0), plain.theory("eg", 0), 1e-6);
  EXPECT_NEAR(averaged.theory("var_eg", 0) / plain.theory("var_eg", 0), 1, 1e-3);
}

TEST(Drift, LeavesItsError) {
  for (const auto& [eta, drift] : {std::pair(0.3, 0.01), std::pair(1.5, 2.0)}) {
    const Point point = changed(kNoisyLine, {{"eta", eta}, {"teacher_drift", drift}});
    EXPECT_NEAR(predicted(point, "eg", 200), (drift / (eta + drift) + eta * 0.125) / (2 - eta),
                1e-6);
  }
}

TEST(LongMomentum, IsADampedOscillator) {
  // Without noise to speak of, D = 1 − r obeys D″ + D′ + k D = 0, with k = eta·N.
  const Point point = changed(kNoisyLine, {{"momentum", 1 - 1e-8}, {"eta", 0.5e-8}});
  for (const double alpha : {1.0, 4.0}) {
    EXPECT_NEAR(1 - predicted(point, "r", alpha),
                std::exp(-alpha / 2) * (std::cos(alpha / 2) + std::sin(alpha / 2)), 1e-5);
  }
}

class UpdateDraws {
 public:
  explicit UpdateDraws(unsigned seed) : random_(seed) {}

  /// Each model comes in turn, and so does each optimiser.
  Point point(std::size_t number, double size) {
    const std::vector<Point> models{
        {{"task", "perceptron"}, {"learner", "adatron"}, {"noise", 0.1}},
        {{"task", "linear"}, {"learner", "sgd"}, {"noise", 0.5}, {"weight_decay", 0.2}},
        changed(kSmallCommittee, {{"eta_output", between(0.1, 0.4)}}),
        {{"task", "perceptron"},
         {"learner", "perceptron"},
         {"shells", 3.0},
         {"spectrum", "8^(-j/N)"}},
        {{"task", "linear"}, {"learner", "sgd"}, {"shells", 3.0}, {"spectrum", "8^(-j/N)"}}};
    const std::vector<std::string> optimisers{
        "sgd",
        fmt::format("m = {}*m + g; 0.3*(g + m)", between(0.2, 0.7)),
        fmt::format("fast = 0.9*fast + g; slow = (1 - 2/N)*slow + g/N; 0.05*fast + {}*slow",
                    between(0.5, 2)),
        fmt::format("m = 0.8*m + g - {}*w; 0.2*m", between(0.1, 0.6)),
        fmt::format("past = past + {}*(w - past)/N; g + past - w", between(0.5, 3)),
        fmt::format("m = (1 - 3/(t + 3))*m + g; 0.5*g + {}*m/N", between(0.5, 2)),
        fmt::format("a = 0.7*a + g; b = 0.5*b + a - 0.3*g; if(alpha < 1, 0.15*b, {}*a)",
                    between(0.1, 0.3))};
    Point drawn = changed(models[number % models.size()],
                          {{"N", size},
                           {"eta", between(0.3, 0.9)},
                           {"optimiser", optimisers[number % optimisers.size()]},
                           {"averaging", one_of({"none", "1/t", "2/N", "0.1", "min(1, 4/t)"})},
                           {"batch", one_of({1.0, 1.0, 4.0, size / 10})},
                           {"schedule", one_of({"1", "1/(1 + alpha)"})},
                           {"constraint", one_of({"none", "none", "projected", "spherical"})}});
    if (drawn.find("shells") == nullptr) drawn.set("teacher_drift", one_of({0.0, 0.05, 0.4}));
    return drawn;
  }

 private:
  double between(double low, double high) {
    return std::round(std::lerp(low, high, static_cast<double>(random_() % 101) / 100) * 100) / 100;
  }
  Value one_of(const std::vector<Value>& values) { return values[random_() % values.size()]; }

  std::mt19937 random_;
};

void expect_drawn_means(unsigned seed, std::size_t count, double size, std::size_t replicas) {
  UpdateDraws draws(seed);
  for (std::size_t number = 0; number < count; ++number) {
    const Point point = draws.point(number, size);
    const Experiment run(point, {0.5, 2}, replicas);
    for (const std::size_t time : {0, 1}) {
      for (const char* name : {"eg", "q"}) {
        const double theory = run.theory(name, time);
        EXPECT_TRUE(agrees(mean_of(run.sample(name, time)), theory, 10 / size * theory))
            << name << " at time " << time << " of " << point.describe();
      }
    }
  }
}

TEST(DrawnUpdates, FollowTheirFlows) {
  expect_drawn_means(1, 7, 3000, 32);
}

TEST(SlowDrawnUpdates, FollowTheirFlows) {
  expect_drawn_means(2, 70, 10'000, 128);
}

void expect_update_variances(std::size_t replicas) {
  const Point rule{{"task", "perceptron"}, {"learner", "adatron"}, {"start", "random"}};
  for (const Point& point :
       {changed(kNoisyLine, {{"eta", 0.7}, {"teacher_drift", 0.5}}),
        changed(kNoisyLine, {{"eta", 0.7}, {"averaging", "1/t"}, {"teacher_drift", 0.2}}),
        changed(rule, {{"optimiser", "m = (1 - 1/N)*m + g/N; 0.3*g + m"}, {"averaging", "2/N"}}),
        changed(rule, {{"optimiser", "m = 0.5*m + g; s = (1 - 1/N)*s + m/N; 0.2*m + s"},
                       {"constraint", "spherical"},
                       {"teacher_drift", 0.3}}),
        changed(kSmallCommittee, {{"averaging", "1/t"}, {"eta_output", 0.3}})}) {
    const Experiment run(point.with("N", 500.0), {1.5}, replicas);
    for (const std::string name : {"eg", "q"}) {
      const auto [variance, error] = variance_of(run.sample(name, 0));
      const double theory = run.theory("var_" + name, 0);
      EXPECT_TRUE(agrees({500 * variance, 500 * error}, theory, 0.03 * theory + 0.002))
          << name << " of " << point.describe();
    }
  }
}

TEST(Updates, HaveTheirVariances) {
  expect_update_variances(1024);
}

TEST(SlowUpdates, HaveTheirVariances) {
  expect_update_variances(32'768);
}

TEST(Updates, KeepTheExactMeanOfSmallSystems) {
  const Point point = changed(kNoisyLine, {{"N", 24.0},
                                           {"spectrum", "j^-1"},
                                           {"eta", 0.2},
                                           {"weight_decay", 0.3},
                                           {"batch", 2.0},
                                           {"optimiser", "m = (1 - 1/t)*m + g - w; 0.5*g + m/t"},
                                           {"averaging", "2/(t + 1)"}});
  const Experiment run(point, {0.5, 3}, 8192);
  for (const std::size_t time : {0, 1}) {
    for (const char* name : {"eg", "q", "r"})
      EXPECT_TRUE(agrees(mean_of(run.sample(name, time)), run.theory(name, time))) << name;
  }
}

TEST(Updates, HaveATheoryAtAnySizeOrSayWhyNot) {
  const Point point = changed(kNoisyLine, {{"teacher_drift", 0.01}, {"optimiser", kTwoMemories}});
  EXPECT_NEAR(predicted(point.with("N", 1e6), "eg", 1), predicted(point.with("N", 1e12), "eg", 1),
              1e-4);
  const auto note_of = [&](const char* optimiser) {
    return predict_with_note(
               setup_of(changed(point, {{"N", 100.0}, {"optimiser", optimiser}}), {1}))
        .note;
  };
  EXPECT_THAT(note_of("adam"), testing::HasSubstr("not linear"));
  EXPECT_THAT(note_of("g*cos(pi*t)^2"), testing::HasSubstr("from one update to the next"));
}

Audit audit_with(const Point& changes) {
  const Point point = changed(changed(kNoisyLine, {{"N", 100.0}, {"eta", 0.3}}), changes);
  return audit(catalog(), catalog().build(point).point, 2, 1);
}

TEST(SlowUpdates, AreAuditedByTheirPlainSteps) {
  const Audit judged =
      audit_with({{"optimiser", "nesterov"}, {"momentum", 0.5}, {"teacher_drift", 0.5}});
  EXPECT_EQ(judged.convergence, Convergence::mean_square) << judged.drift.explanation;
  EXPECT_THAT(judged.conclusion, testing::HasSubstr("eta=0.6 "));
  const Audit full = audit_with({{"teacher_drift", 0.5}, {"inputs", "binary"}});
  EXPECT_EQ(full.convergence, Convergence::mean_square) << full.drift.explanation;
}

TEST(Updates, AreNotAuditedIfTheyKeepMore) {
  for (const auto& [changes, reason] :
       std::vector<std::pair<Point, std::string>>{{{{"averaging", "1/t"}}, "averaged"},
                                                  {{{"optimiser", "sign"}}, "not linear"},
                                                  {{{"optimiser", kTwoMemories}}, "changes with N"},
                                                  {{{"optimiser", "g - w"}}, "does more"}})
    EXPECT_THAT(audit_with(changes).drift.explanation, testing::HasSubstr(reason));
}

TEST(Drift, HasABestRate) {
  // At the best steady rate, the error of the law above is least.
  double least = 1;
  for (double eta = 0.01; eta < 1; eta += 1e-4)
    least = std::min(least, (0.05 / (eta + 0.05) + eta * 0.125) / (2 - eta));
  const std::vector<Request> family{
      {catalog().build(kNoisyLine.with("teacher_drift", 0.05)).point}};
  const control::Optimum found = control::find_optima(catalog(), {.alpha = {60}}, family, 2, {})[0];
  EXPECT_NEAR(found.constant.error / least, 1, 1e-4);
}

}  // namespace
}  // namespace learnsweep::test
