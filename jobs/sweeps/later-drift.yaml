# A drifting teacher leaves an error at any rate. It is least at the rate for which `ratio` is 1.
# With the drift d, eg settles at (d/(eta + d) + eta noise^2/2) / (2 - eta).
seed: 1
replicas: 64
alpha: {from: 0, to: 400, step: 4}
sweep:
  task: linear
  learner: sgd
  noise: 0.5
  teacher_drift: [0.003, 0.03]
  ratio: [1/1.02, 1, 1.02]
  eta: d = teacher_drift; ratio*((sqrt(d^2 + noise^2*d*(2 + d)) - d)/noise^2 - d)
  N: 2000
