find_package(Boost ${minimum_Boost} REQUIRED CONFIG)
find_package(Eigen3 REQUIRED NO_MODULE)
learnsweep_require_minimum(Eigen3)
find_package(fmt ${minimum_fmt} REQUIRED)

learnsweep_layer(models PUBLIC learnsweep_numerics fmt::fmt HEADER_ONLY Boost::headers Eigen3::Eigen)
