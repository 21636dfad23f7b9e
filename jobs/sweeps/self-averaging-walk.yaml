# Reents and Urbanczik's walk. From q0 = 0 typical runs follow alpha/(1 + alpha), although the
# ensemble mean diverges: `learnsweep audit` gives that mean exactly. From q0 = 2 every run blows
# up near alpha = 1. Confining the walk restores condition (c).
replicas: 512
alpha: {from: 0, to: 5, points: 51}
sweep:
  - {task: walk, N: [100, 1000, 10_000]}
  - {task: walk, N: [100, 1000, 10_000], confine: 2}
  - {task: walk, N: 10_000, q0: 2}
  - {task: walk, N: 4, alpha_max: 2}
