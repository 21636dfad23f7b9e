#include "cli/fresh_start.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "learnsweep/store/results_reader.hpp"
#include "runner/slurm.hpp"
#include "store/identity.hpp"

namespace learnsweep::cli {
namespace {

std::vector<RunRecord> earlier_runs(const std::filesystem::path& results) {
  try {
    return ResultsReader(results).runs();
  } catch (const InputError&) {
    return {};  // the file is missing, or is not one that this job wrote
  }
}

}  // namespace

FreshStart::FreshStart(const std::filesystem::path& results, const Arguments& arguments) {
  std::string request;
  for (const char* option : {"--overwrite", "--where", "--points"}) {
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

}  // namespace learnsweep::cli
