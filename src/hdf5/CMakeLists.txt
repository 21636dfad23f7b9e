find_package(HDF5 ${minimum_HDF5} REQUIRED COMPONENTS C HL)

learnsweep_layer(hdf5 PRIVATE learnsweep_text hdf5::hdf5_hl hdf5::hdf5 SHARES *.hpp)

# A parallel HDF5's header includes mpi.h, though no call here is parallel.
if(HDF5_IS_PARALLEL)
  find_package(MPI ${minimum_MPI} REQUIRED COMPONENTS C)
  target_link_libraries(learnsweep_hdf5 PRIVATE MPI::MPI_C)
  target_compile_definitions(learnsweep_hdf5 PRIVATE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
endif()
