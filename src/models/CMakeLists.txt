find_package(Boost 1.71 REQUIRED CONFIG)
# Asking for 3.4 would turn down Eigen 5, which serves as well.
find_package(Eigen3 REQUIRED NO_MODULE)
if(Eigen3_VERSION VERSION_LESS 3.4)
  message(FATAL_ERROR "learnsweep needs Eigen 3.4 or newer, and ${Eigen3_DIR} has ${Eigen3_VERSION}")
endif()
find_package(fmt REQUIRED)

learnsweep_layer(models PUBLIC learnsweep_numerics fmt::fmt HEADER_ONLY Boost::headers Eigen3::Eigen)
