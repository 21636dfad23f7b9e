#include <numeric>
#include <utility>

#include "cli/commands.hpp"
#include "cli/run_options.hpp"
#include "cli/selection.hpp"

namespace learnsweep::cli {
namespace {

Job open_results_job(const Catalog& catalog, const Arguments& arguments) {
  Job job{ResultsFile(arguments.value("RESULTS").value_or(""))};
  const Layout& layout = job.file.layout();
  std::optional<std::vector<std::size_t>> points = chosen_points(catalog, layout, arguments);
  if (!points) {
    points.emplace(layout.requests.size());
    std::iota(points->begin(), points->end(), 0);
  } else {
    job.afresh = !continues_requeued_job(arguments);
  }
  for (const std::size_t point : *points) {
    job.parts.push_back({point, layout.requests[point].replicas});
  }
  return job;
}

int rerun(const Catalog& catalog, const Arguments& arguments) {
  return run_job(catalog, read_run_options(arguments),
                 [&] { return open_results_job(catalog, arguments); });
}

}  // namespace

Command rerun_command() {
  return {
      .name = "rerun",
      .summary = "Compute failed and pending trajectories, from the results file alone",
      .details = std::string("Examples:\n"
                             "  mpirun learnsweep rerun results.h5 --memory 16G\n"
                             "  learnsweep rerun results.h5 --where N=1000 --where noise=0.5\n"
                             "  learnsweep rerun results.h5 --points 3,7\n"
                             "To continue a stopped rerun, leave out --where and --points.\n\n") +
                 kExitCodesHelp,
      .options = joined({{{Option::Kind::positional, "RESULTS", "The results file"}},
                         selection_options(),
                         computing_options(),
                         {requeue_option()}}),
      .run = rerun,
      .on_all_ranks = true};
}

}  // namespace learnsweep::cli
