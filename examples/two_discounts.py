"""Cao, Cohen and Szpruch (2021), Appendix D: one discount hides the reward, and two reveal it.

The model has the paper's size and discounts, with random numbers of its own.
"""

import math

import numpy as np

import irlid

STATES, ACTIONS = 10, 5
rng = np.random.default_rng(0)
transitions = rng.dirichlet(np.ones(STATES), (STATES, ACTIONS))
domain = irlid.Domain.from_transitions(transitions, initial=irlid.ALL)
reward = rng.uniform(-3, -1, domain.n_pairs)

experts = [irlid.Expert(domain, math.inf, discount) for discount in (0.95, 0.25)]
policies = [irlid.soft_policy(domain, reward, math.inf, expert.discount) for expert in experts]

# The patient expert's policy is fitted perfectly, by a wrong reward.
one = irlid.recover(experts[0], policies[0])
print(f"One expert: residual {one.residual:.0e}, error {np.ptp(one.reward - reward):.0e}")
assert one.report.ambiguity == STATES - 1
assert one.residual < 1e-9 and np.ptp(one.reward - reward) > 0.1

# With the impatient one, only a constant is left.
both = irlid.recover(experts, policies)
print(f"Two experts: residual {both.residual:.0e}, error {np.ptp(both.reward - reward):.0e}")
assert both.report.identifiable
assert np.ptp(both.reward - reward) < 1e-8
