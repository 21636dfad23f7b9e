#include "learnsweep/runner/run.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cmath>
#include <future>
#include <limits>
#include <new>
#include <thread>
#include <utility>

#include "learnsweep/runner/launch.hpp"
#include "models/data/shelf.hpp"
#include "os/posix_file.hpp"
#include "runner/doubling.hpp"
#include "runner/liveness.hpp"
#include "runner/master.hpp"
#include "runner/mpi/library.hpp"
#include "runner/narration.hpp"
#include "runner/roll_call.hpp"
#include "runner/slurm.hpp"
#include "runner/stopping.hpp"
#include "runner/watchdog.hpp"
#include "runner/worker.hpp"

namespace learnsweep::runner {
namespace {

/// One rank's run.
class Run {
 public:
  Run(const Catalog& catalog, const RunOptions& options)
      : catalog_(catalog),
        options_(options),
        reporter_(options.quiet, launch_.has_launcher()),
        allowance_(find_allowance()),
        watchdog_(launch_.rank, launch_.ranks, allowance_.end(),
                  [this](StopCause cause) { return give_up(cause); }),
        world_(load_world()),
        communicator_(world_.get()) {}

  int go(const std::function<Job()>& open) {
    if (communicator_.size() == 1 && launch_.ranks > 1) return refuse_copies();
    try {
      const double memory = options_.memory.value_or(rank_memory(communicator_.ranks_on_node()));
      memory_ = communicator_.minimum(memory);
      resources_ = {
          .ranks = static_cast<std::size_t>(communicator_.size()),
          .threads = static_cast<std::size_t>(options_.threads.value_or(launch_.default_threads())),
          .memory = memory_};
      share_allowance();
      watchdog_.note_start();
      exit_code_ = communicator_.rank() == 0 ? lead(open) : follow();
      watchdog_.reassure();
      watchdog_.expect_end();
      return exit_code_;
    } catch (const std::exception& error) {
      // The ranks are out of step, so none can wait for another.
      reporter_.error(
          fmt::format("{}: {}", communicator_.name_of(communicator_.rank()), error.what()));
      communicator_.abort(kExitError);
    }
  }

 private:
  /// Before MPI starts, since some networks do not survive a child process.
  Allowance find_allowance() {
    Allowance allowance{start_,
                        options_.time_limit.value_or(std::numeric_limits<double>::infinity())};
    if (launch_.rank != 0 || launch_.slurm_job.empty()) return allowance;
    if (const auto left = slurm_seconds_left(launch_.slurm_job)) {
      allowance.seconds = std::clamp(*left, 0.0, allowance.seconds);
    } else if (!options_.time_limit) {
      reporter_.warn(
          "squeue did not tell this job's time limit. Give --time-limit to stop in time");
    }
    return allowance;
  }

  std::unique_ptr<World> load_world() {
    std::unique_ptr<World> world = world_of(launch_);
    if (world && launch_.rank == 0 && !world->library().doubt.empty())
      reporter_.note(world->library().doubt);
    return world;
  }

  /// Only rank 0 has asked SLURM.
  void share_allowance() {
    const double left = communicator_.minimum(allowance_.end() - now());
    if (communicator_.rank() == 0) return;
    allowance_.seconds = now() + left - start_;
    watchdog_.set_end(allowance_.end());
  }

  /// On the watchdog's thread, while the main one may be stuck anywhere.
  int give_up(StopCause cause) {
    if (const int code = exit_code_; code != kUndecided) {
      reporter_.warn("the run has ended, but a silent rank keeps MPI from shutting down");
      return code;
    }
    const char* obstacle = launch_.rank == 0 ? "the run is still busy, or waits for a silent disk"
                                             : "rank 0 is silent";
    if (!watchdog_.has_started()) obstacle = "a silent rank keeps MPI from starting";
    reporter_.warn(fmt::format(
        "stopping for {}, though {}. Run again to continue from the last commit and checkpoints",
        describe(cause), obstacle));
    requeue_if_asked({.cause = cause, .advanced = advanced_, .silent = obstacle});
    return kExitStopped;
  }

