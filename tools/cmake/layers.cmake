# The compiler settings that every layer shares, and the function that declares a layer.
include(GNUInstallDirs)

add_library(learnsweep_settings INTERFACE)
target_compile_features(learnsweep_settings INTERFACE cxx_std_20)
target_include_directories(learnsweep_settings INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
# Left to itself the compiler fuses multiply-adds differently wherever a function is inlined, and
# a trajectory's bits would depend on the path that computed it.
target_compile_options(learnsweep_settings INTERFACE -ffp-contract=off -fno-math-errno)

set(LEARNSWEEP_SANITIZE "" CACHE STRING "Value of -fsanitize: address,undefined or thread")
if(LEARNSWEEP_SANITIZE)
  target_compile_options(learnsweep_settings INTERFACE
    -fsanitize=${LEARNSWEEP_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  target_link_options(learnsweep_settings INTERFACE -fsanitize=${LEARNSWEEP_SANITIZE})
endif()

include(${CMAKE_CURRENT_LIST_DIR}/levels.cmake)

set(LEARNSWEEP_WARNINGS -Wall -Wextra -Wshadow -Wno-missing-field-initializers)

set(layer_declarations ${PROJECT_BINARY_DIR}/generated/layers.cmake)
file(WRITE ${layer_declarations} "")
add_custom_target(learnsweep_includes
  COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -DLAYERS=${layer_declarations}
    -P ${CMAKE_CURRENT_LIST_DIR}/check_includes.cmake
  COMMENT "Checking the includes against the layers"
  VERBATIM)

# Compiles a target's sources in groups, which parse the headers and instantiate the templates once.
# Their file-local names must differ.
function(learnsweep_unity target)
  set_target_properties(${target} PROPERTIES
    UNITY_BUILD ${LEARNSWEEP_UNITY} UNITY_BUILD_BATCH_SIZE 16)
endfunction()

# learnsweep_layer(NAME [PUBLIC libraries...] [PRIVATE libraries...] [HEADER_ONLY libraries...]
#                  [SHARES headers...])
# Builds every source below the current folder, but main.cpp, into the library learnsweep_NAME.
# Users of the installed package do not need the HEADER_ONLY libraries. The layers that depend on
# this one may include its installed headers, and those of its own folder that match SHARES.
function(learnsweep_layer name)
  cmake_parse_arguments(LAYER "" "" "PUBLIC;PRIVATE;HEADER_ONLY;SHARES" ${ARGN})
  file(APPEND ${layer_declarations} "layer(${name} ${ARGN})\n")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  add_library(learnsweep_${name} STATIC ${sources})
  add_dependencies(learnsweep_${name} learnsweep_includes)
  target_link_libraries(learnsweep_${name}
    PUBLIC learnsweep_settings ${LAYER_PUBLIC}
    PRIVATE ${LAYER_PRIVATE})
  foreach(library ${LAYER_HEADER_ONLY})
    target_link_libraries(learnsweep_${name} PRIVATE $<BUILD_INTERFACE:${library}>)
  endforeach()
  target_include_directories(learnsweep_${name} PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_compile_options(learnsweep_${name} PRIVATE ${LEARNSWEEP_WARNINGS})
  target_compile_definitions(learnsweep_${name} PRIVATE
    $<$<NOT:$<BOOL:$<TARGET_PROPERTY:learnsweep_${name},USES_PACKS>>>:LEARNSWEEP_ONE_LEVEL>)
  set_target_properties(learnsweep_${name} PROPERTIES EXPORT_NAME ${name})
  install(TARGETS learnsweep_${name} EXPORT learnsweep)
endfunction()
