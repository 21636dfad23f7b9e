# Reents and Urbanczik's last example. From q0 = 0 the Lipschitz condition (a) fails, and fine
# details decide: with the atom at zero the runs self-average at half speed, and with the atom on
# the teacher half of them keep eg = 0 for ever. From q0 = 1 the atom makes no difference.
replicas: 1024
alpha: {from: 0, to: 4, points: 9}
sweep:
  - &mixed
    task: perceptron
    learner: perceptron
    inputs: mixed
    atom: [zero, teacher]
    q0: [0, 1]
    N: [100, 1000, 10_000]
  - <<: *mixed
    engine: full
    q0: 0
    N: [50, 150, 450]
