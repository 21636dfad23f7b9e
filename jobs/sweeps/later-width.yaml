# The limit of mean-field theory. With output weights of order 1/K and a rate of order K, each unit
# moves at a speed that does not depend on K, and the learning curve tends to a limit.
seed: 1
replicas: 256
alpha: [0, 10, 30, 100]
omit: [R]
sweep:
  task: committee
  M: 2
  noise: 0.1
  learner: network
  K: [100, 300, 1000]
  output_weights: 2/K
  eta: K/10
  N: 10
