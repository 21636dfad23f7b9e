# One test program for each layer. Suites whose names begin with "Slow" form the slow tier.
find_package(GTest ${minimum_GTest} REQUIRED)
include(GoogleTest)

add_library(test_settings INTERFACE)
target_link_libraries(test_settings INTERFACE learnsweep_settings GTest::gmock_main)
target_include_directories(test_settings INTERFACE ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/tests)
# The work happens in the library, so light optimisation here saves much build time.
target_compile_options(test_settings INTERFACE ${LEARNSWEEP_WARNINGS} $<$<CONFIG:Release>:-Og>)
target_compile_definitions(test_settings INTERFACE LEARNSWEEP_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

# learnsweep_tests(FOLDER libraries...)
function(learnsweep_tests folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_executable(test_${folder} ${sources})
  target_link_libraries(test_${folder} PRIVATE test_settings ${ARGN})
  learnsweep_unity(test_${folder})
  gtest_discover_tests(test_${folder} TEST_FILTER "-Slow*" DISCOVERY_TIMEOUT 60 PROPERTIES LABELS fast)
  gtest_discover_tests(test_${folder} TEST_FILTER "Slow*" DISCOVERY_TIMEOUT 60 PROPERTIES LABELS slow)
endfunction()

find_package(Boost ${minimum_Boost} REQUIRED CONFIG)
find_package(Eigen3 REQUIRED NO_MODULE)

learnsweep_tests(numerics learnsweep_numerics Boost::headers)
learnsweep_tests(formula learnsweep_formula learnsweep_engines learnsweep_theory)
learnsweep_tests(models learnsweep_engines learnsweep_theory Eigen3::Eigen)
learnsweep_tests(engines learnsweep_engines learnsweep_theory)
learnsweep_tests(theory learnsweep_engines learnsweep_theory)
learnsweep_tests(sweep learnsweep_sweep)
learnsweep_tests(store learnsweep_store)
learnsweep_tests(runner learnsweep_runner)
learnsweep_tests(cli learnsweep_cli)

if(LEARNSWEEP_FUZZERS)
  add_subdirectory(fuzz)
endif()

# For the system tests of the runner.
find_package(MPI REQUIRED COMPONENTS C)
add_executable(faulty_learnsweep system/faulty_program.cpp system/freezing.cpp)
target_link_libraries(faulty_learnsweep PRIVATE learnsweep_cli MPI::MPI_C)
set_target_properties(faulty_learnsweep PROPERTIES ENABLE_EXPORTS ON) # for its wrappers of MPI
target_include_directories(faulty_learnsweep PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_compile_definitions(faulty_learnsweep PRIVATE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
target_compile_options(faulty_learnsweep PRIVATE ${LEARNSWEEP_WARNINGS} $<$<CONFIG:Release>:-Og>)

# For test_same_bits.py, which builds it.
add_executable(bits_probe EXCLUDE_FROM_ALL system/bits_probe.cpp)
target_link_libraries(bits_probe PRIVATE learnsweep_engines)
target_compile_options(bits_probe PRIVATE ${LEARNSWEEP_WARNINGS})
learnsweep_wide_program(bits_probe)
