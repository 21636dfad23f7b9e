replicas: 32
alpha: [0, 5, 20, 80]
sweep:
  task: perceptron
  flip: 0.1
  learner: [averaged, perceptron]
  N: 50
  engine: full
