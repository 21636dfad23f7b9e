find_package(Boost ${minimum_Boost} REQUIRED CONFIG)

learnsweep_layer(theory PUBLIC learnsweep_models learnsweep_engines HEADER_ONLY Boost::headers)
