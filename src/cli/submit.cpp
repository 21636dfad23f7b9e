#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <sstream>
#include <system_error>

#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/job_estimate.hpp"
#include "cli/levels.hpp"
#include "cli/run_options.hpp"
#include "cli/sbatch.hpp"
#include "cli/selection.hpp"
#include "learnsweep/store/results_reader.hpp"
#include "runner/batch_script.hpp"
#include "store/inspection.hpp"

namespace learnsweep::cli {
namespace {

namespace fs = std::filesystem;
using Kind = Option::Kind;

/// `--site`, LEARNSWEEP_SITE, or the file in the user's configuration if there is one.
fs::path site_file(const Arguments& arguments) {
  std::string named = process_environment("LEARNSWEEP_SITE").value_or("");
  named = arguments.value("--site").value_or(named);
  if (!named.empty()) {
    if (fs::is_regular_file(named)) return fs::absolute(named);
    throw InputError(fmt::format("there is no file of site settings at {}", named));
  }
  const fs::path home = process_environment("HOME").value_or("");
  const fs::path usual =
      fs::path(process_environment("XDG_CONFIG_HOME").value_or(home / ".config")) / "learnsweep" /
      "site.sh";
  std::error_code ignored;
  return fs::is_regular_file(usual, ignored) ? fs::absolute(usual) : fs::path();
}

void pass_on(const std::vector<Option>& options, const Arguments& arguments,
             std::vector<std::string>& command) {
  for (const Option& option : options) {
    if (!arguments.has(option.name) || option.name == "--output") continue;
    if (option.kind == Kind::flag) {
      command.push_back(option.name);
      continue;
    }
    for (const std::string& value : arguments.all(option.name)) {
      command.insert(command.end(), {option.name, value});
    }
  }
}

void refuse_any_of(const std::vector<Option>& options, const Arguments& arguments,
                   std::string_view kind_of_file) {
  for (const Option& option : options) {
    if (arguments.has(option.name)) {
      throw InputError(fmt::format("{} does not apply to {}", option.name, kind_of_file));
    }
  }
}

/// Finds now what would end the job in its first second, after hours in the queue.
void check_results_path(const fs::path& results) {
  if (access(results.parent_path().c_str(), W_OK) != 0) {
    throw InputError(fmt::format("cannot write to {}: {}", results.parent_path().string(),
                                 std::generic_category().message(errno)));
  }
  if (const auto writer = live_writer(results)) {
    print_warning(
        fmt::format("{} is writing to {}. The job will be refused if it starts before "
                    "that ends",
                    *writer, results.string()));
  }
}

struct Submission {
  std::vector<std::string> words;  ///< "run" or "rerun", and its files
  fs::path results;
  Sweep work;
  std::optional<std::string> sweep_text;  ///< as it was checked; a rerun has none
};

Submission checked_rerun(const Catalog& catalog, const fs::path& file, const Arguments& arguments) {
  refuse_any_of(joined({sweep_run_options(), {{Kind::flag, "--live"}}}), arguments,
                "a results file");
  const ResultsReader reader(file);
  const auto chosen = chosen_points(catalog, reader.layout(), arguments);
  const fs::path results = fs::absolute(file);
  check_results_path(results);
  return {{"rerun", results}, results, work_of_rerun(catalog, reader, chosen)};
}

Submission checked_run(const Catalog& catalog, const fs::path& file, const Arguments& arguments) {
  refuse_any_of(selection_options(), arguments, "a sweep file");
  // Read once, so that the copy is what was checked. read_sweep says why there is nothing to read.
  std::string text = sweep_sized_text(file);
  Sweep sweep = text.empty() ? read_sweep(catalog, file)
                             : parse_sweep(catalog, text, file.string(), arguments.all("--set"));
  for (const std::string& warning : sweep.warnings) print_warning(warning);
  const fs::path results = fs::absolute(results_path(file, sweep, arguments));
  check_results_path(results);
  if (!arguments.has("--overwrite") && fs::exists(results)) {
    for (const std::string& warning : check_extension(results, catalog, sweep)) {
      print_warning(warning);
    }
    sweep = work_of_run(std::move(sweep), ResultsReader(results));
  }
  return {
      {"run", fs::absolute(file), "--output", results}, results, std::move(sweep), std::move(text)};
}

void warn_of_array(Allocation::Tasks tasks, const fs::path& results, const Arguments& arguments) {
  if (tasks == Allocation::Tasks::one) return;
  if (tasks == Allocation::Tasks::at_once) {
    print_warning(fmt::format(
        "the tasks of this array would all write {}, and all but one would be refused. Ask for "
        "more ranks with --ntasks, or end the --array with %1 to run one task at a time",
        results.string()));
  }
  for (const char* option : kErasingOptions) {
    if (!arguments.has(option)) continue;
    print_warning(
        fmt::format("with {}, each task of this array erases what the last one computed", option));
    return;
  }
}

int submit(const Catalog& catalog, const Arguments& arguments) {
  const fs::path file = arguments.value("FILE").value_or("");
  const RunOptions options = read_run_options(arguments);
  const bool reruns =
      file.extension() == ".h5" || (fs::is_regular_file(file) && looks_like_hdf5(file));
  runner::BatchJob job{.name = file.stem().string() + (reruns ? "-rerun" : ""),
                       .folder = fs::current_path(),
                       .site_file = site_file(arguments),
                       .modules = arguments.all("--module"),
                       .command = {front_program()},
                       .sbatch_options = arguments.rest};
  const Submission checked = (reruns ? checked_rerun : checked_run)(catalog, file, arguments);
  job.command.insert(job.command.end(), checked.words.begin(), checked.words.end());
  pass_on(joined({sweep_run_options(), selection_options(), computing_options()}), arguments,
          job.command);
  job.command.emplace_back("--requeue");
  std::istringstream launcher(arguments.value("--launcher").value_or(""));
  for (std::string word; launcher >> word;) job.launcher.push_back(word);

  const Allocation allocation = read_allocation(job.sbatch_options, sbatch_environment(job));
  print_job_estimate(catalog, checked.work, arguments.has("--keep-state"), allocation, options);
  warn_of_array(allocation.tasks, checked.results, arguments);

  if (arguments.has("--dry-run")) {
    print_result(runner::batch_script(job));
    return kExitComplete;
  }
  hand_to_sbatch(job, file, arguments.has("--live") ? std::nullopt : checked.sweep_text);
  return kExitComplete;
}

}  // namespace

Command submit_command() {
  return {
      .name = "submit",
      .summary = "Check a sweep and submit it to SLURM; given a results file, submit its rerun",
      .details =
          "All that follows -- is passed to sbatch.\n\n"
          "Prints the job's number, and on standard error its cost. The job runs a copy of the\n"
          "sweep as it was checked, and requeues itself until that is complete. NAME.sbatch is\n"
          "left to submit by hand, and reads the sweep file itself. Examples:\n"
          "  learnsweep submit sweep.yaml -- --ntasks=256 --time=12:00:00 --partition=long\n"
          "  learnsweep submit results.h5 --launcher srun -- --ntasks=4 --mem-per-cpu=32G",
      .options = joined(
          {{{Kind::positional, "FILE", "A sweep file, or a results file"},
            {Kind::flag, "--dry-run", "Print the script, and neither write nor submit it"},
            {Kind::flag, "--live",
             "Let the job read the sweep file whenever it starts, and not a copy"},
            {Kind::value, "--launcher",
             "mpirun or srun, with any options. Default: LEARNSWEEP_LAUNCHER, or mpirun", "WORDS"},
            {Kind::value, "--module", "An environment module for the job to load", "NAME"},
            {Kind::value, "--site",
             "A shell file of site settings. Default: LEARNSWEEP_SITE, or "
             "~/.config/learnsweep/site.sh",
             "FILE"}},
           sweep_run_options(),
           selection_options(),
           computing_options()}),
      .run = submit,
      .passes_rest_on = true};
}

}  // namespace learnsweep::cli
