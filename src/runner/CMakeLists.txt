find_package(Threads REQUIRED)
find_package(MPI ${minimum_MPI} REQUIRED COMPONENTS C)

learnsweep_layer(runner
  PUBLIC learnsweep_engines learnsweep_theory learnsweep_sweep learnsweep_store
  PRIVATE MPI::MPI_C Threads::Threads
  SHARES batch_script.hpp reporter.hpp slurm.hpp units.hpp)
target_compile_definitions(learnsweep_runner PRIVATE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
