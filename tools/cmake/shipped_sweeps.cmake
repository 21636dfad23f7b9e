# Compiles jobs/sweeps into the program, for `learnsweep example`.
file(GLOB shipped_sweeps CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/jobs/sweeps/*.yaml)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${shipped_sweeps})
set(sweep_entries "")
foreach(sweep ${shipped_sweeps})
  cmake_path(GET sweep STEM name)
  file(READ ${sweep} text)
  string(APPEND sweep_entries "{\"${name}\", R\"sweep(${text})sweep\"},\n")
endforeach()
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/shipped_sweeps.inc
  CONTENT "@sweep_entries@" @ONLY)
target_include_directories(learnsweep_cli PRIVATE ${PROJECT_BINARY_DIR}/generated)
