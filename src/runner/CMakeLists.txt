find_package(Threads REQUIRED)

learnsweep_layer(runner
  PUBLIC learnsweep_engines learnsweep_theory learnsweep_sweep learnsweep_store
  PRIVATE Threads::Threads ${CMAKE_DL_LIBS}
  SHARES batch_script.hpp reporter.hpp slurm.hpp units.hpp)

# MPI is loaded at run time. If the build has one, the program looks in its folder too.
find_package(MPI ${minimum_MPI} QUIET COMPONENTS C)
foreach(library ${MPI_C_LIBRARIES})
  if(library MATCHES "(.*)/libmpi[^/]*$")
    set_source_files_properties(mpi/library.cpp PROPERTIES
      COMPILE_DEFINITIONS LEARNSWEEP_MPI_FOLDER="${CMAKE_MATCH_1}")
  endif()
endforeach()
