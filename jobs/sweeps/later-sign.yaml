# Descent along the sign of the gradient, on a linear task. Its error obeys
# d eg/d alpha = -(4 eta/pi) eg/sqrt(2 eg + noise^2) + eta^2/2.
seed: 1
replicas: 32
alpha: {from: 0, to: 20, step: 1}
sweep:
  task: linear
  learner: sgd
  optimiser: sign
  noise: 0.5
  eta: [0.25, 1]
  N: 1000
