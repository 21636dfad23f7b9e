# The learning curves of the three Bayesian learners on the perceptron without noise, for infinite N.
# It needs no simulation: print it with `learnsweep theory`.
alpha: {from: 0.1, to: 1e6, points: 71, spacing: log}
replicas: 1
sweep: {task: perceptron, learner: [bayes-scalar, bayes, batch-bayes], N: 100}
