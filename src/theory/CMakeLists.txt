find_package(Boost ${minimum_Boost} REQUIRED CONFIG)
find_package(Eigen3 REQUIRED NO_MODULE)
find_package(NLopt ${minimum_NLopt} REQUIRED CONFIG)

# Debian's two builds of NLopt name their targets differently.
learnsweep_layer(theory
  PUBLIC learnsweep_models learnsweep_engines
  PRIVATE learnsweep_formula ${NLOPT_LIBRARIES}
  HEADER_ONLY Boost::headers Eigen3::Eigen
  SHARES control/optimum.hpp stability/stability.hpp)
