find_package(Boost ${minimum_Boost} REQUIRED CONFIG)
find_package(Eigen3 REQUIRED NO_MODULE)
learnsweep_require_minimum(Eigen3)
find_package(nlohmann_json ${minimum_nlohmann_json} REQUIRED)

learnsweep_layer(models
  PUBLIC learnsweep_formula
  PRIVATE learnsweep_hdf5 learnsweep_os ${libdeflate_LIBRARY}
  HEADER_ONLY Boost::headers Eigen3::Eigen nlohmann_json::nlohmann_json
  SHARES catalog/matrices.hpp catalog/point_index.hpp catalog/rounding.hpp
    core/curve_theory.hpp core/features.hpp core/lane_vectors.hpp core/released_states.hpp core/update_facts.hpp
    data/data_set.hpp data/shelf.hpp inputs/kept_pool.hpp inputs/shells.hpp inputs/stored_examples.hpp likelihoods/tail_caveat.hpp
    measure/condition.hpp measure/measures.hpp)

target_include_directories(learnsweep_models SYSTEM PRIVATE ${libdeflate_INCLUDE_DIR})

# A unit for each folder, which shares its headers. The kernels stay one source at a time.
set_target_properties(learnsweep_models PROPERTIES
  UNITY_BUILD ${LEARNSWEEP_UNITY} UNITY_BUILD_MODE GROUP)
get_target_property(sources learnsweep_models SOURCES)
list(FILTER sources EXCLUDE REGEX "/spaces/[^/]*$|/posterior/(bayes|bayes_lanes|belief|eights_kernel)\\.cpp$")
foreach(source ${sources})
  cmake_path(GET source PARENT_PATH folder)
  cmake_path(GET folder FILENAME folder)
  set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${folder})
endforeach()
learnsweep_uses_packs(models)
