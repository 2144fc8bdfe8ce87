"""Rust's bus engine: when does the decision to replace an engine reveal its costs?"""

import math
from fractions import Fraction

import numpy as np

import irlid

STATES, DISCOUNT = 90, 0.9999
ODDS = [1682, 2555, 55]  # that a month adds 0, 1 or 2 to the mileage


def month(mileage):
    return [
        (action, min(start + added, STATES - 1), Fraction(odds, sum(ODDS)))
        for action, start in (("keep", mileage), ("replace", 0))
        for added, odds in enumerate(ODDS)
    ]


bus = irlid.Domain.explore(month, initial=0)
mileage = np.array([state for state, _ in bus.pairs])
replaced = np.array([action == "replace" for _, action in bus.pairs])
features = np.column_stack([mileage * ~replaced, replaced])
costs = np.array([-0.003, -10.0])
policy = irlid.soft_policy(bus, features @ costs, math.inf, DISCOUNT)
manager = irlid.Expert(bus, math.inf, DISCOUNT)

# A manager with no end in sight leaves one unknown for each state, less the constant.
report = irlid.audit(bus, math.inf, DISCOUNT)
print(report.reason)
assert report.ambiguity == STATES - 1

# One who is seen over a contract of 47 months would leave none.
assert irlid.min_horizon(bus, DISCOUNT) == 47
for fix in irlid.repair(bus, math.inf, DISCOUNT):
    print("-", fix.description)

# The first usual remedy is an anchor: take the cost of replacing as known.
anchored = irlid.recover(manager, policy, known=np.where(replaced, costs[1], np.nan))
assert anchored.report.identifiable
assert abs(anchored.reward - features @ costs).max() < 1e-6

# The second is a cost with few parameters.
fitted = irlid.recover(manager, policy, reward=features)
print("Mileage costs {:g}, and replacing {:g}.".format(*-fitted.coefficients))
assert fitted.report.identifiable
assert abs(fitted.coefficients - costs).max() < 1e-6
