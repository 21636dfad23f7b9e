# libFuzzer targets: NAME.cpp gives fuzz_NAME. The preset "fuzz" builds them; see
# "Sanitizers and fuzzers" in docs/architecture.md.

# Coverage of the readers guides the search. Counting the branches of the models would only slow it.
target_compile_options(learnsweep_formula PRIVATE -fsanitize=fuzzer-no-link)
target_compile_options(learnsweep_sweep PRIVATE -fsanitize=fuzzer-no-link)
target_compile_options(learnsweep_store PRIVATE -fsanitize=fuzzer-no-link)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
foreach(source ${sources})
  get_filename_component(name ${source} NAME_WE)
  set(fuzzer fuzz_${name})
  add_executable(${fuzzer} ${source})
  target_include_directories(${fuzzer} PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(${fuzzer} PRIVATE learnsweep_sweep learnsweep_store)
  target_link_options(${fuzzer} PRIVATE -fsanitize=fuzzer)
endforeach()
