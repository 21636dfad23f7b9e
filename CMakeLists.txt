cmake_minimum_required(VERSION 3.20)
set(version_file ${CMAKE_CURRENT_SOURCE_DIR}/tools/python/src/learnsweep/_version.py)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${version_file})
file(STRINGS ${version_file} version REGEX "^__version__")
string(REGEX MATCH "[0-9.]+" version "${version}")
project(learnsweep VERSION ${version} LANGUAGES C CXX
  DESCRIPTION "Sweeps of on-line learning, with the theory beside them")

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Kind of build" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

option(LEARNSWEEP_TESTS "Build the tests" ON)
option(LEARNSWEEP_BENCHMARKS "Build the benchmarks" OFF)
option(LEARNSWEEP_UNITY "Compile sources in groups: a faster first build, and slower later ones" ON)
option(LEARNSWEEP_FUZZERS "Build the libFuzzer targets; needs Clang and LEARNSWEEP_SANITIZE" OFF)

if(SKBUILD)
  include(tools/cmake/wheel.cmake)
endif()
include(tools/cmake/versions.cmake)
include(tools/cmake/layers.cmake)

# For checksums. Its older versions have no CMake package.
find_path(libdeflate_INCLUDE_DIR libdeflate.h REQUIRED)
find_library(libdeflate_LIBRARY deflate REQUIRED)

# Each layer depends only on those before it.
set(learnsweep_layers text os hdf5 numerics formula models engines theory sweep store runner cli)
foreach(layer ${learnsweep_layers})
  add_subdirectory(src/${layer})
endforeach()
# The kernels stay as they are measured, one source at a time.
foreach(layer text os theory sweep store runner cli)
  learnsweep_unity(learnsweep_${layer})
endforeach()
include(tools/cmake/build_info.cmake)
include(tools/cmake/install.cmake)
include(tools/cmake/debian.cmake)

if(LEARNSWEEP_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(LEARNSWEEP_BENCHMARKS)
  add_subdirectory(tools/benchmarks)
endif()
