# The examples needed to find a Hermite target from an overlap of 1/sqrt(N), which is typical of a
# random start. They grow as N, N ln N and N^2 for the degrees 1, 2 and 3.
# For degree 2, a small overlap grows as exp(4 eta (1 - eta) alpha).
seed: 1
replicas: 512
alpha: {from: 0.5, to: 4000, points: 241, spacing: log}
sweep:
  - &first
    task: formula
    target: hermite(degree, b)
    learner: network
    K: 1
    activation: hermite(degree, u)
    # On the sphere this has the same mean gradient as the square loss, and less noise.
    loss: correlation
    constraint: spherical
    start: exact
    q0: 1
    r0: 1/sqrt(N)
    degree: 1
    eta: 0.5
    N: [4000, 16_000, 64_000, 256_000]
    alpha_max: 2
  - {<<: *first, degree: 2, eta: 0.05, N: [400, 1600, 6400, 25_600, 102_400], alpha_max: 30}
  # The rate must fall as 1/sqrt(N), or the gradient's noise would erase the overlap.
  - {<<: *first, degree: 3, eta: 0.03/sqrt(N), N: [100, 200, 400, 800, 1600], alpha_max: 2.5*N}
