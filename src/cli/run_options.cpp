#include "cli/run_options.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "learnsweep/store/results_reader.hpp"
#include "models/data/shelf.hpp"
#include "runner/slurm.hpp"
#include "runner/units.hpp"
#include "store/identity.hpp"
#include "text/number_text.hpp"
#include "text/phrases.hpp"
#include "text/spelling.hpp"

namespace learnsweep::cli {
namespace {

using Kind = Option::Kind;

[[noreturn]] void refuse(std::string_view option, const std::string& text,
                         std::string_view wanted) {
  throw InputError(fmt::format("{}: cannot use {}. Give {}", option, in_quotes(text), wanted));
}

int read_threads(const std::string& text) {
  constexpr int kMostThreads = 4096;
  const int threads = whole_text_as<int>(text).value_or(0);
  if (threads < 1 || threads > kMostThreads) {
    refuse("--threads", text, fmt::format("a whole number from 1 to {}", kMostThreads));
  }
  return threads;
}

double read_duration(std::string_view option, const std::string& text) {
  const std::optional<double> seconds = runner::parse_duration(text);
  if (!seconds) refuse(option, text, "a time such as 90s, 10m, 2h, 12:00:00 or 1-12");
  return *seconds;
}

Writers read_writers(const std::string& text) {
  const std::string name = folded(text);
  if (name == "ranks") return Writers::ranks;
  if (name == "master") return Writers::master;
  if (name != "auto") refuse("--writers", text, "auto, ranks or master");
  return Writers::automatic;
}

std::vector<RunRecord> earlier_runs(const std::filesystem::path& results) {
  try {
    return ResultsReader(results).runs();
  } catch (const InputError&) {
    return {};  // the file is missing, or is not one that this job wrote
  }
}

}  // namespace

std::vector<Option> computing_options() {
  return {
      {Kind::value, "--threads",
       "Computing threads per rank. Default: all allowed cores without a launcher; under one, 1 or "
       "SLURM's CPUs per task",
       "N"},
      {Kind::value, "--time-limit",
       "Checkpoint and stop within this time: 90s, 10m, 2h, or as for SLURM, where a bare number "
       "is minutes. A SLURM job's own limit is found automatically",
       "TIME"},
      {Kind::value, "--memory",
       "Memory per rank, such as 500M or 4G. A point that needs more fails. Default: the rank's "
       "share of its node",
       "SIZE"},
      {Kind::value, "--checkpoint-every", "Save long trajectories this often. Default: 10m",
       "TIME"},
      {Kind::value, "--writers",
       "Who writes the histories: ranks, master, or auto (the default), which picks by file system",
       "WHO"},
      {Kind::flag, "--no-theory", "Leave the theory pending, for a later run"},
      {Kind::flag, "--quiet", "Print only warnings and errors", "", "-q"},
  };
}

std::vector<Option> sweep_run_options() {
  return {
      {Kind::value, "--output",
       "The results file. Default: the sweep's name with .h5, in the current folder", "RESULTS.h5",
       "-o"},
      {Kind::value, "--set", "Override a key of the sweep file", "KEY=VALUE"},
      {Kind::flag, "--overwrite", "Start afresh, and replace the results file"},
      {Kind::flag, "--keep-state",
       "Store the final states of full-engine trajectories too, so that they can go on to later "
       "times"},
  };
}

std::vector<Option> selection_options() {
  return {
      {Kind::value, "--where",
       "Recompute the points with this value, done or not. Different keys must all match; one key "
       "may be given several values",
       "KEY=VALUE"},
      {Kind::value, "--points", "Recompute these points, done or not, as in 3,7,10-12", "LIST"},
      {Kind::flag, "--verify", "Also say which results have no checksums. Damage is always mended"},
  };
}

std::vector<Option> joined(std::initializer_list<std::vector<Option>> lists) {
  std::vector<Option> options;
  for (const auto& list : lists) options.insert(options.end(), list.begin(), list.end());
  return options;
}

std::optional<double> read_memory(const Arguments& arguments) {
  const auto text = arguments.value("--memory");
  if (!text) return std::nullopt;
  const std::optional<double> bytes = runner::parse_size(*text);
  if (bytes.value_or(0) <= 0) refuse("--memory", *text, "a size such as 500M or 4G");
  return bytes;
}

RunOptions read_run_options(const Arguments& arguments) {
  RunOptions options{.quiet = arguments.has("--quiet"), .requeue = arguments.has("--requeue")};
  if (const auto text = arguments.value("--threads")) options.threads = read_threads(*text);
  if (const auto text = arguments.value("--writers")) options.writers = read_writers(*text);
  if (const auto text = arguments.value("--time-limit")) {
    // For SLURM too, a limit of 0 is none.
    const double seconds = read_duration("--time-limit", *text);
    if (seconds > 0) options.time_limit = seconds;
  }
  if (const auto text = arguments.value("--checkpoint-every")) {
    options.checkpoint_every = read_duration("--checkpoint-every", *text);
    if (options.checkpoint_every <= 0) refuse("--checkpoint-every", *text, "a time above 0");
  }
  options.memory = read_memory(arguments);
  return options;
}

std::filesystem::path results_path(const std::filesystem::path& file, const Sweep& sweep,
                                   const Arguments& arguments) {
  const std::optional<std::string> given = arguments.value("--output");
  if (given && given->empty()) refuse("--output", *given, "the name of a file");
  std::filesystem::path results = given.value_or(file.filename().replace_extension(".h5"));
  std::error_code ignored;
  if (std::filesystem::equivalent(file, results, ignored)) {
    throw InputError(fmt::format(
        "the results would go to {}, which is the sweep itself. Name another file with --output",
        in_quotes(results.string())));
  }
  // tumours.yaml with `file: tumours.h5` is a natural pair of names.
  if (sweep.protocol.data_folder.empty() || !std::filesystem::exists(results)) return results;
  for (const Request& request : sweep.requests) {
    const Value* name = request.point.find("file");
    if (name != nullptr &&
        std::filesystem::equivalent(shelf::place_of(to_text(*name), sweep.protocol.data_folder),
                                    results, ignored)) {
      throw InputError(results.string() +
                       " is this sweep's data file, and cannot also hold its results. Name "
                       "another results file with -o, or rename the sweep file");
    }
  }
  return results;
}

FreshStart::FreshStart(const std::filesystem::path& results, const Arguments& arguments) {
  std::string request;
  for (const char* option : kErasingOptions) {
    if (arguments.has(option)) request += option;
    for (const std::string& value : arguments.all(option)) request += " " + value;
  }
  due = !request.empty();
  const std::string job = process_environment("SLURM_JOB_ID").value_or("");
  if (!due || job.empty() || !arguments.has("--requeue")) return;

  const std::string cluster = process_environment("SLURM_CLUSTER_NAME").value_or("");
  name = fmt::format("{:08x}", hash_of(fmt::format("{} {} {}", cluster, job, request)) >> 32U);
  if (!runner::slurm_job_was_requeued()) return;
  due = std::ranges::none_of(earlier_runs(results), [&](const RunRecord& run) {
    // Runs without an id are older than `fresh_start`.
    return run.id.empty() ? run.job == job : run.fresh_start == name;
  });
}

Command computing_command(Command command, Job (*open)(const Catalog&, const Arguments&)) {
  const Option requeue{
      Kind::flag, "--requeue",
      "In a SLURM job: requeue it when time runs out, as long as it makes progress"};
  command.options = joined({command.options, computing_options(), {requeue}});
  command.details +=
      "Exit codes: 0 complete, 1 I/O or internal error, 2 bad input (nothing written),\n"
      "3 some trajectories failed, 75 stopped early (run again to continue).";
  command.run = [open](const Catalog& catalog, const Arguments& arguments) {
    return run_job(catalog, read_run_options(arguments), [&] { return open(catalog, arguments); });
  };
  command.on_all_ranks = true;
  return command;
}

}  // namespace learnsweep::cli
