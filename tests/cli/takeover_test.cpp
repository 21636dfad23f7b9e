// What a user's program registers wins over anything built in, and built-in code does not notice.
#include <gmock/gmock.h>

#include "cli/examples.hpp"
#include "learnsweep/models/rule.hpp"
#include "store/plan.hpp"
#include "support/experiment.hpp"

namespace learnsweep::test {
namespace {

using ::testing::Contains;
using ::testing::Each;
using ::testing::ElementsAre;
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
constexpr char kDecayKey[] = "weight_decay";  // NOLINT(*-avoid-c-arrays)
constexpr char kGainKey[] = "gain";           // NOLINT(*-avoid-c-arrays)

/// Leaves everything to another process, and claims every quantity that this one knows.
class Wrapper final : public Process {
 public:
  explicit Wrapper(std::unique_ptr<Process> inner) : inner_(std::move(inner)) {}

  [[nodiscard]] std::uint64_t size() const override { return inner_->size(); }
  [[nodiscard]] const InputLaw& inputs() const override { return inner_->inputs(); }
  [[nodiscard]] std::size_t teachers() const override { return inner_->teachers(); }
  [[nodiscard]] std::size_t students() const override { return inner_->students(); }
  [[nodiscard]] NoiseNeeds noise_needs() const override { return inner_->noise_needs(); }
  [[nodiscard]] bool provides(std::string_view name) const override {
    return inner_->provides(name);
  }
  [[nodiscard]] Cost cost(Engine engine, std::int64_t steps,
                          std::span<const Quantity> quantities) const override {
    return inner_->cost(engine, steps, quantities);
  }
  [[nodiscard]] std::unique_ptr<State> start(const World& world) const override {
    return inner_->start(world);
  }
  [[nodiscard]] std::string why_irreducible() const override { return inner_->why_irreducible(); }
  [[nodiscard]] std::unique_ptr<LaneStates> lanes() const override { return inner_->lanes(); }
  [[nodiscard]] std::unique_ptr<Flow> flow() const override { return inner_->flow(); }
  void predict_interruptibly(std::span<const std::int64_t> steps,
                             std::span<const Recorder> recorders,
                             const Interruption& interruption) const override {
    inner_->predict_interruptibly(steps, recorders, interruption);
  }

