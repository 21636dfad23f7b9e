# Self-averaging over six decades of N. N times the variance stays at theory_var_* throughout.
# At N = 10^8 each trajectory learns 10^8 examples, which as vectors would be 80 petabytes.
replicas: 4096
alpha: [0, 0.5, 1]
sweep:
  - &rule {task: perceptron, learner: perceptron, N: [1e2, 1e3, 1e4, 1e5]}
  - {<<: *rule, N: 1e6, replicas: 1024}
  - {<<: *rule, N: 1e7, replicas: 256}
  - {<<: *rule, N: 1e8, replicas: 128}
