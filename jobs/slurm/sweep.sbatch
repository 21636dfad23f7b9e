#!/bin/bash
# Runs a sweep, and requeues itself until the sweep is complete.
#
#   sbatch --ntasks=256 --time=12:00:00 sweep.sbatch SWEEP.yaml [options of `learnsweep run`]
#
# Options given to sbatch override the #SBATCH lines below, so you need not edit this file.
# `learnsweep submit` writes a script like this one, after checking the sweep.

#SBATCH --job-name=learnsweep
#SBATCH --output=%x-%j.log
# All allocations of a requeued job share one log.
#SBATCH --open-mode=append
#SBATCH --requeue
# learnsweep finds the time limit by itself, and this warning signal is only a safeguard. Without
# "B:", the signal would never reach the ranks under mpirun.
#SBATCH --signal=B:USR1@60

# The warning must not kill this shell. After the exec below it goes to the launcher, which passes
# it on to the ranks.
trap '' USR1

# Drop the variables inherited from a job or an interactive shell in which sbatch was called.
if [[ -n $SLURM_STEP_ID ]]; then
  unset "${!SLURM_STEP@}" "${!SLURM_PTY_@}" "${!SLURM_CPU_BIND@}" PMIX_RANK PMI_RANK PMI_SIZE
  if [[ $SLURM_MPI_TYPE == none ]]; then unset SLURM_MPI_TYPE; fi
fi
if [[ -n $SLURM_MEM_PER_CPU && -n $SLURM_MEM_PER_NODE ]]; then unset "${!SLURM_MEM_PER_@}"; fi

# Modules and the launcher come from the site's settings: see site.sh.
site=${LEARNSWEEP_SITE:-${XDG_CONFIG_HOME:-$HOME/.config}/learnsweep/site.sh}
# shellcheck source=/dev/null
if [[ -n $LEARNSWEEP_SITE || -f $site ]]; then source "$site"; fi
read -ra launcher <<<"${LEARNSWEEP_LAUNCHER:-mpirun}"

# End the job if a rank dies, and give each rank's threads their cores.
export SLURM_KILL_BAD_EXIT=1
if ((${SLURM_CPUS_PER_TASK:-1} > 1)); then
  export OMPI_MCA_hwloc_base_binding_policy=none PRTE_MCA_hwloc_default_binding_policy=none
fi
if [[ " ${launcher[*]} " == *[\ /]srun\ * ]]; then
  if ((${SLURM_CPUS_PER_TASK:-1} > 1)); then export SRUN_CPUS_PER_TASK=$SLURM_CPUS_PER_TASK; fi
  # srun needs a process manager. Use pmix unless the site has chosen one.
  if grep -Eq '^MpiDefault *= *(none|\(null\))' <(scontrol show config); then
    export SLURM_MPI_TYPE=${SLURM_MPI_TYPE:-pmix}
  fi
else
  # mpirun starts one daemon per node with srun. This variable would limit it to one task's CPUs.
  unset SRUN_CPUS_PER_TASK
fi

# When time runs short, learnsweep checkpoints and calls `scontrol requeue`. It gives up instead if
# the whole allocation made no progress.
exec "${launcher[@]}" "${LEARNSWEEP_PROGRAM:-learnsweep}" run --requeue "$@"