 private:
  std::unique_ptr<Process> inner_;
};

TEST(Takeover, AKeyReachesItsOwnersRuleAndNotTheScheduleAroundIt) {
  Catalog models = standard_catalog();
  models.add(KeySpec{.name = kDecayKey, .fallback = 3.0});
  add_rule<ScaledHebb<kDecayKey>>(models, "own", "");
  for (const char* engine : {"reduced", "full"}) {
    EXPECT_TRUE(
        same_bits(history_of(models, kOwnPoint.with(kDecayKey, 2.0).with("engine", engine)),
                  history_of(catalog(), kHebbPoint.with("eta", 2.0).with("engine", engine))));
  }
  EXPECT_EQ(models.build(kOwnPoint).point.number(kDecayKey), 3);
  EXPECT_EQ(models.build(kOwnPoint.with(kDecayKey, -1.0)).point.number(kDecayKey), -1);
  EXPECT_EQ(models.keys().back().name, kDecayKey);
}

TEST(Takeover, BuiltInModelsKeepTheirDefaultsForEveryKey) {
  for (const cli::Combination& combination : combinations()) {
    if (!combination.example) continue;
    Catalog models = standard_catalog();
    Point point = *combination.example;
    for (const KeySpec& key : catalog().keys()) {
      if (point.find(key.name) != nullptr || key.name == "learner" || key.name == "engine")
        continue;
      models.add(KeySpec{.name = key.name, .kind = KeySpec::Kind::choice, .choices = {"mine"}});
      point.set(key.name, "mine");
    }
    EXPECT_TRUE(same_bits(history_of(models, point), history_of(catalog(), *combination.example)))
        << point.describe();
    EXPECT_EQ(models.build(point).point.values().size(), combination.example->values().size() + 1);
  }
}

TEST(Takeover, ABuiltInModelThatCannotDoWithoutTheKeyIsRefused) {
  Catalog models = standard_catalog();
  models.add(KeySpec{.name = "dof", .fallback = 5.0});
  EXPECT_THROW(static_cast<void>(models.build(kHebbPoint.with("inputs", "student-t"))), Refusal);
}

TEST(Takeover, AnInputLawReadsItsOwnersKeysInsideABuiltInLearner) {
  Catalog models = standard_catalog();
  models.add(KeySpec{.name = "eta", .fallback = 7.0});
  double seen = 0;
  models.add(InputEntry{"gaussian", "", [&](Keys& keys) {
                          seen = keys.number("eta");
                          return catalog().input_laws().at(2).build(keys);
                        }});
  EXPECT_TRUE(same_bits(history_of(models, kHebbPoint),
                        history_of(catalog(), kHebbPoint.with("inputs", "binary"))));
  EXPECT_EQ(seen, 7);
}

TEST(Takeover, ALearnerWinsOnItsOwnKindsOfTask) {
  Catalog models = standard_catalog();
  models.add(KeySpec{.name = kGainKey, .fallback = 2.0});
  add_rule<ScaledHebb<kGainKey>>(models, "hebb", "");
  const Point linear = kHebbPoint.with("task", "linear");
  EXPECT_TRUE(same_bits(history_of(models, kHebbPoint),
                        history_of(catalog(), kHebbPoint.with("eta", 2.0))));
  EXPECT_TRUE(same_bits(history_of(models, linear), history_of(catalog(), linear)));
}

TEST(Takeover, ALikelihoodGetsNoShortCutOfItsNamesake) {
  Catalog models = standard_catalog();
  LikelihoodEntry entry = *catalog().find_likelihood("logistic");
  entry.name = "linear";
  models.add(entry);
  for (const char* learner : {"sgd", "batch-bayes"}) {
    const Point point{{"learner", learner}, {"N", 5.0}, {"noise", 0.5}};
    EXPECT_TRUE(same_bits(history_of(models, point.with("task", "linear")),
                          history_of(catalog(), point.with("task", "logistic"))));
  }
}

TEST(Takeover, ATaskDisplacesALikelihood) {
  Catalog models = standard_catalog();
  models.add(TaskEntry{"logistic", "", "own", catalog().tasks().at(4).build});
  EXPECT_TRUE(same_bits(history_of(models, kOnPerceptron.with("task", "logistic")),
                        history_of(catalog(), kOnPerceptron.with("task", "walk"))));
  EXPECT_THAT(models.find_key("model")->choices, ElementsAre("formula", "perceptron", "linear"));
}

TEST(Takeover, BuiltInModelsFillNoObservableOfAUserEvenWhenWrapped) {
  Catalog models = standard_catalog();
  for (const QuantitySpec& spec : catalog().quantities()) {
    if (spec.name != "q" && spec.name != "theory_q" && spec.name != "theory_var_q") {
      models.add(QuantitySpec{.name = spec.name, .scope = spec.scope});
    }
  }
  for (LearnerEntry entry : catalog().learners()) {
    entry.name = "wrapped " + entry.name;
    entry.build = [inner = entry.build](Keys& keys) {
      return std::make_unique<Wrapper>(inner(keys));
    };
    models.add(entry);
  }
  const auto expect_blank = [](const std::vector<Quantity>& quantities, const Columns& columns) {
    for (std::size_t i = 0; i < quantities.size(); ++i) {
      if (quantities[i].name.ends_with('q')) continue;
      EXPECT_THAT(columns[i], Each(::testing::IsNan())) << quantities[i].name;
    }
  };
  for (const cli::Combination& combination : combinations()) {
    if (!combination.example || combination.learner.empty() || combination.task == "logistic")
      continue;
    for (const std::string& engine : combination.engines) {
      const Point point = combination.example->with("engine", engine);
      SCOPED_TRACE(point.describe());
      EXPECT_THAT(learnsweep::Setup(models, {1, {0}}, {point}).observables,
                  ElementsAre(::testing::Field(&Quantity::name, "q")));
      // A program's own process gets these only if it asks for them by name.
      if (combination.task == "mixture" || combination.task == "data") continue;
      const learnsweep::Setup setup(models, {1, {0, 0.1}},
                                    {point.with("learner", "wrapped " + combination.learner)});
      const Trajectory trajectory = simulate(setup, 1).front();
      EXPECT_NE(trajectory.status, Status::failed) << trajectory.message;
      expect_blank(setup.observables, trajectory.values);
      if (engine == "full" && combination.task != "perceptron")
        expect_blank(setup.predictions, predict(setup));
    }
  }
}

TEST(Takeover, KeysAndObservablesDisplaceEachOther) {
  Catalog models = standard_catalog();
  models.add(QuantitySpec{.name = "eta"});
  models.add(KeySpec{.name = "r"});
  EXPECT_EQ(models.find_key("eta"), nullptr);
  EXPECT_EQ(models.find_quantity("r"), nullptr);
  const Model hebb = models.build(kHebbPoint.with("eta", 2.0));
  EXPECT_EQ(hebb.point.find("eta"), nullptr);
  EXPECT_FALSE(models.provides(*hebb.process, "theory_r"));
  EXPECT_TRUE(models.provides(*hebb.process, "theory_eg"));
}

TEST(Takeover, BuiltInRevisionsPassNamesakesBy) {
  Catalog models = standard_catalog();
  models.add_built_in([](Catalog& later) {
    later.revise({{"learner", "hebb"}});
    later.revise({{"eta", 1.0}});
  });
  EXPECT_EQ(models.revisions_of(models.build(kHebbPoint).point), 2);
  models.add(KeySpec{.name = "eta"});
  models.add(KeySpec{.name = kGainKey});
  add_rule<ScaledHebb<kGainKey>>(models, "hebb", "");
  EXPECT_EQ(models.revisions_of(kHebbPoint.with("eta", 1.0)), 0);
  EXPECT_EQ(models.revisions_of(kHebbPoint.with("task", "linear")), 1);
  models.revise({{"learner", "hebb"}});
  models.revise({});
  EXPECT_EQ(models.revisions_of(kHebbPoint), 2);
}

TEST(Takeover, HappensOnceAndSparesWhatTheProgramRestsOn) {
  Catalog models = standard_catalog();
  const auto expect_once = [&](const auto& entry) {
    models.add(entry);
    EXPECT_THROW(models.add(entry), std::logic_error) << entry.name;
  };
  for (const char* name : {"eta", "new_key"}) expect_once(KeySpec{name});
  for (const char* name : {"eg", "new_quantity"}) expect_once(QuantitySpec{name});
  for (const char* name : {"hebb", "new"}) expect_once(LearnerEntry{name, "", {"regression"}});
  for (const char* name : {"walk", "new"}) expect_once(TaskEntry{name});
  for (const char* name : {"binary", "new"}) expect_once(InputEntry{name});
  for (const char* name : {"linear", "newer"}) expect_once(LikelihoodEntry{name});
  for (const char* name : {"task", "learner", "N", "engine"}) {
    EXPECT_THROW(models.add(KeySpec{name}), std::logic_error);
  }
  EXPECT_THROW(models.add(QuantitySpec{"q"}), std::logic_error);
  EXPECT_THROW(Catalog().add_built_in([](Catalog& later) { later.add(KeySpec{"eta"}); }),
               std::logic_error);
}

TEST(Declarations, ACommitteeIsRevisedOnlyWithAStartFromMatrices) {
  const Point point{{"task", "committee"}, {"learner", "sgd"}, {"N", 9.0}, {"K", 1.0}, {"M", 1.0}};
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
  models.add(KeySpec{.name = "signal"});
  models.add(KeySpec{.name = "undeclared"});
  LearnerEntry entry = catalog().learners().front();
  entry.name = "own";
  entry.method = LearnerEntry::Method::offline;
  models.add(entry);
  const Sweep sweep{.protocol = {1, {0}}, .requests = {{models.build(kOwnPoint).point}}};
  const auto roles = plan_file(models, sweep, false, nullptr).roles;
  EXPECT_EQ(roles.at({kGainKey, "learnsweep_roles"}), "real rate follows=task,N");
  EXPECT_EQ(roles.at({"signal", "learnsweep_roles"}), "real");
  EXPECT_FALSE(roles.contains({"undeclared", "learnsweep_roles"}));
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
