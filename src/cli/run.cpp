#include <algorithm>
#include <map>
#include <utility>

#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/run_options.hpp"
#include "learnsweep/store/results_reader.hpp"
#include "store/inspection.hpp"
#include "store/plan.hpp"

namespace learnsweep::cli {
namespace {

/// A point that was dropped from the sweep file stays in the results, but gets no more time. One
/// that was given more time takes all the file's replicas on, so that none that was done is lost.
std::vector<Job::Part> parts_of(const Catalog& catalog, const Sweep& sweep,
                                const ResultsFile& file) {
  const Layout& layout = file.layout();
  const auto points = matching_points(catalog, layout, sweep);
  std::map<std::size_t, std::uint64_t> wanted;
  for (std::size_t i = 0; i < points.size(); ++i) {
    for (const std::size_t point : points[i]) {
      wanted[point] = std::max(wanted[point], sweep.requests[i].replicas);
    }
  }
  std::vector<Job::Part> parts;
  for (const auto& [point, replicas] : wanted) {
    const Request& stored = layout.requests[point];
    const std::uint64_t doubled =
        std::max(replicas, std::min(stored.replicas, stored.max_replicas));
    const bool all = awaits_more_time(layout, point, file.statuses(point), doubled);
    parts.push_back({point, all ? stored.replicas : doubled});
  }
  return parts;
}

Job open_sweep_job(const Catalog& catalog, const Arguments& arguments) {
  const std::filesystem::path path = arguments.value("SWEEP").value_or("");
  if (std::filesystem::is_regular_file(path) && looks_like_hdf5(path)) {
    throw InputError(path.string() +
                     " is an HDF5 file, not a sweep file. `learnsweep rerun` continues from a "
                     "results file");
  }
  const Sweep sweep = read_sweep(catalog, path, arguments.all("--set"));
  for (const std::string& warning : sweep.warnings) print_warning(warning);
  const std::filesystem::path results = results_path(path, sweep, arguments);
  const FreshStart fresh_start(results, arguments);
  ResultsFile file(results, catalog, sweep,
                   {.overwrite = fresh_start.due, .keep_state = arguments.has("--keep-state")});
  std::vector<Job::Part> parts = parts_of(catalog, sweep, file);
  return {.file = std::move(file),
          .parts = std::move(parts),
          .fresh_start = fresh_start.name,
          .with_theory = !arguments.has("--no-theory")};
}

}  // namespace

Command run_command() {
  return computing_command(
      {.name = "run",
       .summary = "Compute whatever the results file lacks: start, resume or extend a sweep",
       .details = "Examples:\n"
                  "  learnsweep run sweep.yaml\n"
                  "  mpirun learnsweep run sweep.yaml -o results.h5 --time-limit 2h\n"
                  "  learnsweep run sweep.yaml --set replicas=1000\n\n",
       .options =
           joined({{{Option::Kind::positional, "SWEEP", "The sweep file"}}, sweep_run_options()})},
      open_sweep_job);
}

}  // namespace learnsweep::cli
