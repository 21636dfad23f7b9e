find_package(HDF5 ${minimum_HDF5} REQUIRED COMPONENTS C HL)
find_package(nlohmann_json ${minimum_nlohmann_json} REQUIRED)
find_package(Threads REQUIRED)

learnsweep_layer(store
  PUBLIC learnsweep_engines learnsweep_os learnsweep_sweep
  PRIVATE learnsweep_formula learnsweep_hdf5 hdf5::hdf5_hl hdf5::hdf5 Threads::Threads
    ${libdeflate_LIBRARY}
  HEADER_ONLY nlohmann_json::nlohmann_json
  SHARES addressing.hpp damage_report.hpp descriptions.hpp facts.hpp identity.hpp inspection.hpp lease.hpp
    opening.hpp outdated.hpp plan.hpp precision.hpp sample.hpp single_overlaps.hpp stored_point.hpp
    text_records.hpp verification.hpp)

target_include_directories(learnsweep_store SYSTEM PRIVATE ${libdeflate_INCLUDE_DIR})

# A parallel HDF5's header includes mpi.h, though no call here is parallel.
if(HDF5_IS_PARALLEL)
  find_package(MPI ${minimum_MPI} REQUIRED COMPONENTS C)
  target_link_libraries(learnsweep_store PRIVATE MPI::MPI_C)
  target_compile_definitions(learnsweep_store PRIVATE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
endif()
