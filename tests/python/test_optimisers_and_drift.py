"""The analyses make no claim that holds only for plain steps and a fixed teacher."""

import learnsweep
from learnsweep.keys import key_table, swept_keys
from learnsweep.scales import ran_away

SWEEP = """
replicas: 16
alpha: {from: 5, to: 40, step: 5}
sweep:
  - {task: linear, noise: 0.3, N: 100, learner: bayes-scalar, teacher_drift: [0, 0.1]}
  - task: formula
    target: sign(b)
    N: 100
    learner: hebb
    optimiser: [sgd, sign, adam, sum = sum + g; sum]
  - {task: linear, N: 100, learner: sgd, eta: 3, optimiser: mem = 0.1*mem + g; mem}
"""


def test_floors_runaways_and_spellings(program):
    program("run", program.write("drift.yaml", SWEEP), "--quiet")
    with learnsweep.open(program.folder / "drift.h5") as ds:
        assert not {"model_drift", "momentum"} & set(swept_keys(key_table(ds)))
        laws = learnsweep.power_laws(learnsweep.select(ds, learner="bayes-scalar"))
        assert ["floor" in law.reason for law in laws] == [False, True]
        runaways = [p.keys["learner"] for p in learnsweep.points(ds) if ran_away(p, "eg", 7)]
        assert runaways == ["sgd"]
        assert learnsweep.select(ds, optimizer="sum=sum+g;sum", averaging=None).sizes["point"] == 1
