learnsweep_layer(runner)
