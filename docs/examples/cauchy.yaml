replicas: 64
alpha: [0, 1, 4]
sweep:
  task: cauchy
  noise: 0.5
  learner: [hebb, bayes-scalar, bayes]
  model: [cauchy, perceptron]
  N: 100
