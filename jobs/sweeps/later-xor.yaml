# Four clusters that no single unit can separate. Eight relu units come close to the best possible
# error, 2 Phi(-s/sqrt(2)) Phi(s/sqrt(2)) for the signal s.
seed: 1
replicas: 64
alpha: {from: 0, to: 400, step: 10}
sweep:
  task: mixture
  centres: xor
  signal: 3
  learner: network
  K: 8
  activation: relu
  loss: logistic
  output_weights: if(unit <= K/2, 1, -1)
  eta: 0.2
  weight_decay: 0.01
  N: 1000
