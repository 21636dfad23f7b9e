# shellcheck shell=bash
# Your cluster's settings. Copy this file to ~/.config/learnsweep/site.sh, or name it in
# LEARNSWEEP_SITE. `learnsweep submit` reads it before it calls sbatch, and each job reads it again.

# Defaults for `learnsweep submit`; sbatch reads any SBATCH_ variable.
# export SBATCH_PARTITION=long
# export SBATCH_ACCOUNT=physics

# The site's MPI, any other modules that learnsweep was built with, and the Python environment.
# module load openmpi
# source ~/venvs/learnsweep/bin/activate

# mpirun (the default) or srun, with any options. Plain srun uses the site's MpiDefault, or pmix.
# export LEARNSWEEP_LAUNCHER="srun --mpi=pmix"

# For the scripts in this folder, if the program is not on PATH.
# export LEARNSWEEP_PROGRAM=$HOME/learnsweep/build/learnsweep
