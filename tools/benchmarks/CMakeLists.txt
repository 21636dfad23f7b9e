find_package(benchmark ${minimum_benchmark} REQUIRED)
find_package(Eigen3 REQUIRED NO_MODULE)

add_executable(kernel_benchmark kernel_benchmark.cpp baseline.cpp)
target_link_libraries(kernel_benchmark
  PRIVATE learnsweep_sweep learnsweep_theory benchmark::benchmark Eigen3::Eigen)
target_compile_definitions(kernel_benchmark
  PRIVATE LEARNSWEEP_MIXED_SWEEP="${CMAKE_CURRENT_SOURCE_DIR}/mixed.yaml")
target_compile_options(kernel_benchmark PRIVATE ${LEARNSWEEP_WARNINGS})

add_executable(scaling_benchmark scaling_benchmark.cpp)
target_link_libraries(scaling_benchmark PRIVATE learnsweep_runner)
target_include_directories(scaling_benchmark PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_compile_options(scaling_benchmark PRIVATE ${LEARNSWEEP_WARNINGS})

add_executable(survey survey.cpp)
target_link_libraries(survey PRIVATE learnsweep_cli)
target_include_directories(survey PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_compile_options(survey PRIVATE ${LEARNSWEEP_WARNINGS})