  void requeue_if_asked(const Ending& ending) {
    if (options_.requeue && !launch_.slurm_job.empty()) {
      requeue_if_worthwhile(launch_.slurm_job, ending, reporter_);
    }
  }

  int refuse_copies() {
    // The launcher would kill the first copy, unheard, if another failed before it.
    if (launch_.rank != 0) return kExitComplete;
    const std::string remedy =
        world_ ? fmt::format(
                     "{} cannot join it. Load the module of the launcher's own MPI, or set "
                     "LEARNSWEEP_MPI to the path of that library. With srun, choose what your MPI "
                     "speaks from `srun --mpi=list`, such as `srun --mpi=pmix`",
                     world_->library().path)
               : "Start it with `srun --mpi=pmix`, or with `mpirun`";
    reporter_.error(fmt::format(
        "this launch starts {0} separate one-rank copies, not one run on {0} ranks. {1}",
        launch_.ranks, remedy));
    return kExitRefused;
  }

  /// Rank 0 reports an error, and goes on to tell the other ranks.
  int attempt(const std::function<int()>& action) {
    try {
      return communicator_.size() == 1 ? action() : keeping_in_touch(action);
    } catch (const InputError& error) {
      reporter_.error(error.what());
      return kExitRefused;
    } catch (const std::bad_alloc&) {
      reporter_.error("out of memory");
    } catch (const std::exception& error) {
      reporter_.error(error.what());
    }
    return kExitError;
  }

  /// Opening or rebuilding a file can take minutes, in which rank 0 must not seem silent.
  int keeping_in_touch(const std::function<int()>& action) {
    std::future<int> result = std::async(std::launch::async, action);
    while (result.wait_for(std::chrono::milliseconds(10)) == std::future_status::timeout) {
      if (beat_is_due()) communicator_.send_to_others(Beat{});
      while (communicator_.receive()) {
      }
    }
    return result.get();
  }

  bool beat_is_due() {
    if (now() < next_beat_) return false;
    next_beat_ = now() + liveness().interval;
    return true;
  }

  [[nodiscard]] Liveness liveness() const { return Liveness(resources_.ranks); }

  /// MPICH's mpirun starts one process unless it is told otherwise.
  void warn_of_lone_rank() {
    if (!launch_.has_launcher() || resources_.ranks > 1 || options_.threads ||
        !launch_.slurm_job.empty() || allowed_cores() == 1)
      return;
    reporter_.warn(
        fmt::format("the launcher started one rank, which uses 1 of {0} cores. Give it `-n {0}`, "
                    "or leave it out",
                    allowed_cores()));
  }

  int lead(const std::function<Job()>& open) {
    std::optional<Job> job;
    Outcome outcome;
    Plan plan;
    int code = attempt([&] {
      job.emplace(open());
      plan = plan_job(catalog_, *job, memory_);
      if (plan.empty()) plan = next_round(*job, outcome);
      if (plan.empty()) return kExitComplete;
      warn_of_lone_rank();
      commence(catalog_, *job, plan, launch_, resources_, reporter_);
      return kExitComplete;
    });
    while (code == kExitComplete && !plan.empty()) {
      outcome.began = true;
      outcome.ending = compute(job->file, std::exchange(plan, {}));
      code = attempt([&] {
        plan = next_round(*job, outcome);
        return kExitComplete;
      });
    }
    Ending& ending = outcome.ending;
    ending.advanced = advanced_;
    if (code == kExitComplete) {
      code = attempt([&] { return conclude(catalog_, *job, outcome, now() - start_, reporter_); });
    }
    attempt([&] {
      job.reset();
      return code;
    });
    if (code == kExitStopped) requeue_if_asked(ending);
    exit_code_ = code;
    // MPI's orderly end would wait for every rank.
    if (!ending.silent.empty() || !all_answer(ending.cause.has_value())) communicator_.abort(code);
    communicator_.send_to_others(Verdict{code});
    return code;
  }

