# What `cmake --install` copies, beside the layers' libraries, and the CMake package.
include(CMakePackageConfigHelpers)

# The program keeps finding the libraries of the modules or environment that it was built with.
set_target_properties(learnsweep PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON EXPORT_NAME program)
set_target_properties(learnsweep_settings PROPERTIES EXPORT_NAME settings)
install(TARGETS learnsweep learnsweep_settings EXPORT learnsweep COMPONENT program)
if(wide_level)
  set_target_properties(learnsweep-${wide_level} PROPERTIES
    INSTALL_RPATH_USE_LINK_PATH ON EXCLUDE_FROM_ALL OFF)
  install(TARGETS learnsweep-${wide_level} COMPONENT program)
endif()
# A user's program adds models and calls run_program. It needs no header of the other layers.
install(DIRECTORY include/learnsweep/cli include/learnsweep/models include/learnsweep/numerics
  DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/learnsweep PATTERN build_info.hpp EXCLUDE)
install(DIRECTORY jobs/ DESTINATION ${CMAKE_INSTALL_DATADIR}/learnsweep COMPONENT manual
  FILES_MATCHING PATTERN *.yaml PATTERN *.sbatch PATTERN *.sh)
install(DIRECTORY docs/ TYPE DOC COMPONENT manual PATTERN build EXCLUDE PATTERN *.h5* EXCLUDE)

# Where this build found each library that a user's program must link too.
set(dependency_hints "")
foreach(variable xsimd_DIR fmt_DIR NLopt_DIR yaml-cpp_DIR HDF5_DIR
    HDF5_C_COMPILER_EXECUTABLE MPI_C_COMPILER)
  if(${variable})
    string(APPEND dependency_hints "learnsweep_hint(${variable} [[${${variable}}]])\n")
  endif()
endforeach()

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/learnsweep)
set(config ${PROJECT_BINARY_DIR}/generated/learnsweep-config)
configure_file(${CMAKE_CURRENT_LIST_DIR}/learnsweep-config.cmake.in ${config}.cmake @ONLY)
write_basic_package_version_file(${config}-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${config}.cmake ${config}-version.cmake DESTINATION ${package_folder})
install(EXPORT learnsweep NAMESPACE learnsweep:: FILE learnsweep-targets.cmake
  DESTINATION ${package_folder})
