# The mean of all weights so far learns like 1/alpha at a constant rate: alpha*eg tends to
# noise^2/(2 - eta), which is the Cramer-Rao bound as eta tends to 0.
seed: 1
replicas: 64
alpha: {from: 1, to: 512, step: 2, spacing: log}
sweep:
  task: linear
  learner: sgd
  noise: 0.5
  eta: [0.25, 0.5, 1]
  averaging: [none, 1/t]
  N: 2000
