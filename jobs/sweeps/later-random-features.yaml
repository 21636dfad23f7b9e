# Linear regression on N random features of a power law. Averaged weights end at the floor of the
# error, which is the part of the teacher that the features miss.
seed: 1
replicas: 32
alpha: [10, 100, 1500]
record: [features]
sweep:
  task: linear
  learner: sgd
  latent_size: 500
  spectrum: j^-a
  teacher_components: j^-beta
  a: 1.4
  beta: 0.3
  N: [25, 50, 100, 200]
  q0: 0
  eta: 0.5
  averaging: 2/(t + 1)
