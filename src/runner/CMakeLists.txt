find_package(Threads REQUIRED)

learnsweep_layer(runner
  PUBLIC learnsweep_engines learnsweep_theory learnsweep_sweep learnsweep_store
  PRIVATE Threads::Threads ${CMAKE_DL_LIBS}
  SHARES batch_script.hpp reporter.hpp slurm.hpp units.hpp)

# MPI is loaded at run time. If the build has one, the program knows where it is. It needs the
# header only for an interface that is neither Open MPI's nor MPICH's.
find_package(MPI ${minimum_MPI} QUIET COMPONENTS C)
set(mpi_library "")
set(is_other_mpi 0)
foreach(library ${MPI_C_LIBRARIES})
  if(library MATCHES "/libmpi[^/]*$" AND NOT mpi_library)
    # The name without a version may be only a script for the linker.
    file(GLOB versions ${library}.[0-9]*)
    list(APPEND versions ${library})
    list(GET versions 0 mpi_library)
  endif()
endforeach()
if(mpi_library)
  include(CheckCSourceCompiles)
  set(CMAKE_REQUIRED_LIBRARIES MPI::MPI_C)
  check_c_source_compiles("#include <mpi.h>
    #ifndef OPEN_MPI
    _Static_assert(MPI_COMM_WORLD == 0x44000000, \"\");
    #endif
    int main(void) { return 0; }" LEARNSWEEP_KNOWN_MPI)
  if(NOT LEARNSWEEP_KNOWN_MPI)
    set(is_other_mpi 1)
    target_include_directories(learnsweep_runner SYSTEM PRIVATE ${MPI_C_INCLUDE_DIRS})
    target_compile_definitions(learnsweep_runner PRIVATE ${MPI_C_COMPILE_DEFINITIONS})
  endif()
endif()
target_compile_definitions(learnsweep_runner PRIVATE
  LEARNSWEEP_MPI_LIBRARY="${mpi_library}" LEARNSWEEP_OTHER_MPI=${is_other_mpi})
