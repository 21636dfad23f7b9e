find_package(yaml-cpp ${minimum_yaml-cpp} REQUIRED)
if(TARGET yaml-cpp::yaml-cpp)
  set(yaml_library yaml-cpp::yaml-cpp)
else()
  set(yaml_library yaml-cpp)
endif()

learnsweep_layer(sweep
  PUBLIC learnsweep_engines
  PRIVATE learnsweep_formula learnsweep_os ${yaml_library}
  SHARES for_theory.hpp formulas.hpp limits.hpp rewriting.hpp top_level.hpp values.hpp variation.hpp)
