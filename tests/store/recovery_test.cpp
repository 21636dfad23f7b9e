#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <latch>
#include <thread>

#include "learnsweep/store/checkpoints.hpp"
#include "store/checkpoint_format.hpp"
#include "store/holder.hpp"
#include "store/lease.hpp"
#include "store/scratch.hpp"

namespace learnsweep::testing_store {
namespace {

using namespace std::chrono_literals;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::ThrowsMessage;

class Checkpoints : public Scratch {
 protected:
  /// Saves every trajectory as it stands at the recording time `alpha_max`.
  static void save_at(double alpha_max, const ResultsFile& file, CheckpointSaver& saver) {
    Work work(file);
    for (const Assignment& assignment : work.assignments) {
      Trajectory& trajectory = *assignment.trajectory;
      Request shorter = file.layout().requests[trajectory.point];
      shorter.alpha_max = alpha_max;
      const learnsweep::Setup setup(catalog(), file.layout().protocol, shorter);
      Monitor never_pauses;
      simulate(std::vector{Assignment{&setup, &trajectory}}, never_pauses,
               {.keep_full_state = true});
      trajectory.status = Status::pending;
    }
    saver.save(work.assignments);
  }

  void leave_checkpoint() const {
    const ResultsFile file = open(sweep);
    CheckpointSaver saver(file.layout());
    save_at(1, file, saver);
    save_at(2, file, saver);
  }

  static std::vector<std::string> load(const ResultsFile& file, const Work& work) {
    std::vector<std::string> names;
    for (const Trajectory& trajectory : work.trajectories) {
      const auto own = file.checkpoints_for(trajectory.point, trajectory.replica, 1);
      names.insert(names.end(), own.begin(), own.end());
    }
    return load_checkpoints(file.layout(), names, work.assignments);
  }

  Sweep sweep = sweep_of({request({{"N", 20.0}}, 2), request({{"N", 5.0}, {"engine", "full"}}, 2)},
                         {0, 1, 2, 3});
  const fs::path checkpoints = checkpoint_folder(path);
};

TEST_F(Checkpoints, ResumeAfterAnExtensionAndAreThenRemoved) {
  leave_checkpoint();
  EXPECT_EQ(names_in(checkpoints).size(), 1);
  sweep.protocol.alpha.push_back(4);
  sweep.requests[0].replicas = 3;
  ResultsFile file = open(sweep);
  const Work work(file);
  EXPECT_THAT(load(file, work), IsEmpty());
  std::vector<std::int64_t> steps;
  for (const Trajectory& trajectory : work.trajectories) steps.push_back(trajectory.step);
  EXPECT_THAT(steps, ElementsAre(40, 40, 0, 10, 10));
  work.simulate();
  work.commit(file);
  file.end_run("complete");
  EXPECT_FALSE(fs::exists(checkpoints));
  EXPECT_EQ(bits_of(path), whole(sweep));
}

TEST_F(Checkpoints, ServeALowerAlphaMaxWhetherOrNotTheyHavePassedIt) {
  sweep.protocol.alpha.push_back(4);
  for (const double alpha_max : {1, 2, 3}) {
    fs::remove(path);
    leave_checkpoint();
    Sweep lower = sweep;
    for (Request& wanted : lower.requests) wanted.alpha_max = alpha_max;
    ResultsFile file = open(lower);
    EXPECT_THAT(file.take_warnings(), IsEmpty());
    const Work work(file);
    load(file, work);
    EXPECT_EQ(work.trajectories[0].step, 20 * std::min(alpha_max, 2.0));
    EXPECT_EQ(work.trajectories[3].step, 5 * std::min(alpha_max, 2.0));
    work.simulate();
    work.commit(file);
    EXPECT_EQ(bits_of(path), whole(lower)) << alpha_max;
  }
}

TEST_F(Checkpoints, DamagedAnywhereWarnAndGiveNoWrongState) {
  leave_checkpoint();
  const ResultsFile file = open(sweep);
  const Work sound(file);
  load(file, sound);
  const fs::path saved = checkpoints / *names_in(checkpoints).begin();
  const std::string bytes = contents_of(saved);
  for (std::size_t at = 0; at < bytes.size(); at += 7) {
    std::string flipped = bytes;
    flipped[at] ^= 0x10;
    for (const std::string& damaged : {flipped, bytes.substr(0, at)}) {
      overwrite(saved, damaged);
      const Work work(file);
      ASSERT_THAT(load(file, work), ElementsAre(HasSubstr("is damaged"))) << at;
      for (std::size_t i = 0; i < work.trajectories.size(); ++i) {
        const auto& state = work.trajectories[i].state;
        ASSERT_TRUE(state.empty() || state == sound.trajectories[i].state) << at;
      }
    }
  }
}

TEST_F(Checkpoints, DoNotOutliveAnOverwrite) {
  leave_checkpoint();
  EXPECT_THAT(open(sweep, {.overwrite = true}).saved_steps(0), Each(0));
  EXPECT_FALSE(fs::exists(checkpoints));
}

TEST_F(Checkpoints, LoseOnlyThePointThatIsReset) {
  leave_checkpoint();
  ResultsFile(path).reset(std::vector<std::size_t>{0});
  const ResultsFile file(path);
  const Work work(file);
  EXPECT_THAT(load(file, work), IsEmpty());
  EXPECT_EQ(work.trajectories.front().step, 0);
  EXPECT_EQ(work.trajectories.back().step, 10);
}

TEST_F(Checkpoints, OfAnEarlierRunGoOnceOvertaken) {
  leave_checkpoint();
  const fs::path old = checkpoints / *names_in(checkpoints).begin();
  fs::last_write_time(old, fs::last_write_time(old) - 1h);
  ResultsFile file = open(sweep);
  CheckpointSaver saver(file.layout());
  save_at(1, file, saver);
  file.tidy_checkpoints();
  EXPECT_EQ(names_in(checkpoints).size(), 2);
  save_at(3, file, saver);
  file.tidy_checkpoints();
  EXPECT_FALSE(fs::exists(old));
  EXPECT_THAT(file.saved_steps(0), Each(60));
}

class Leases : public Scratch {
 protected:
  void leave(const Holder& holder) const { overwrite(lease_file, holder.format() + "\n"); }

