# About 30 s on one core. Its trajectories differ in cost by a factor of 10,000 and more.
replicas: 224
alpha: {from: 0, to: 10, points: 21}
sweep:
  - {task: perceptron, learner: perceptron, N: [100, 1e4, 3e5], noise: [0, 0.5], eta: [0.5, 1]}
  - {task: perceptron, learner: [hebb, adatron], N: [30, 300, 3000], engine: full, replicas: 96}
  - {task: perceptron, learner: bayes, N: [10, 200], noise: 0.5, replicas: 256}
  - {task: perceptron, learner: bayes-scalar, N: 1e5, noise: 0.5}
  - {task: committee, learner: sgd, N: [100, 1e5]}
