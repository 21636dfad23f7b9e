# Four students that learn perfectly. `learnsweep stability --critical eta` finds the rates above
# which they no longer do.
alpha: [0, 100]
sweep:
  - {task: linear, learner: sgd, N: 10_000, eta: 0.5}
  - {task: committee, learner: sgd, K: 1, M: 1, N: 10_000, eta: 1}
  - {task: committee, learner: sgd, K: 2, M: 2, N: 10_000, eta: 1}
  - {task: formula, target: b^2, learner: network, K: 1, activation: u^2, constraint: spherical,
     N: 10_000, eta: 0.05}
