"""Cao, Cohen and Szpruch (2021), Appendix C: a reward that fits need not transfer.

Given unlimited data and a reward that may depend on time, guided cost learning returns Q - V,
which is the logarithm of the expert's policy. The expert here has an infinite horizon, so that
neither depends on time.
"""

import math

import numpy as np

import irlid

CELLS, DISCOUNT = 7, 0.9


def corridor(left, right):
    """Two buttons, and the step that each causes."""

    def press(cell):
        steps = {"left": left, "right": right}
        return {button: min(max(cell + step, 0), CELLS - 1) for button, step in steps.items()}

    return irlid.Domain.explore(press, initial=CELLS // 2)


def policy(domain, reward):
    return irlid.soft_policy(domain, reward, math.inf, DISCOUNT)


usual, swapped = corridor(-1, 1), corridor(1, -1)
reward = np.array([cell == CELLS - 1 for cell, _ in usual.pairs], float)
learnt = np.log(policy(usual, reward))

# Where it was learnt, it cannot be told from the true reward.
assert abs(policy(usual, learnt) - policy(usual, reward)).max() < 1e-10

# It says "press right", and not "reach the last cell", so swapping the buttons defeats it.
press_left = swapped.pair_index(CELLS // 2, "left")
true_chance, learnt_chance = (policy(swapped, r)[press_left] for r in (reward, learnt))
print(f"Chance of the helpful button: {true_chance:.2f} truly, {learnt_chance:.2f} as learnt")
assert true_chance > 0.7 and learnt_chance < 0.3

# irlid tells so beforehand, and that a reward of the state alone would transfer.
expert, target = (irlid.Expert(domain, math.inf, DISCOUNT) for domain in (usual, swapped))
assert not irlid.transfers([expert], target)
assert irlid.transfers([expert], target, reward="state")
found = irlid.recover(expert, policy(usual, reward), reward="state")
assert abs(policy(swapped, found.reward) - policy(swapped, reward)).max() < 1e-8