  /// The last roll call, which names any rank that has fallen silent since its last round.
  bool all_answer(bool is_stopping) {
    RollCall roll_call(communicator_, reporter_);
    roll_call.said_bye(0);
    communicator_.send_to_others(Stop{});
    while (!roll_call.all_accounted_for()) {
      watchdog_.reassure();
      roll_call.take(is_stopping || signalled_stop() ||
                     allowance_.end() - now() < liveness().lasting);
      if (const auto envelope = communicator_.receive()) {
        roll_call.heard_from(envelope->sender);
        if (std::holds_alternative<Bye>(envelope->message)) roll_call.said_bye(envelope->sender);
      } else {
        doorbell_.wait(kShortestSleep);
      }
    }
    return roll_call.describe_silent().empty();
  }

  /// Doubles the replicas of the points that are short of their precision. The plan is empty if
  /// there are none, or if the run cannot go on.
  Plan next_round(Job& job, Outcome& outcome) {
    Ending& ending = outcome.ending;
    if (ending.cause == StopCause::error) return {};
    outcome.standings = standings_in(job);
    if (std::ranges::none_of(outcome.standings, is_doubling)) return {};
    // A silent rank that woke would go on with the old file and its checkpoints.
    if (!ending.cause && !ending.silent.empty()) ending.cause = StopCause::silence;
    if (ending.cause) return {};
    Plan plan = plan_doubling(catalog_, job, outcome.standings, memory_);
    if (outcome.began) commence_round(catalog_, job, plan, reporter_);
    return plan;
  }

  Ending compute(ResultsFile& file, Plan plan) {
    const Layout& layout = file.layout();
    bool ranks_write = options_.writers == Writers::ranks;
    if (options_.writers == Writers::automatic) {
      ranks_write = ranks_may_write(file_system_of(layout.path),
                                    communicator_.ranks_on_node() == communicator_.size());
    }
    resources_.memory = memory_ - plan.data_bytes;
    if (communicator_.size() > 1) {
      communicator_.send_to_others(
          Round{layout.serialise(), shelf::places(), resources_.memory, ranks_write});
    }

    Master master(catalog_, file, std::move(plan), resources_, allowance_, communicator_, reporter_,
                  doorbell_);
    // Rank 0's histories always go through the master, whose commit syncs them anyway.
    Worker worker(catalog_, layout, {resources_, options_.checkpoint_every, false}, communicator_,
                  doorbell_);
    last_news_ = now();
    while (true) {
      const bool news = worker.step();
      master.step();
      if (master.ending().advanced) advanced_ = true;
      if (master.overdue()) {
        watchdog_.expect_end();
      } else {
        watchdog_.reassure();
      }
      if (master.finished()) return master.ending();
      listen(&worker, &master, news);
    }
  }

  int follow() {
    while (!verdict_) {
      if (round_) work(*std::exchange(round_, std::nullopt));
      if (!dismissed_ && beat_is_due()) communicator_.send(0, Beat{});
      listen(nullptr, nullptr, false);
      stop_without_master(nullptr);
    }
    return verdict_->exit_code;
  }

  void work(const Round& round) {
    const Layout layout = Layout::deserialise(round.layout);
    shelf::note_places(round.data_places);
    resources_.memory = round.memory;
    Worker worker(catalog_, layout, {resources_, options_.checkpoint_every, round.ranks_write},
                  communicator_, doorbell_);
    while (true) {
      const bool news = worker.step();
      if (worker.advanced()) advanced_ = true;
      if (worker.finished()) break;
      listen(&worker, nullptr, news);
      stop_without_master(&worker);
    }
    last_news_ = now();
  }

