# With a tenth of the labels flipped, bayes follows the solution of its integral equation, up to a
# term in 1/N. That curve lies between the two best curves.
alpha: [1, 3, 10, 25]
sweep:
  - {task: perceptron, flip: 0.1, learner: bayes, N: 32, replicas: 4096}
  - {task: perceptron, flip: 0.1, learner: bayes, N: 128, replicas: 512}
