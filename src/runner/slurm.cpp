#include "runner/slurm.hpp"

#include <charconv>
#include <cstdint>
#include <ctime>

#include "runner/units.hpp"
#include "store/subprocess.hpp"

namespace learnsweep::runner {
namespace {

/// One job of an array has the array's number, which SLURM's commands take to mean all its jobs.
std::string own_name(const std::string& job) {
  const auto array = process_environment("SLURM_ARRAY_JOB_ID");
  const auto task = process_environment("SLURM_ARRAY_TASK_ID");
  return array && task ? *array + "_" + *task : job;
}

}  // namespace

std::optional<double> slurm_seconds_left(const std::string& job) {
  // Only newer versions of SLURM set this.
  const std::string text = process_environment("SLURM_JOB_END_TIME").value_or("");
  std::int64_t end = 0;
  std::from_chars(text.data(), text.data() + text.size(), end);
  if (end > 0) return static_cast<double>(end - std::time(nullptr));

  const Reply reply = call({"squeue", "-h", "-j", own_name(job), "-o", "%L"}, 10);
  if (reply.exit_code != 0) return std::nullopt;
  return parse_duration(reply.output.substr(0, reply.output.find('\n')));
}

bool requeue_slurm_job(const std::string& job) {
  return call({"scontrol", "requeue", own_name(job)}, 60).exit_code == 0;
}

bool slurm_job_was_requeued(const Environment& environment) {
  return environment("SLURM_RESTART_COUNT").value_or("0") != "0";
}

}  // namespace learnsweep::runner
