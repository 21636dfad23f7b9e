# The level of processor instructions. By default an x86-64 build makes two programs: learnsweep for
# x86-64-v3, and a wide one for x86-64-v4, to which the first hands over (see src/cli/levels.hpp).
# Only the layers that use Packs are compiled twice.
set(LEARNSWEEP_ARCH auto CACHE STRING
  "auto, or one value of -march: x86-64-v3, native, ... Empty keeps the compiler's default")

set(wide_level "")
if(NOT LEARNSWEEP_ARCH STREQUAL auto)
  set(base_level "${LEARNSWEEP_ARCH}")
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set(base_level x86-64-v3)
  if(NOT LEARNSWEEP_SANITIZE)
    set(wide_level x86-64-v4)
  endif()
endif()
if(base_level)
  target_compile_options(learnsweep_settings INTERFACE -march=${base_level})
endif()

# Compiles the target `wide` as `base` is compiled, but for the wide level. The warnings would be
# the same, with false ones from the AVX-512 headers of GCC 12. The linters need each source once.
function(learnsweep_compile_wide wide base)
  foreach(property INCLUDE_DIRECTORIES COMPILE_DEFINITIONS COMPILE_OPTIONS)
    set_property(TARGET ${wide} PROPERTY ${property} $<TARGET_PROPERTY:${base},${property}>)
  endforeach()
  target_compile_options(${wide} PRIVATE -march=${wide_level} -w)
  set_target_properties(${wide} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  foreach(property UNITY_BUILD UNITY_BUILD_MODE UNITY_BUILD_BATCH_SIZE)
    get_property(value TARGET ${base} PROPERTY ${property})
    set_property(TARGET ${wide} PROPERTY ${property} ${value})
  endforeach()
endfunction()

# learnsweep_uses_packs(LAYER [EXCEPT sources...])
# Lets a layer include simd.hpp, and compiles it for the wide level too. Call it last in the folder.
function(learnsweep_uses_packs name)
  cmake_parse_arguments(LAYER "" "" EXCEPT ${ARGN})
  set_target_properties(learnsweep_${name} PROPERTIES USES_PACKS ON)
  list(TRANSFORM LAYER_EXCEPT PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
  set_property(SOURCE ${LAYER_EXCEPT} APPEND PROPERTY COMPILE_DEFINITIONS LEARNSWEEP_ONE_LEVEL)
  if(wide_level)
    get_target_property(sources learnsweep_${name} SOURCES)
    list(REMOVE_ITEM sources ${LAYER_EXCEPT})
    add_library(learnsweep_${name}_wide OBJECT ${sources})
    learnsweep_compile_wide(learnsweep_${name}_wide learnsweep_${name})
    set_property(GLOBAL APPEND PROPERTY wide_objects $<TARGET_OBJECTS:learnsweep_${name}_wide>)
  endif()
endfunction()

# learnsweep_wide_program(PROGRAM [sources...])
# Adds PROGRAM-x86-64-v4, which is built whenever PROGRAM is. The wide objects come first, so the
# linker takes from the layers' libraries only what was compiled once.
function(learnsweep_wide_program program)
  if(NOT wide_level)
    return()
  endif()
  set(wide ${program}-${wide_level})
  get_property(objects GLOBAL PROPERTY wide_objects)
  get_target_property(sources ${program} SOURCES)
  get_target_property(libraries ${program} LINK_LIBRARIES)
  add_executable(${wide} EXCLUDE_FROM_ALL ${sources} ${ARGN} ${objects})
  target_link_libraries(${wide} PRIVATE ${libraries})
  learnsweep_compile_wide(${wide} ${program})
  add_dependencies(${program} ${wide})
endfunction()
