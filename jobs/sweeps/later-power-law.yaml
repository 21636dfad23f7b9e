# Linear regression on inputs whose variances fall as j^-a, with a teacher whose variances fall as
# j^-beta. After t = alpha*N examples, the error falls with the power (a + beta - 1)/a of 1/t.
seed: 1
replicas: 512
alpha: {from: 1e-9, to: 1e-4, points: 21, spacing: log}
sweep:
  task: linear
  learner: sgd
  spectrum: j^-a
  teacher_spectrum: j^-beta
  a: 1.5
  beta: 0.5
  shells: 48
  N: 1e9
  q0: 0
  eta: 0.5
