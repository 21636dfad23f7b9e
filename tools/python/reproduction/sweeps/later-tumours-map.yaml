# The most probable weights after all 569 examples, which are those of logistic regression.
replicas: 2
alpha: [18.35]
record: [weights]
sweep: {task: data, file: tumours.h5, test_share: 0, learner: batch-map, prior_variance: [1, 10, 100]}
