#include <algorithm>

#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/run_options.hpp"
#include "cli/selection.hpp"
#include "store/damage_report.hpp"
#include "store/opening.hpp"

namespace learnsweep::cli {
namespace {

Job open_results_job(const Catalog& catalog, const Arguments& arguments) {
  const std::filesystem::path path = arguments.value("RESULTS").value_or("");
  const FreshStart fresh_start(path, arguments);
  if (arguments.has("--upgrade")) upgrade(path, catalog);
  Job job{.file = ResultsFile(path),
          .afresh = fresh_start.due,
          .fresh_start = fresh_start.name,
          .with_theory = !arguments.has("--no-theory")};
  const Layout& layout = job.file.layout();
  const auto chosen = chosen_points(catalog, layout, arguments);
  for (std::size_t point = 0; point < layout.requests.size(); ++point) {
    if (chosen && !std::ranges::binary_search(*chosen, point)) continue;
    job.parts.push_back({point, layout.requests[point].replicas});
  }
  // Every job mends damage. The option only tells what cannot be checked.
  if (arguments.has("--verify")) {
    const Verification verification = verify(layout.path, catalog);
    if (verification.has_older_results) print_warning(describe_older_results(verification));
  }
  return job;
}

}  // namespace

Command rerun_command() {
  return computing_command(
      {.name = "rerun",
       .summary = "Compute failed and pending trajectories, from the results file alone",
       .details = "Examples:\n"
                  "  mpirun learnsweep rerun results.h5 --memory 16G\n"
                  "  learnsweep rerun results.h5 --where N=1000 --where noise=0.5\n"
                  "  learnsweep rerun results.h5 --points 3,7\n"
                  "To continue a stopped rerun, leave out --where and --points.\n\n",
       .options = joined({{{Option::Kind::positional, "RESULTS", "The results file"},
                           {Option::Kind::flag, "--upgrade",
                            "First convert a file of an earlier release, for the analysis"}},
                          selection_options()})},
      open_results_job);
}

}  // namespace learnsweep::cli
