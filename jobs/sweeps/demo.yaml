# The perceptron rule, with and without noise on the teacher's field. As N grows the mean
# approaches the deterministic flow, and the variance falls as 1/N. It takes a few seconds.
seed: 1
replicas: 256
alpha: {from: 0, to: 20, points: 41}
sweep:
  task: perceptron
  learner: perceptron
  N: {from: 100, to: 100000, points: 4, spacing: log}
  noise: [0, 0.5]
  eta: [0.5, 1]
