# Where a wheel keeps what is installed. scikit-build-core defines the SKBUILD variables.
set(CMAKE_INSTALL_BINDIR learnsweep_program)
set(CMAKE_INSTALL_DATAROOTDIR ${SKBUILD_DATA_DIR}/share)

set(LEARNSWEEP_LICENCES "" CACHE PATH "A folder of the licences of the libraries that a wheel holds")
if(LEARNSWEEP_LICENCES)
  install(DIRECTORY ${LEARNSWEEP_LICENCES}/ DESTINATION ${SKBUILD_METADATA_DIR}/licenses
    COMPONENT program)
endif()
