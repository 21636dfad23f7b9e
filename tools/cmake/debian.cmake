# `cpack` in the build folder makes a Debian package of all that `cmake --install` copies.
set(CPACK_GENERATOR DEB)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The learnsweep developers")
set(CPACK_PACKAGE_DESCRIPTION
  "Runs on-line learning trajectories over a grid of parameters, on threads or MPI
ranks, and writes their order parameters and the theory into one HDF5 file.
The recommended packages are needed only to compile models of your own.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS openmpi-bin)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS
  "cmake, g++, libfmt-dev, libhdf5-dev, libnlopt-dev, libxsimd-dev, \
libyaml-cpp-dev, libdeflate-dev")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS slurm-client)

include(CPack)
