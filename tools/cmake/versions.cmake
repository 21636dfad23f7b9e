# The oldest version of each library that serves. docs/installing.md and environment.yml repeat them.
set(minimum_benchmark 1.6)
set(minimum_Boost 1.71)
set(minimum_CLI11 2.1)
set(minimum_Eigen3 3.4)
set(minimum_fmt 8.1)
set(minimum_GTest 1.11)
set(minimum_HDF5 1.10.2)
set(minimum_MPI 3.0) # of the standard, for MPI_Ibcast and MPI_Improbe
set(minimum_nlohmann_json 3.9)
set(minimum_NLopt 2.6)
set(minimum_xsimd 8.0.5)
set(minimum_yaml-cpp 0.7)

# For a package that would turn down its later major versions if find_package named the minimum.
function(learnsweep_require_minimum name)
  if(${name}_VERSION VERSION_LESS minimum_${name})
    message(FATAL_ERROR
      "learnsweep needs ${name} ${minimum_${name}} or newer, and ${${name}_DIR} has "
      "${${name}_VERSION}. Install a newer one, and name its prefix with -DCMAKE_PREFIX_PATH in a "
      "fresh build folder. See docs/installing.md.")
  endif()
endfunction()