  /// It saves any work, and the watchdog then ends the job.
  void stop_without_master(Worker* worker) {
    const double silence = communicator_.silence_of(0);
    if (silence < liveness().brief) return;
    const double left = allowance_.end() - now() - kTeardownSeconds;
    const bool out_of_time = std::isfinite(left) && left <= stop_margin(allowance_.seconds, 0);
    const bool hopeless = silence > liveness().final;
    if (hopeless) watchdog_.expect_end();
    if (worker != nullptr && !worker->stopping() && (out_of_time || hopeless)) {
      worker->halt(out_of_time ? StopCause::time_limit : StopCause::silence);
    }
    if (communicator_.rank() == 1 &&
        (silence > liveness().lasting || out_of_time || signalled_stop())) {
      reporter_.warn(communicator_.name_of(0) + " is silent");
    }
  }

  /// Passes messages on, and sleeps the longer the longer nothing has happened. `worker` is null
  /// between rounds, and `master` is null but on rank 0.
  void listen(Worker* worker, Master* master, bool news) {
    constexpr int kMessagesInOneGo = 256;
    int received = 0;
    // What follows a Round is for its worker, which does not exist yet.
    for (; received < kMessagesInOneGo && !round_; ++received) {
      auto envelope = communicator_.receive(master == nullptr || master->can_listen());
      if (!envelope) break;
      Message& message = envelope->message;
      news |= !std::holds_alternative<Pulse>(message) && !std::holds_alternative<Beat>(message);
      if (master == nullptr) watchdog_.reassure();
      if (auto* round = std::get_if<Round>(&message)) {
        round_ = std::move(*round);
      } else if (auto* order = std::get_if<Order>(&message);
                 order != nullptr && worker != nullptr) {
        worker->accept(std::move(*order));
      } else if (std::holds_alternative<Stop>(message)) {
        accept_stop(worker);
      } else if (const auto* verdict = std::get_if<Verdict>(&message)) {
        verdict_ = *verdict;
      } else if (master != nullptr) {
        master->accept(std::move(*envelope));
      }
    }
    if (news || communicator_.transferring()) last_news_ = now();
    if (received > 0) return;
    const double longest_sleep = master != nullptr && communicator_.size() > 1 ? 4e-3 : 1e-2;
    doorbell_.wait(std::clamp((now() - last_news_) / 4, kShortestSleep, longest_sleep));
  }

  void accept_stop(Worker* worker) {
    if (worker != nullptr) {
      worker->accept(Stop{});
    } else {
      dismissed_ = true;
      communicator_.send(0, Bye{});
    }
  }

  static constexpr double kShortestSleep = 5e-4;
  static constexpr int kUndecided = -1;

  const Catalog& catalog_;
  const RunOptions& options_;
  Launch launch_ = detect_launch();
  double start_ = now();
  Reporter reporter_;
  Allowance allowance_;
  std::atomic<int> exit_code_ = kUndecided;
  std::atomic<bool> advanced_ = false;
  Watchdog watchdog_;  ///< before the communicator, whose start and end can hang
  std::unique_ptr<World> world_;
  Communicator communicator_;
  double memory_ = 0;  ///< of a rank, before its data take their share
  Resources resources_;
  Doorbell doorbell_;
  double last_news_ = 0;
  double next_beat_ = 0;
  // What rank 0 has sent to a worker between rounds.
  std::optional<Round> round_;
  bool dismissed_ = false;  ///< by the last Stop, after which nothing more may be sent
  std::optional<Verdict> verdict_;
};

}  // namespace
}  // namespace learnsweep::runner

namespace learnsweep {

int run_job(const Catalog& catalog, const RunOptions& options, const std::function<Job()>& open) {
  runner::catch_stop_signals();
  try {
    return runner::Run(catalog, options).go(open);
  } catch (const runner::NoUsableMpi& error) {
    // Nodes may differ, so any rank must be able to speak. Where all fail, the launcher ends the
    // others once rank 0 has spoken.
    if (detect_launch().rank != 0) std::this_thread::sleep_for(std::chrono::seconds(5));
    runner::Reporter(options.quiet, true).error(error.what());
    end_other_ranks(kExitRefused);
    return kExitRefused;
  }
}

}  // namespace learnsweep
