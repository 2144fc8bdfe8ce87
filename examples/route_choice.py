"""Route choice with features: which tastes do drivers' routes to one destination reveal?"""

import math

import numpy as np

import irlid

SIZE = 8
rng = np.random.default_rng(0)
height = rng.uniform(0, 3, (SIZE, SIZE))


def streets(corner):
    if corner == (SIZE - 1, SIZE - 1):
        return {}
    row, column = corner
    near = [(row - 1, column), (row + 1, column), (row, column - 1), (row, column + 1)]
    return {end: end for end in near if 0 <= min(end) <= max(end) < SIZE}


town = irlid.Domain.explore(streets, initial=(0, 0))
names = ["minutes", "toll", "rise"]
minutes = rng.uniform(2, 4, town.n_pairs)
toll = rng.random(town.n_pairs) < 0.2
rise = np.array([height[end] - height[start] for start, end in town.pairs])
features = np.column_stack([minutes, toll, rise])

# Every route to the destination rises by the same amount, so no choice shows a taste for it.
report = irlid.audit(town, math.inf, reward=features)
print("Identified:", dict(zip(names, report.identified_features.tolist(), strict=True)))
assert report.identified_features.tolist() == [True, True, False]

fix = irlid.repair(town, math.inf, reward=features)[0]
print(fix.description)
assert fix.changes[0].items == [{"feature": names.index("rise")}]

# Leaving it out costs nothing: the other two tastes come out right, though the drivers do mind it.
tastes = np.array([-1.0, -0.7, -0.4])
drivers = irlid.Expert(town, math.inf)
policy = irlid.soft_policy(town, features @ tastes, math.inf)
found = irlid.recover(drivers, policy, reward=fix.reward)
print("Tastes for minutes and tolls:", found.coefficients.round(6))
assert found.residual < 1e-8 and abs(found.coefficients - tastes[:2]).max() < 1e-8

# Climbing, with descents counted as 0, does differ between routes.
features[:, 2] = np.maximum(rise, 0)
assert irlid.audit(town, math.inf, reward=features).identifiable
