# Where a committee of two units specialises. Read it with `learnsweep stability`, which needs no
# simulation: the plateau is unstable where its growth is positive.
alpha: [0, 100]
sweep:
  task: committee
  learner: sgd
  N: 10_000
  eta: {from: 0.15, to: 3, points: 20}
  weight_decay: {from: 0, to: 0.095, points: 20}
