# libFuzzer targets: NAME.cpp gives fuzz_NAME.
#   CXX=clang++ cmake -B build-fuzz -DLEARNSWEEP_FUZZERS=ON \
#     -DCMAKE_CXX_FLAGS=-fsanitize=fuzzer-no-link,address,undefined
#   cmake --build build-fuzz --target fuzz_sweep
#   mkdir corpus && build-fuzz/fuzz_sweep -max_total_time=600 corpus jobs/sweeps
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
foreach(source ${sources})
  get_filename_component(name ${source} NAME_WE)
  set(fuzzer fuzz_${name})
  add_executable(${fuzzer} ${source})
  target_include_directories(${fuzzer} PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(${fuzzer} PRIVATE learnsweep_sweep learnsweep_store)
  target_link_options(${fuzzer} PRIVATE -fsanitize=fuzzer)
endforeach()
