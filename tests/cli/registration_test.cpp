// What a user's program may add to the catalogue, and what then becomes of it.
#include <gmock/gmock.h>

#include "cli/examples.hpp"
#include "learnsweep/models/rule.hpp"
#include "store/plan.hpp"
#include "support/experiment.hpp"

namespace learnsweep::test {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

const Point kOnPerceptron{{"task", "perceptron"}, {"N", 20.0}};
const Point kHebbPoint = kOnPerceptron.with("learner", "hebb");
const Point kOwnPoint = kOnPerceptron.with("learner", "own");

Columns history_of(const Catalog& models, const Point& point) {
  return simulate(Setup(models, {1, {0, 1, 2}}, {point}), 1).front().values;
}

/// Hebb's rule, times the key that `name` gives.
template <const char* name>
struct ScaledHebb {
  explicit ScaledHebb(Keys& keys) : factor(keys.number(name)) {}
  Pack operator()(const Pack& /*h*/, const Pack& y) const { return factor * y; }
  double factor;
};
constexpr char kGainKey[] = "gain";  // NOLINT(*-avoid-c-arrays)

TEST(Registration, ATakenNameIsAnErrorThatSaysWhatToDo) {
  Catalog models = standard_catalog();
  const auto expect_refused = [&](const auto& entry, const std::string& holder) {
    EXPECT_THAT(
        [&] { models.add(entry); },
        ::testing::ThrowsMessage<std::logic_error>(::testing::AllOf(
            HasSubstr(holder + " \"" + entry.name + "\""), HasSubstr("Give yours another name"))));
  };
  expect_refused(KeySpec{"eta"}, "a key");
  expect_refused(KeySpec{"precision"}, "the sweep file's key");
  expect_refused(KeySpec{"r"}, "an observable");
  expect_refused(QuantitySpec{"eg"}, "an observable");
  expect_refused(QuantitySpec{"eta"}, "a key");
  expect_refused(LearnerEntry{"hebb", "", {"own", "regression"}}, "a regression learner");
  expect_refused(TaskEntry{"logistic"}, "a task");
  expect_refused(InputEntry{"binary"}, "an input law");
  expect_refused(LikelihoodEntry{"formula"}, "a model");
  expect_refused(LikelihoodEntry{"walk"}, "a task");
  EXPECT_EQ(models.find_key("model")->choices, catalog().find_key("model")->choices);
  EXPECT_TRUE(same_bits(history_of(models, kHebbPoint), history_of(catalog(), kHebbPoint)));

  models.add(KeySpec{"own"});
  expect_refused(KeySpec{"own"}, "a key");
}

TEST(Registration, ALearnersNameIsFreeOnOtherKindsOfTask) {
  Catalog models = standard_catalog();
  models.add(KeySpec{.name = kGainKey, .fallback = 0.5});
  add_rule<ScaledHebb<kGainKey>>(models, "adatron", "", {"regression"});
  const Point linear = kHebbPoint.with("task", "linear");
  EXPECT_TRUE(same_bits(history_of(models, linear.with("learner", "adatron")),
                        history_of(catalog(), linear.with("eta", 0.5))));
  const Point built_in = kOnPerceptron.with("learner", "adatron");
  EXPECT_TRUE(same_bits(history_of(models, built_in), history_of(catalog(), built_in)));
}

TEST(Registration, ARevisionTouchesThePointsWithAllItsValues) {
  Catalog models = standard_catalog();
  models.revise({{"learner", "hebb"}, {"task", "linear"}});
  models.revise({});
  EXPECT_EQ(models.revisions_of(kHebbPoint), 1);
  EXPECT_EQ(models.revisions_of(kHebbPoint.with("task", "linear")), 2);
}

TEST(Declarations, ACommitteeIsRevisedOnlyWithAStartFromMatrices) {
  const Point point{{"task", "committee"}, {"learner", "sgd"}, {"N", 9.0}, {"K", 1.0}, {"M", 1.0},
                    {"engine", "full"}};
  const auto revisions = [&](const char* start) {
    return catalog().revisions_of(catalog().build(point.with("start", start)).point);
  };
  EXPECT_EQ(revisions(R"({"Q":[[1]],"R":[[0]]})"), 1);
  EXPECT_EQ(revisions("exact"), 0);
  for (const Value& value :
       std::vector<Value>{1.0, "exact", "{", "{a} + b", R"({"Q":[1]})", "[[1]]"}) {
    EXPECT_FALSE(is_matrices(value)) << to_text(value);
  }
}

TEST(Declarations, OfAUsersModelsReachThePlanOfTheFile) {
  Catalog models = standard_catalog();
  models.add(KeySpec{.name = kGainKey,
                     .fallback = 1.0,
                     .roles = KeyRoles{.rate = true, .follows = {"task", "N"}}});
  models.add(KeySpec{.name = "undeclared"});
  LearnerEntry entry = catalog().learners().front();
  entry.name = "own";
  entry.method = LearnerEntry::Method::offline;
  models.add(entry);
  const Sweep sweep{.protocol = {1, {0}}, .requests = {{models.build(kOwnPoint).point}}};
  const auto roles = plan_file(models, sweep, false, nullptr).roles;
  EXPECT_EQ(roles.at({kGainKey, "learnsweep_roles"}), "real rate follows=task,N");
  EXPECT_EQ(roles.at({"undeclared", "learnsweep_roles"}), "real");
  EXPECT_EQ(roles.at({"learner", "learnsweep_roles_of_own_on_perceptron"}), "offline");
}

TEST(Declarations, AreNotNeededToListAUsersModel) {
  Catalog models = standard_catalog();
  models.add(KeySpec{.name = kGainKey, .bounds = {.low = 1}});
  models.add(KeySpec{.name = "cap"});
  models.add(KeySpec{.name = "softness", .fallback = 1.0});
  add_rule<ScaledHebb<kGainKey>>(models, "needy", "");
  models.add(LearnerEntry{"choosy", "", {"classification"}, [](Keys& keys) {
                            if (keys.choice("inputs") != "binary")
                              throw Refusal("inputs", "not binary", "Use binary.");
                            if (keys.optional_number("cap")) keys.number("softness");
                            return catalog().learners().front().build(keys);
                          }});
  const auto all = cli::list_combinations(models);
  const auto needy = std::ranges::find(all, "needy", &cli::Combination::learner);
  EXPECT_EQ(needy->example, kOnPerceptron.with("learner", "needy").with(kGainKey, 8.0));
  EXPECT_EQ(needy->blamed_key, kGainKey);
  EXPECT_THAT(needy->keys, Contains("dof"));
  const auto choosy = std::ranges::find(all, "choosy", &cli::Combination::learner);
  EXPECT_EQ(choosy->example, kOnPerceptron.with("learner", "choosy").with("inputs", "binary"));
  EXPECT_THAT(choosy->engines, ElementsAre("full"));
  EXPECT_THAT(choosy->keys, ::testing::IsSupersetOf({"cap", "softness"}));
  EXPECT_THAT(choosy->keys, Not(Contains("dof")));
}

}  // namespace
}  // namespace learnsweep::test
