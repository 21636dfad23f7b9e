find_package(Boost 1.71 REQUIRED CONFIG)

learnsweep_layer(theory PUBLIC learnsweep_models learnsweep_engines HEADER_ONLY Boost::headers)
