# On-line against off-line learning on the Wisconsin breast cancer data, which tools/reproduce
# writes from scikit-learn's copy. One pass through the 455 training examples ends at alpha = 14.68.
seed: 1
replicas: 1024
alpha: [14.68]
sweep:
  task: data
  file: tumours.h5
  learner: [bayes, batch-bayes, sgd]
  prior_variance: 10
  q0: 0
  eta: {from: 0.5, to: 16, points: 11, spacing: log}
  eta_decay: [0, 0.5, 1]
