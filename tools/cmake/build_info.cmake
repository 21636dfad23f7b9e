# Adds build_info() to the numerics layer. Every build runs this file again as a script, which
# rewrites one small source, and only if the commit has changed.
if(CMAKE_SCRIPT_MODE_FILE)
  set(COMMIT "")
  if(GIT AND EXISTS "${SOURCE_DIR}/.git")
    execute_process(COMMAND "${GIT}" -C "${SOURCE_DIR}" rev-parse --short=12 HEAD
      OUTPUT_VARIABLE COMMIT OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
    execute_process(COMMAND "${GIT}" -C "${SOURCE_DIR}" --no-optional-locks status --porcelain -uno
      OUTPUT_VARIABLE changes ERROR_QUIET)
  endif()
  if(COMMIT STREQUAL "")
    set(COMMIT unknown)
  elseif(changes)
    string(APPEND COMMIT -dirty)
  endif()
  configure_file("${SOURCE_DIR}/src/numerics/build_info.cpp.in" "${OUTPUT}" @ONLY)
  return()
endif()

find_package(Git QUIET)
set(build_info_source ${PROJECT_BINARY_DIR}/generated/build_info.cpp)
add_custom_target(learnsweep_commit
  COMMAND ${CMAKE_COMMAND} -DGIT=${GIT_EXECUTABLE} -DSOURCE_DIR=${PROJECT_SOURCE_DIR}
    -DOUTPUT=${build_info_source} -DVERSION=${PROJECT_VERSION}
    "-DCOMPILER=${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}"
    -P ${CMAKE_CURRENT_LIST_FILE}
  BYPRODUCTS ${build_info_source}
  COMMENT "Reading the commit"
  VERBATIM)
target_sources(learnsweep_numerics PRIVATE ${build_info_source})
add_dependencies(learnsweep_numerics learnsweep_commit)