  const fs::path lease_file = with_suffix(path, ".lease");
  const Holder elsewhere{.host = "node7", .pid = "12", .pid_space = "another"};
};

TEST_F(Leases, RefuseASecondWriterByName) {
  const Lease first(path);
  EXPECT_THAT([&] { const Lease second(path); },
              ThrowsMessage<InputError>(HasSubstr(Holder::this_process().describe())));
  EXPECT_TRUE(first.held());
}

TEST_F(Leases, AreVoidAtOnceIfTheHolderWasKilled) {
  const pid_t child = ::fork();
  if (child == 0) {
    const Lease lease(path);
    ::raise(SIGKILL);
  }
  siginfo_t ignored;
  ::waitid(P_PID, child, &ignored, WEXITED | WNOWAIT);  // it stays a zombie
  ASSERT_TRUE(fs::exists(lease_file));
  EXPECT_FALSE(live_writer(path));
  EXPECT_TRUE(Lease(path).held());
  ::waitpid(child, nullptr, 0);
  EXPECT_THAT(names_in(folder), IsEmpty());
}

TEST_F(Leases, OfAnotherHostLastUntilTheHeartbeatStops) {
  leave(elsewhere);
  EXPECT_THAT([&] { const Lease lease(path); }, ThrowsMessage<InputError>(HasSubstr("node7")));
  EXPECT_TRUE(live_writer(path));
  fs::last_write_time(lease_file, fs::last_write_time(lease_file) - kLeaseTerm - 1s);
  EXPECT_FALSE(live_writer(path));  // taking it over is slow, and left to the system tests
}

TEST_F(Leases, AreRenewed) {
  const Lease lease(path, 1ms);
  const auto long_ago = fs::last_write_time(lease_file) - 1h;
  fs::last_write_time(lease_file, long_ago);
  for (int i = 0; i < 10000 && fs::last_write_time(lease_file) == long_ago; ++i) {
    std::this_thread::sleep_for(2ms);
  }
  EXPECT_TRUE(fs::last_write_time(lease_file) > long_ago);
}

TEST_F(Leases, OfAReusedPidGoToExactlyOneContender) {
  constexpr int kContenders = 6;
  Holder earlier = Holder::this_process();
  earlier.birth = "0";
  for (int round = 0; round < 30; ++round) {
    leave(earlier);
    std::atomic<int> winners = 0;
    std::latch tried(kContenders);
    std::vector<std::thread> contenders;
    contenders.reserve(kContenders);
    for (int i = 0; i < kContenders; ++i) {
      contenders.emplace_back([&] {
        try {
          const Lease lease(path);
          ++winners;
          tried.arrive_and_wait();
        } catch (const InputError&) {
          tried.count_down();
        }
      });
    }
    for (std::thread& contender : contenders) contender.join();
    ASSERT_EQ(winners, 1);
  }
}

TEST_F(Leases, OnceLostStopAllMarks) {
  {
    ResultsFile file = open(sweep_of({request({{"N", 20.0}})}));
    leave(elsewhere);
    file.mark(0, 0, Status::done);
    EXPECT_THAT([&] { file.commit(); }, ThrowsMessage<std::runtime_error>(HasSubstr("node7")));
  }
  EXPECT_EQ(ResultsReader(path).counts().done, 0);
  EXPECT_TRUE(fs::exists(lease_file));
}

}  // namespace
}  // namespace learnsweep::testing_store
