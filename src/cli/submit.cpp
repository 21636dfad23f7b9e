#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <fstream>
#include <sstream>
#include <system_error>

#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/run_options.hpp"
#include "cli/selection.hpp"
#include "learnsweep/runner/launch.hpp"
#include "learnsweep/store/results_reader.hpp"
#include "runner/batch_script.hpp"
#include "store/inspection.hpp"
#include "store/subprocess.hpp"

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

std::vector<std::string> checked_command(const Catalog& catalog, const fs::path& file,
                                         const Arguments& arguments) {
  static_cast<void>(read_run_options(arguments));
  std::vector<std::string> command{fs::read_symlink("/proc/self/exe")};
  if (file.extension() == ".h5" || (fs::is_regular_file(file) && looks_like_hdf5(file))) {
    refuse_any_of(sweep_run_options(), arguments, "a results file");
    static_cast<void>(chosen_points(catalog, ResultsReader(file).layout(), arguments));
    check_results_path(fs::absolute(file));
    command.insert(command.end(), {"rerun", fs::absolute(file)});
  } else {
    refuse_any_of(selection_options(), arguments, "a sweep file");
    const Sweep sweep = read_sweep(catalog, file, arguments.all("--set"));
    for (const std::string& warning : sweep.warnings) print_warning(warning);
    const fs::path results = fs::absolute(results_path(file, arguments));
    check_results_path(results);
    if (!arguments.has("--overwrite") && fs::exists(results)) {
      for (const std::string& warning : check_extension(results, catalog, sweep)) {
        print_warning(warning);
      }
    }
    command.insert(command.end(), {"run", fs::absolute(file), "--output", results});
  }
  pass_on(joined({sweep_run_options(), selection_options(), computing_options()}), arguments,
          command);
  command.emplace_back("--requeue");
  return command;
}

/// Beside the job's log, and never in place of a file that is there.
fs::path write_script(const std::string& name, const std::string& script) {
  for (int attempt = 1;; ++attempt) {
    fs::path path =
        fs::absolute(name + (attempt > 1 ? fmt::format("-{}", attempt) : "") + ".sbatch");
    if (fs::exists(fs::symlink_status(path))) {
      std::ostringstream there;
      there << std::ifstream(path).rdbuf();
      if (there.str() == script) return path;
      continue;
    }
    std::ofstream out(path);
    if (out << script << std::flush) return path;
    throw std::system_error(errno, std::generic_category(), "cannot write " + path.string());
  }
}

int hand_to_sbatch(const runner::BatchJob& job) {
  const fs::path script = write_script(job.name, runner::batch_script(job));
  std::vector<std::string> words{"sbatch", "--parsable"};
  if (!job.site_file.empty()) {
    // The site's settings, such as SBATCH_PARTITION, must be in sbatch's environment.
    words.insert(words.begin(),
                 {"bash", "-c", R"(set -a; source "$0" >&2; exec "$@")", job.site_file});
  }
  words.insert(words.end(), job.sbatch_options.begin(), job.sbatch_options.end());
  words.push_back(script);
  constexpr double kPatienceSeconds = 1e9;  // `sbatch --wait` lasts as long as the job
  const Reply reply = call(words, kPatienceSeconds);
  print_result(reply.output);
  if (reply.exit_code == 0) return kExitComplete;
  constexpr int kNotFound = 127;
  throw std::runtime_error(
      reply.exit_code == kNotFound
          ? fmt::format("cannot start sbatch: is this a SLURM login node? The script is {}",
                        script.string())
          : fmt::format("sbatch ended with exit code {} on {}", reply.exit_code, script.string()));
}

int submit(const Catalog& catalog, const Arguments& arguments) {
  const fs::path file = arguments.value("FILE").value_or("");
  runner::BatchJob job{.name = file.stem(),
                       .folder = fs::current_path(),
                       .site_file = site_file(arguments),
                       .modules = arguments.all("--module"),
                       .command = checked_command(catalog, file, arguments),
                       .sbatch_options = arguments.all("SBATCH_OPTIONS")};
  if (job.command[1] == "rerun") job.name += "-rerun";
  std::istringstream launcher(arguments.value("--launcher").value_or(""));
  for (std::string word; launcher >> word;) job.launcher.push_back(word);

  if (!arguments.has("--dry-run")) return hand_to_sbatch(job);
  print_result(runner::batch_script(job));
  return kExitComplete;
}

}  // namespace

Command submit_command() {
  return {
      .name = "submit",
      .summary = "Check a sweep and submit it to SLURM; given a results file, submit its rerun",
      .details =
          "Writes NAME.sbatch, and prints the job's number. The job requeues itself until the\n"
          "sweep is complete. Examples:\n"
          "  learnsweep submit sweep.yaml -- --ntasks=256 --time=12:00:00 --partition=long\n"
          "  learnsweep submit results.h5 --launcher srun -- --ntasks=4 --mem-per-cpu=32G",
      .options = joined(
          {{{Kind::positional, "FILE", "A sweep file, or a results file"},
            {Kind::flag, "--dry-run", "Print the script, and neither write nor submit it"},
            {Kind::value, "--launcher",
             "mpirun or srun, with any options. Default: LEARNSWEEP_LAUNCHER, or mpirun", "WORDS"},
            {Kind::repeated, "--module", "An environment module for the job to load", "NAME"},
            {Kind::value, "--site",
             "A shell file of site settings. Default: LEARNSWEEP_SITE, or "
             "~/.config/learnsweep/site.sh",
             "FILE"}},
           sweep_run_options(),
           selection_options(),
           computing_options(),
           {{Kind::trailing, "SBATCH_OPTIONS", "After --: options for sbatch"}}}),
      .run = submit};
}

}  // namespace learnsweep::cli
