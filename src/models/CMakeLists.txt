find_package(Boost ${minimum_Boost} REQUIRED CONFIG)
find_package(Eigen3 REQUIRED NO_MODULE)
learnsweep_require_minimum(Eigen3)
find_package(nlohmann_json ${minimum_nlohmann_json} REQUIRED)
find_package(ZLIB ${minimum_ZLIB} REQUIRED)

learnsweep_layer(models
  PUBLIC learnsweep_formula
  PRIVATE learnsweep_hdf5 learnsweep_os ZLIB::ZLIB
  HEADER_ONLY Boost::headers Eigen3::Eigen nlohmann_json::nlohmann_json
  SHARES catalog/matrices.hpp catalog/point_index.hpp catalog/rounding.hpp
    data/data_set.hpp data/shelf.hpp inputs/shells.hpp inputs/stored_examples.hpp measure/condition.hpp
    measure/measures.hpp)
