#include "learnsweep/cli/program.hpp"

#include <csignal>
#include <filesystem>
#include <new>

#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/cpu_check.hpp"
#include "cli/levels.hpp"
#include "cli/parser.hpp"
#include "learnsweep/runner/launch.hpp"
#include "learnsweep/runner/run.hpp"

namespace learnsweep {
namespace {

/// The write fails instead. Unlike an ignored signal, a handled one is not passed on to children.
void survive_signal(int signal) {
  struct sigaction action {};
  action.sa_handler = [](int) {};
  action.sa_flags = SA_RESTART;
  sigaction(signal, &action, nullptr);
}

int dispatch(std::span<const char* const> argv, const Catalog& catalog, int rank) {
  const std::vector commands{
      cli::run_command(),       cli::rerun_command(),    cli::status_command(),
      cli::check_command(),     cli::summary_command(),  cli::theory_command(),
      cli::stability_command(), cli::optimise_command(), cli::audit_command(),
      cli::submit_command(),    cli::models_command(),   cli::example_command()};
  const std::vector<std::string> words(argv.begin() + 1, argv.end());
  const cli::Invocation invocation =
      cli::parse_command_line(std::filesystem::path(argv[0]).filename().string(), words, commands);
  const cli::Command* command = invocation.command;

  survive_signal(SIGXFSZ);
  if (command != nullptr && command->on_all_ranks) {
    // A listing may end quietly when its reader goes away. A night's computing may not.
    survive_signal(SIGPIPE);
  } else if (rank != 0) {
    return 0;
  }
  cli::print_result(invocation.text);
  const int code = command != nullptr ? command->run(catalog, invocation.arguments) : 0;
  cli::flush_results();
  return code;
}

}  // namespace

int run_program(int argc, const char* const* argv, const Catalog& catalog) {
  cli::require_capable_cpu();
  if (argc < 1) return kExitRefused;
  const int rank = detect_launch().rank;
  const std::string where = rank == 0 ? "" : "rank " + std::to_string(rank) + ": ";
  // Nodes may differ, so each rank answers for itself.
  if (const auto problem = cli::unmet_level()) {
    cli::print_error(where + *problem);
    end_other_ranks(kExitRefused);
    return kExitRefused;
  }
  try {
    return dispatch({argv, static_cast<std::size_t>(argc)}, catalog, rank);
  } catch (const InputError& error) {
    // All ranks see the same input, so rank 0 answers for them. If another rank failed first, the
    // launcher would kill rank 0 before it had spoken.
    if (rank != 0) return 0;
    cli::print_error(error.what());
    return kExitRefused;
  } catch (const std::bad_alloc&) {
    cli::print_error(where + "out of memory");
  } catch (const std::exception& error) {
    cli::print_error(where + error.what());
  }
  return kExitError;
}

}  // namespace learnsweep
