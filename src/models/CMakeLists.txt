find_package(Boost 1.71 REQUIRED CONFIG)
find_package(Eigen3 3.4 REQUIRED NO_MODULE)
find_package(fmt REQUIRED)

learnsweep_layer(models PUBLIC learnsweep_numerics fmt::fmt PRIVATE Boost::headers Eigen3::Eigen)
