"""Linear-quadratic-Gaussian control in one dimension (Cao, Cohen and Szpruch 2021, Appendix B).

An `Agent` with a quadratic `Reward` has a Gaussian `Policy` and a quadratic `Value`. `solve` goes
that way; `fitting_reward`, `ambiguity` and `recover` go back.
"""

from irlid.lqg.control import Agent, Policy, Reward, Solution, Value, fitting_reward, solve
from irlid.lqg.inverse import Recovery, ambiguity, is_identifiable, recover

__all__ = [
    "Agent",
    "Policy",
    "Recovery",
    "Reward",
    "Solution",
    "Value",
    "ambiguity",
    "fitting_reward",
    "is_identifiable",
    "recover",
    "solve",
]
