find_package(CLI11 ${minimum_CLI11} REQUIRED)
find_package(fmt ${minimum_fmt} REQUIRED)
find_package(nlohmann_json ${minimum_nlohmann_json} REQUIRED)
find_package(Threads REQUIRED)

learnsweep_layer(cli
  PUBLIC learnsweep_runner
  PRIVATE fmt::fmt Threads::Threads
  HEADER_ONLY CLI11::CLI11 nlohmann_json::nlohmann_json)
# What a program with models of its own links to, here as in the installed package.
set_target_properties(learnsweep_cli PROPERTIES EXPORT_NAME learnsweep)
add_library(learnsweep::learnsweep ALIAS learnsweep_cli)

include(${PROJECT_SOURCE_DIR}/tools/cmake/shipped_sweeps.cmake)

# Parsing options takes no time, and optimising CLI11 takes much.
set_source_files_properties(parser.cpp PROPERTIES COMPILE_OPTIONS -O0)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set_source_files_properties(cpu_check.cpp PROPERTIES
    COMPILE_OPTIONS -march=x86-64 SKIP_UNITY_BUILD_INCLUSION ON)
endif()
set_source_files_properties(cpu_features.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

add_executable(learnsweep main.cpp)
target_link_libraries(learnsweep PRIVATE learnsweep_cli)
target_compile_options(learnsweep PRIVATE ${LEARNSWEEP_WARNINGS})
target_include_directories(learnsweep PRIVATE ${PROJECT_SOURCE_DIR}/src)
include(${PROJECT_SOURCE_DIR}/tools/cmake/build_stamp.cmake)
learnsweep_wide_program(learnsweep cpu_features.cpp)
