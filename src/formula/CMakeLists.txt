learnsweep_layer(formula PUBLIC learnsweep_numerics learnsweep_text SHARES *.hpp)
set_source_files_properties(kernels.cpp program.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
learnsweep_unity(learnsweep_formula)
learnsweep_uses_packs(formula)
