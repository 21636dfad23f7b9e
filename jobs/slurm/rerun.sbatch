#!/bin/bash
# Computes the failed and pending trajectories of a results file, and requeues itself until none is
# pending. If points failed for lack of memory, ask for fewer tasks with more memory each:
#
#   sbatch --ntasks=4 --mem-per-cpu=32G rerun.sbatch RESULTS.h5 [options of `learnsweep rerun`]
#
# sweep.sbatch explains each line.

#SBATCH --job-name=learnsweep-rerun
#SBATCH --output=%x-%j.log
#SBATCH --open-mode=append
#SBATCH --requeue
#SBATCH --signal=B:USR1@60

trap '' USR1

if [[ -n $SLURM_STEP_ID ]]; then
  unset "${!SLURM_STEP@}" "${!SLURM_PTY_@}" "${!SLURM_CPU_BIND@}" PMIX_RANK PMI_RANK PMI_SIZE
  if [[ $SLURM_MPI_TYPE == none ]]; then unset SLURM_MPI_TYPE; fi
fi
if [[ -n $SLURM_MEM_PER_CPU && -n $SLURM_MEM_PER_NODE ]]; then unset "${!SLURM_MEM_PER_@}"; fi

site=${LEARNSWEEP_SITE:-${XDG_CONFIG_HOME:-$HOME/.config}/learnsweep/site.sh}
# shellcheck source=/dev/null
if [[ -n $LEARNSWEEP_SITE || -f $site ]]; then source "$site"; fi
read -ra launcher <<<"${LEARNSWEEP_LAUNCHER:-mpirun}"

export SLURM_KILL_BAD_EXIT=1
if ((${SLURM_CPUS_PER_TASK:-1} > 1)); then
  export OMPI_MCA_hwloc_base_binding_policy=none PRTE_MCA_hwloc_default_binding_policy=none
fi
if [[ " ${launcher[*]} " == *[\ /]srun\ * ]]; then
  if ((${SLURM_CPUS_PER_TASK:-1} > 1)); then export SRUN_CPUS_PER_TASK=$SLURM_CPUS_PER_TASK; fi
  if grep -Eq '^MpiDefault *= *(none|\(null\))' <(scontrol show config); then
    export SLURM_MPI_TYPE=${SLURM_MPI_TYPE:-pmix}
  fi
else
  unset SRUN_CPUS_PER_TASK
fi

exec "${launcher[@]}" "${LEARNSWEEP_PROGRAM:-learnsweep}" rerun --requeue "$@"
