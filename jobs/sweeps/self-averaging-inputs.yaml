# Binary and spherical inputs follow the Gaussian flow. Condition (c) needs the inputs' fourth
# moment: with dof 2.5 the variance of q is far above that on the others. Try `learnsweep audit` on it.
replicas: 512
alpha: [2]
sweep:
  - task: perceptron
    learner: perceptron
    N: [100, 300, 1000]
    inputs: [binary, sphere]
  - task: perceptron
    learner: perceptron
    N: [30, 100, 300]
    inputs: student-t
    dof: [2.5, 3.5, 8]
    replicas: 1024
  # A few per cent of the runs cause the excess variance, so measuring it takes many replicas.
  - {task: perceptron, learner: perceptron, N: 300, inputs: student-t, dof: 2.5, replicas: 16_384}
