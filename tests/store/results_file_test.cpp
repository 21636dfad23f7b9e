#include <fcntl.h>

#include <random>

#include "store/header.hpp"
#include "store/scratch.hpp"
#include "store/verification.hpp"

namespace learnsweep::testing_store {
namespace {

using ::testing::AllOf;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::IsNan;
using ::testing::ThrowsMessage;

using Results = Scratch;

Request reduced(std::uint64_t replicas = 3) {
  return request({{"N", 20.0}}, replicas);
}

Request full(std::uint64_t replicas = 3) {
  return request({{"N", 10.0}, {"engine", "full"}}, replicas);
}

TEST_F(Results, SayWhatTheyHold) {
  Sweep sweep = sweep_of({reduced(2), request({{"N", 7.0}, {"noise", 0.1}}, 4, 1.5)});
  sweep.protocol.seed = ~std::uint64_t{0};
  const std::string written = open(sweep).layout().serialise();
  const ResultsFile file(path);
  EXPECT_EQ(file.layout().serialise(), written);
  const Layout layout = Layout::deserialise(written);
  EXPECT_EQ(layout.protocol.seed, sweep.protocol.seed);
  EXPECT_EQ(layout.requests[1].point, sweep.requests[1].point);
  EXPECT_EQ(layout.requests[1].alpha_max, 1.5);
  EXPECT_EQ(file.counts().pending, 6);
  EXPECT_THAT(ResultsReader(path).values("q", 1, 0, 3), Each(IsNan()));
  EXPECT_THAT(ResultsReader(path).steps(1), ElementsAre(0, 7, 14));
}

TEST_F(Results, HoldWhatWasSimulated) {
  const Sweep sweep = sweep_of({full(5), reduced(2)});
  run(sweep);
  const learnsweep::Setup setup(catalog(), sweep.protocol, sweep.requests[1]);
  std::vector<double> expected;
  for (const Trajectory& trajectory : simulate(setup, 2)) {
    expected.insert(expected.end(), trajectory.values[1].begin(), trajectory.values[1].end());
  }
  EXPECT_EQ(ResultsReader(path).values(setup.observables[1].name, 1, 0, 3), expected);
  EXPECT_THAT(names_in(folder), ElementsAre("results.h5"));
}

TEST_F(Results, HaveThePredictedSize) {
  for (const int points : {1, 300}) {
    Sweep sweep = sweep_of({});
    for (int i = 0; i < points; ++i) sweep.requests.push_back(request({{"N", 10.0 + i}}, 20));
    const auto size = static_cast<double>(open(sweep, {.overwrite = true}).layout().file_size);
    EXPECT_NEAR(predict_file_size(catalog(), sweep) / size, 1, 0.1) << size;
  }
}

TEST_F(Results, ShowMarksOnlyOnceCommitted) {
  ResultsFile file = open(sweep_of({reduced()}));
  file.mark(0, 2, Status::failed, "later");
  file.mark(0, 1, Status::failed, "stray \xFF\n" + std::string(600, 'x'));
  file.mark(0, 0, Status::diverged, "ε → ∞");
  const ResultsReader reader(path);
  EXPECT_EQ(reader.counts().pending, 3);
  file.commit();
  EXPECT_EQ(reader.counts().failed, 2);
  EXPECT_THAT(reader.reasons(0).failure->text, ::testing::StartsWith("stray ? xx"));
  for (const int replica : {1, 2}) file.mark(0, replica, Status::pending);
  file.commit();
  EXPECT_EQ(reader.counts().pending, 2);
  EXPECT_FALSE(reader.reasons(0).failure);
  EXPECT_EQ(reader.reasons(0).divergence->text, "ε → ∞");
}

TEST_F(Results, AreShortenedOnlyWhereAnyDivergenceCameEarlier) {
  const auto walk_until = [](double alpha_max) {
    const Point walk{{"task", "walk"}, {"N", 1000.0}, {"q0", 2.0}};
    return sweep_of({request(walk, 3, alpha_max)}, {0, 0.5, 5, 6});
  };
  run(walk_until(6));
  ASSERT_EQ(ResultsReader(path).counts().diverged, 3);
  EXPECT_EQ(open(walk_until(0.5)).take_warnings().size(), 1);
  EXPECT_TRUE(open(walk_until(5)).take_warnings().empty());
  EXPECT_EQ(bits_of(path), whole(walk_until(5)));
}

TEST_F(Results, AreNotRewrittenForTheSameSweep) {
  Sweep sweep = sweep_of({reduced()});
  run(sweep);
  fs::create_hard_link(path, folder / "before");
  EXPECT_EQ(open(sweep).origin(), ResultsFile::Origin::resumed);
  EXPECT_TRUE(fs::equivalent(path, folder / "before"));
  sweep.text = "# with a comment";
  EXPECT_EQ(open(sweep).counts().done, 3);
  EXPECT_TRUE(fs::equivalent(path, folder / "before"));
}

TEST_F(Results, LeaveTheirNewerNamesToAUsersKeys) {
  Catalog own = standard_catalog();
  Sweep sweep = sweep_of({reduced()});
  for (const char* name : {"revision", "checksum", "point_checksum", "theory_note"}) {
    own.add(KeySpec{.name = name});
    sweep.requests[0].point.set(name, 7.0);
  }
  ResultsFile file(path, own, sweep);
  finish(file);
  EXPECT_EQ(ResultsReader(path).layout().requests[0].point.number("revision"), 7);
  const Verification verification = verify(path, own);
  EXPECT_EQ(verification.sound, 3);
  EXPECT_THAT(verification.damages, IsEmpty());
}

TEST_F(Results, GoOnFromFinalStates) {
  const Sweep longer = sweep_of({reduced(5), full(4), request({{"N", 30.0}})}, {0, 1, 2, 3, 5});
  for (const bool keep_state : {false, true}) {
    run(sweep_of({reduced(), full()}), {.overwrite = true, .keep_state = keep_state});
    EXPECT_THAT(open(longer).saved_steps(0), ElementsAre(40, 40, 40, 0, 0));
    EXPECT_EQ(run(longer), keep_state ? 6 : 3);
    EXPECT_EQ(bits_of(path), whole(longer));
  }
}

TEST_F(Results, KeepDroppedPointsAsTheyWere) {
  run(sweep_of({reduced(), full()}));
  const ResultsFile file = open(sweep_of({full()}, {0, 1, 2, 3}));
  EXPECT_THAT(file.statuses(0), Each(Status::done));
  EXPECT_EQ(file.layout().requests[0].alpha_max, 2);
  EXPECT_THAT(file.statuses(1), Each(Status::pending));
}

TEST_F(Results, ExtendDivergedTrajectoriesLikeAWholeRun) {
  const auto walk = [](double alpha_max) {
    return request({{"task", "walk"}, {"N", 100.0}, {"q0", 2.0}}, 3, alpha_max);
  };
  run(sweep_of({walk(3)}, {0, 0.5, 3, 4}));
  ASSERT_EQ(ResultsReader(path).counts().diverged, 3);
  const Sweep longer = sweep_of({walk(5)}, {0, 0.5, 3, 4, 5, 6});
  EXPECT_EQ(open(longer).counts().pending, 0);
  EXPECT_EQ(bits_of(path), whole(longer));
}

TEST_F(Results, GrownByRandomStepsEqualAWholeRun) {
  std::mt19937 random(1);
  Sweep sweep = sweep_of({reduced(1)}, {0, 0.5});
  for (int round = 0; round < 25; ++round) {
    Request& some = sweep.requests[random() % sweep.requests.size()];
    const auto change = random() % 4;
    if (change == 0) some.replicas += 2;
    if (change == 1) some.alpha_max += 1;
    if (change == 2) sweep.protocol.alpha.push_back(sweep.protocol.alpha.back() + 0.7);
    if (change == 3) {
      const char* engine = round % 2 == 0 ? "full" : "reduced";
      sweep.requests.push_back(request({{"N", 3.0 + round}, {"engine", engine}}, 2, 0.5));
    }
    ResultsFile file = open(sweep, {.keep_state = random() % 3 == 0});
    if (random() % 2 == 0) finish(file);
  }
  run(sweep);
  EXPECT_EQ(bits_of(path), whole(sweep));
}

TEST_F(Results, NeverGoOnFromADamagedStateOrHistory) {
  const Sweep longer = sweep_of({reduced()}, {0, 1, 2, 3});
  run(sweep_of({reduced()}));
  const Layout layout = open(longer).layout();
  const PosixFile file(path, O_RDWR);
  file.write(slot_offset(layout.states[0], 0) + sizeof(StateHeader), "torn");
  file.write(cell_offset(*find_array(layout, "r"), 0, 1) + 8, "torn");
  EXPECT_EQ(run(longer), 1);
  EXPECT_EQ(bits_of(path), whole(longer));
}

TEST_F(Results, SurviveAKillBetweenDataAndMark) {
  const Sweep longer = sweep_of({reduced()}, {0, 1, 2, 3});
  run(sweep_of({reduced()}));
  {
    const ResultsFile file = open(longer);
    const Work work(file);
    work.simulate();
    DataFile(file.layout()).write(work.assignments);
  }
  EXPECT_EQ(run(longer), 3);
  EXPECT_EQ(bits_of(path), whole(longer));
}

TEST_F(Results, ForgetResetPoints) {
  const Sweep sweep = sweep_of({reduced(), full()});
  run(sweep);
  ResultsFile file(path);
  file.reset(std::vector<std::size_t>{0});
  EXPECT_THAT(ResultsReader(path).values("q", 0, 0, 3), Each(IsNan()));
  EXPECT_EQ(file.counts().pending, 3);
  EXPECT_EQ(finish(file), 0);
  EXPECT_EQ(bits_of(path), whole(sweep));
}

TEST_F(Results, RefuseAnotherProtocolAndShowTheDifference) {
  run(sweep_of({reduced()}));
  const std::string before = contents_of(path);
  Sweep other = sweep_of({reduced()}, {0, 1.5, 2});
  other.protocol.seed = 2;
  other.protocol.record = {"weights"};
  EXPECT_THAT(
      [&] { open(other); },
      ThrowsMessage<InputError>(
          AllOf(HasSubstr("seed: 1 in the file, 2 in the sweep"), HasSubstr("weights in the sweep"),
                HasSubstr("1 in the file and 1.5 in the sweep"), HasSubstr("--overwrite"))));
  EXPECT_THROW(open(sweep_of({reduced()}, {0, 1})), InputError);
  EXPECT_EQ(contents_of(path), before);
  EXPECT_THAT(names_in(folder), ElementsAre("results.h5"));
}

TEST_F(Results, CountTheRunsThatDiedWithAPoint) {
  const Sweep sweep = sweep_of({reduced(), full()});
  for (int deaths = 0; deaths < 3; ++deaths) {
    ResultsFile file = open(sweep);
    EXPECT_EQ(file.deaths(0), deaths);
    EXPECT_EQ(file.deaths(1), 0);
    file.set_in_flight(0, true);
    file.set_in_flight(1, true);
    file.set_in_flight(1, false);
  }
  run(sweep);
  EXPECT_EQ(open(sweep).deaths(0), 0);
}

TEST_F(Results, RememberEveryBuildThoughTheLogIsFull) {
  ResultsFile file = open(sweep_of({reduced()}));
  file.begin_run({.instruction_set = "AVX2"});
  file.begin_run({.instruction_set = "AVX2"});
  EXPECT_THAT(file.take_warnings(), IsEmpty());
  file.begin_run({.instruction_set = "SSE2"});
  for (std::size_t i = 0; i < kRunRows; ++i) {
    file.take_warnings();
    file.begin_run({.instruction_set = "AVX2"});
  }
  EXPECT_THAT(file.take_warnings(), ElementsAre(HasSubstr("SSE2")));
  file.report_progress(90);
  const auto runs = ResultsReader(path).runs();
  EXPECT_EQ(runs.size(), kRunRows);
  EXPECT_EQ(runs.back().seconds_left, 90);
}

TEST_F(Results, MixTheLevelsThatGiveTheSameBits) {
  ResultsFile file = open(sweep_of({reduced()}));
  for (const char* level : {"AVX2+FMA", "x86-64-v4", "aarch64", "x86-64-v3"})
    file.begin_run({.instruction_set = level});
  EXPECT_THAT(file.take_warnings(), IsEmpty());
  file.begin_run({.instruction_set = "x86-64-v2"});
  EXPECT_THAT(file.take_warnings(), ElementsAre(HasSubstr("x86-64-v2")));
}

TEST(Padding, VisitsTheCornerOfALargerArray) {
  std::vector<Shape> runs;
  for_each_run(Shape{2, 2, 3}, Shape{5, 4, 3}, [&](auto from, auto to, auto length) {
    runs.push_back({from, to, length});
  });
  EXPECT_THAT(runs, ElementsAre(Shape{0, 0, 6}, Shape{6, 12, 6}));
}

}  // namespace
}  // namespace learnsweep::testing_store
