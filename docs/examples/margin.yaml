replicas: 256
alpha: [0, 1, 2, 4]
sweep:
  task: perceptron
  learner: margin
  kappa: [0, 0.5]
  N: 400
  engine: [reduced, full]
