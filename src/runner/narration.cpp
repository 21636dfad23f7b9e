#include "runner/narration.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "learnsweep/engines/revision.hpp"
#include "learnsweep/numerics/build_info.hpp"
#include "runner/doubling.hpp"
#include "runner/slurm.hpp"
#include "store/stored_point.hpp"
#include "text/phrases.hpp"

namespace learnsweep::runner {
namespace {

/// Gives the points that are about to be computed their algorithm revisions. Warns if the file
/// holds results that this build would compute differently.
void settle_revisions(const Catalog& catalog, ResultsFile& file, const Plan& plan,
                      Reporter& reporter) {
  const Layout& layout = file.layout();
  std::vector<bool> computed(layout.requests.size());
  for (const Demand& demand : plan.demands)
    computed[demand.point] = !demand.replicas.empty() || !has_begun(file, demand.point);

  if (!plan.renewed.empty()) {
    reporter.warn("an earlier release got wrong numbers for " +
                  describe_outdated(plan.renewed, layout) +
                  ". They cannot be mixed with new ones, so all replicas are computed again");
  }
  std::uint64_t others = 0;
  std::string example;
  for (std::size_t point = 0; point < computed.size(); ++point) {
    const Point& keys = layout.requests[point].point;
    const int stored = file.revision(point);
    const int current = algorithm_revision(catalog, layout.protocol, keys);
    if (stored == current) continue;
    const bool begun = has_begun(file, point);
    if (computed[point]) file.set_revision(point, begun ? mixed_revision(current) : current);
    // A correction may depend on a data file that this run has no need to read.
    if (!begun || mixed_revision(stored) > current ||
        !fault_of(catalog, layout.protocol, keys, stored).empty() ||
        !is_own_model(catalog, layout, point) || others++ > 0)
      continue;
    example =
        fmt::format("point {} ({}) has {}, and this build has revision {}", point, keys.describe(),
                    stored == mixed_revision(stored) ? "mixed or unknown revisions"
                                                     : fmt::format("revision {}", stored),
                    current);
  }
  if (others == 0) return;
  reporter.warn(fmt::format(
      "{} holds results of another algorithm revision for {}: {}. They stay valid, but their "
      "numbers differ from this build's. `learnsweep rerun --points` computes them afresh",
      layout.path.string(), counted(others, "point"), example));
}

void warn_of_idle_cores(const Launch& launch, std::size_t threads, Reporter& reporter) {
  if (!launch.has_launcher() && launch.slurm_tasks > 1) {
    reporter.warn(fmt::format(
        "this allocation has {} tasks, but without a launcher only one rank runs. Start it with "
        "`mpirun` or `srun --mpi=pmix`",
        launch.slurm_tasks));
  }
  const auto cores = static_cast<std::size_t>(allowed_cores());
  if (launch.has_launcher() && threads > cores) {
    reporter.warn(
        fmt::format("{} threads share {}. Give mpirun `--bind-to none`, or srun "
                    "`--cpus-per-task`",
                    threads, counted(cores, "core")));
  }
}

/// Tells what is about to be computed, and which points must wait.
void announce(const ResultsFile& file, const Plan& plan, const Resources& resources,
              Reporter& reporter) {
  const char* verb = "starting";
  if (file.origin() == ResultsFile::Origin::resumed) verb = "resuming";
  if (file.origin() == ResultsFile::Origin::extended) verb = "extending";
  reporter.note(
      fmt::format("{} {}: {} to compute{}, on {} with {}", verb, file.layout().path.string(),
                  counted(plan.trajectories, "trajectory", "trajectories"),
                  plan.under_way > 0 ? fmt::format(" ({} from a saved state)", plan.under_way) : "",
                  counted(resources.ranks, "rank"), counted(resources.threads, "thread")));

  const auto suspects = std::ranges::count_if(plan.demands, &Demand::strikes);
  if (suspects == 0) return;
  reporter.note(fmt::format("an earlier run died while computing {}, now last in the queue",
                            counted(static_cast<std::uint64_t>(suspects), "point")));
  const Demand& worst = *std::ranges::max_element(plan.demands, {}, &Demand::strikes);
  if (worst.strikes >= 3) {
    reporter.warn(fmt::format("{} runs died while computing point {} ({}). It may be the cause",
                              worst.strikes, worst.point,
                              file.layout().requests[worst.point].point.describe()));
  }
}

Counts counts_of(const Job& job) {
  Counts sum;
  for (const Job::Part& part : job.parts) {
    sum += count_statuses(job.file.statuses(part.point).first(part.replicas));
  }
  return sum;
}

std::string describe(const Counts& counts) {
  std::string text = fmt::format("{} of {} trajectories done", counts.done, counts.total());
  if (counts.diverged > 0) text += fmt::format(", {} diverged", counts.diverged);
  if (counts.failed > 0) text += fmt::format(", {} failed", counts.failed);
  if (counts.pending > 0) text += fmt::format(", {} pending", counts.pending);
  return text;
}

bool lacks_theory(const Job& job) {
  return job.with_theory && std::ranges::any_of(job.parts, [&job](const Job::Part& part) {
           return !job.file.has_theory(part.point);
         });
}

void warn_of_precision(const Layout& layout, std::span<const Standing> standings,
                       Reporter& reporter) {
  const auto warn = [&](std::string_view fact, const auto& concerns) {
    const auto first = std::ranges::find_if(standings, concerns);
    if (first == standings.end()) return;
    const Request& request = layout.requests[first->point];
    const auto count = static_cast<std::uint64_t>(std::ranges::count_if(standings, concerns));
    reporter.warn(fmt::format("{} at {}. At point {} ({}), {}", fact, counted(count, "point"),
                              first->point, request.point.describe(),
                              describe_standing(*first, request)));
  };
  warn("the precision was not reached",
       [](const Standing& standing) { return standing.state != Standing::State::reached; });
  warn("the precise mean leaves out runs that have no value", [](const Standing& standing) {
    return standing.state == Standing::State::reached && standing.values < standing.finished;
  });
}

}  // namespace

void commence(const Catalog& catalog, Job& job, const Plan& plan, const Launch& launch,
              const Resources& resources, Reporter& reporter) {
  settle_revisions(catalog, job.file, plan, reporter);
  const BuildInfo& build = build_info();
  job.file.begin_run({.version = std::string(build.version),
                      .commit = std::string(build.commit),
                      .compiler = std::string(build.compiler),
                      .instruction_set = std::string(instruction_level()),
                      .algorithm_revision = kAlgorithmRevision,
                      .ranks = static_cast<int>(resources.ranks),
                      .threads = static_cast<int>(resources.threads),
                      .fresh_start = job.fresh_start});
  for (const std::string& warning : job.file.take_warnings()) reporter.warn(warning);
  warn_of_idle_cores(launch, resources.threads, reporter);
  announce(job.file, plan, resources, reporter);
}

void commence_round(const Catalog& catalog, Job& job, const Plan& plan, Reporter& reporter) {
  settle_revisions(catalog, job.file, plan, reporter);
  reporter.note(fmt::format("doubling the replicas of {}, for precision: {} to compute",
                            counted(plan.demands.size(), "point"),
                            counted(plan.trajectories, "trajectory", "trajectories")));
}

int conclude(const Catalog& catalog, Job& job, const Outcome& outcome, double seconds,
             Reporter& reporter) {
  const auto& [began, ending, standings] = outcome;
  if (ending.cause == StopCause::error) {
    // Nothing more is written, since the disk may be the trouble. The commits so far stand.
    reporter.error(ending.error);
    return kExitError;
  }
  const Counts counts = counts_of(job);
  const bool stopped = counts.pending > 0 || (ending.cause && lacks_theory(job)) ||
                       std::ranges::any_of(standings, is_doubling);
  const bool failed = counts.failed > 0 || lacks_theory(job);
  int code = failed ? kExitSomeFailed : kExitComplete;
  if (stopped) code = kExitStopped;
  if (began) {
    const char* finish = failed ? "failed" : "complete";
    job.file.report_silent(ending.silent);
    job.file.end_run(stopped ? "stopped" : finish);
  } else {
    job.file.tidy_checkpoints();
  }
  for (const std::string& warning : job.file.take_warnings()) reporter.warn(warning);

  const std::string state = job.file.layout().path.string() + ": " + describe(counts);
  if (stopped) {
    reporter.warn(fmt::format("stopped early. {}. Run again to continue", state));
  } else if (counts.failed > 0) {
    reporter.warn(state + ". `learnsweep status` gives the reasons, and `rerun` tries again");
  } else if (failed) {
    reporter.warn(state + ", but some theory is missing. Run again, or give --no-theory");
  } else {
    reporter.note(began ? fmt::format("{}, in {}", state, format_duration(seconds))
                        : state + "; nothing to compute");
  }
  if (job.file.origin() != ResultsFile::Origin::created) {
    const Layout& layout = job.file.layout();
    const std::vector<Remark> outdated = outdated_points(catalog, ResultsReader(layout.path));
    if (!outdated.empty()) reporter.warn(outdated_warning(outdated, layout));
  }
  if (!stopped) warn_of_precision(job.file.layout(), standings, reporter);
  if (!job.with_theory) reporter.note("any missing theory is left for a run without --no-theory");
  const Counts whole = job.file.counts();
  if (const auto others = whole.pending + whole.failed - counts.pending - counts.failed) {
    reporter.note(fmt::format("the file lacks {} not asked for here; `rerun` computes all it lacks",
                              counted(others, "more trajectory", "more trajectories")));
  }
  return code;
}

void requeue_if_worthwhile(const std::string& slurm_job, const Ending& ending, Reporter& reporter) {
  // TERM may be scancel's, which must stay final.
  if (ending.cause != StopCause::time_limit && ending.cause != StopCause::warned &&
      ending.cause != StopCause::silence) {
    return;
  }
  // A silent rank may have kept the job from any progress. That earns it one more try.
  if (!ending.advanced && (ending.silent.empty() || slurm_job_was_requeued())) {
    reporter.error(
        "giving up, since this whole allocation made no progress. Ask for more time, so that one "
        "step or measurement fits into it");
    return;
  }
  reporter.note("requeueing job " + slurm_job);
  if (!requeue_slurm_job(slurm_job)) {
    reporter.warn("`scontrol requeue` failed. Submit the job again to continue");
  }
}

}  // namespace learnsweep::runner
