# The problem that Opper leaves open: a perceptron without noise. If N -> infinity is taken first,
# alpha*eg tends to 0.883 for bayes-scalar, the best on-line rule that stores one vector, and to
# 0.442 for the off-line estimate. With its full covariance, bayes tends to 0.597.
alpha: [1, 3, 10, 30, 100, 300, 1000]
replicas: 64
sweep:
  - {task: perceptron, learner: bayes-scalar, N: 10000}
  - {task: perceptron, learner: bayes, N: [10, 20], replicas: 1024}
  - {task: perceptron, learner: bayes, N: 40, replicas: 256}
  - {task: perceptron, learner: bayes, N: 80}
  - {task: perceptron, learner: bayes, N: 160, replicas: 48, alpha_max: 300}
  - {task: perceptron, learner: bayes, N: 320, replicas: 12, alpha_max: 300}
  - {task: perceptron, learner: batch-bayes, N: [10, 40], replicas: 256, alpha_max: 100}
