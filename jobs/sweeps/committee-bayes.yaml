# Opper's Bayesian on-line learner on a committee. Its entropic error tends to KN/2t, as that of
# the best batch learner does: kl_plugin / theory_kl_plugin tends to 1.
seed: 1
replicas: 256
alpha: [0, 1, 3, 10, 30, 100, 300, 1000, 3000]
record: [kl_plugin]
sweep:
  task: committee
  learner: bayes
  N: 5
  noise: 0.5
  # Near the teacher, since the claim is local. The prior is about as wide as that distance.
  start: exact
  q0: 1
  r0: 0.95
  prior_variance: 0.1
