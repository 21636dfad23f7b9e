# For linear regression with Gaussian noise, Opper's Gaussian approximation is exact: on the same
# examples, bayes and batch-bayes have the same weights and covariance, to 1e-9.
# N = 100 is large enough for bayes to take its examples in batches.
replicas: 8
alpha: [0, 0.5, 1, 2, 10, 50]
record: [weights, covariance]
sweep:
  task: linear
  learner: [bayes, batch-bayes]
  N: [10, 100]
  noise: [0.1, 1]
