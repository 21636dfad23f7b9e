#include "runner/batch_script.hpp"

#include <algorithm>

namespace learnsweep::runner {
namespace {

bool is_plain(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '-' ||
         c == '_' || c == '.';
}

/// sbatch reads #SBATCH lines by rules of its own, and makes a file's name of the job's.
std::string job_name(std::string name) {
  constexpr std::size_t kLongest = 64;
  name.resize(std::min(name.size(), kLongest));
  std::ranges::replace_if(
      name, [](char c) { return !is_plain(c); }, '_');
  return name.empty() ? "learnsweep" : name;
}

std::string shell_words(const std::vector<std::string>& words) {
  std::string line;
  for (const std::string& word : words)
    line.append(line.empty() ? "" : " ").append(shell_word(word));
  return line;
}

}  // namespace

std::string shell_word(std::string_view text) {
  const auto is_safe = [](char c) { return is_plain(c) || c == '/' || c == '=' || c == ':'; };
  if (!text.empty() && std::ranges::all_of(text, is_safe)) return std::string(text);
  std::string word = "'";
  for (const char c : text) {
    // sbatch refuses a script in which a carriage return precedes a line feed.
    if (c == '\r') {
      word += "\r''";
    } else {
      word += c == '\'' ? "'\\''" : std::string(1, c);
    }
  }
  return word + "'";
}

std::string batch_script(const BatchJob& job) {
  std::string script = "#!/bin/bash\n# Written by `learnsweep submit`.\n";
  if (!job.sbatch_options.empty()) {
    std::string options = shell_words(job.sbatch_options);
    std::ranges::replace_if(
        options, [](char c) { return c == '\n' || c == '\r'; }, ' ');
    script += "# Submit it with: sbatch " + options + "\n";
  }
  script += "#SBATCH --job-name=" + job_name(job.name) + "\n";
  script += R"(#SBATCH --output=%x-%j.log
#SBATCH --open-mode=append
#SBATCH --requeue
#SBATCH --signal=B:USR1@60

# SLURM's warning must not kill this shell. After the exec below it goes to the launcher.
trap '' USR1

# sbatch hands on the variables of a job or an interactive shell in which it was called.
if [[ -n $SLURM_STEP_ID ]]; then
  unset "${!SLURM_STEP@}" "${!SLURM_PTY_@}" "${!SLURM_CPU_BIND@}" PMIX_RANK PMI_RANK PMI_SIZE
  if [[ $SLURM_MPI_TYPE == none ]]; then unset SLURM_MPI_TYPE; fi
fi
if [[ -n $SLURM_MEM_PER_CPU && -n $SLURM_MEM_PER_NODE ]]; then unset "${!SLURM_MEM_PER_@}"; fi

)";
  if (!job.note.empty()) script += "echo " + shell_word(job.note) + " >&2\n";
  script += "cd " + shell_word(job.folder.string()) + " || exit 1\n";
  if (!job.site_file.empty()) {
    script += "# shellcheck source=/dev/null\nsource " + shell_word(job.site_file.string()) + "\n";
  }
  if (!job.modules.empty()) script += "module load " + shell_words(job.modules) + " || exit 1\n";
  script += job.launcher.empty() ? "read -ra launcher <<<\"${LEARNSWEEP_LAUNCHER:-mpirun}\"\n"
                                 : "launcher=(" + shell_words(job.launcher) + ")\n";
  script += R"(
# End the job if a rank dies, and give each rank's threads their cores.
export SLURM_KILL_BAD_EXIT=1
if ((${SLURM_CPUS_PER_TASK:-1} > 1)); then
  export OMPI_MCA_hwloc_base_binding_policy=none PRTE_MCA_hwloc_default_binding_policy=none
fi
if [[ " ${launcher[*]} " == *[\ /]srun\ * ]]; then
  if ((${SLURM_CPUS_PER_TASK:-1} > 1)); then export SRUN_CPUS_PER_TASK=$SLURM_CPUS_PER_TASK; fi
  # srun needs a process manager. The site's own comes first.
  if grep -Eq '^MpiDefault *= *(none|\(null\))' <(scontrol show config); then
    export SLURM_MPI_TYPE=${SLURM_MPI_TYPE:-pmix}
  fi
else
  # mpirun starts one daemon a node with srun. This would confine each node to one task's share.
  unset SRUN_CPUS_PER_TASK
fi

# When time runs short, learnsweep checkpoints and, if it made progress, calls `scontrol requeue`.
)";
  return script + "exec \"${launcher[@]}\" " + shell_words(job.command) + "\n";
}

}  // namespace learnsweep::runner
