"""Some experts' equations as one least-squares problem, and the reward of its solution."""

import numpy as np
from scipy.sparse import hstack

from irlid import tuning
from irlid.arrays import Array, Floats, Matrix
from irlid.budget import check
from irlid.errors import InputError
from irlid.inference.recovery.observation import Equations
from irlid.inference.recovery.substitution import Substitution
from irlid.linalg.csr import Csr
from irlid.linalg.least_squares import LeastSquares
from irlid.problem.question import Question
from irlid.problem.reward_space import RewardSpace

HURRIED_STEPS = 1500
ENTRIES_PER_EQUATION = 32  # a longer row counts as several


def reward_of(rewards: RewardSpace, theta: Floats) -> Floats:
    """With the known values unchanged by rounding."""
    reward, known = rewards.reward(theta), rewards.known
    return reward if known is None else np.where(np.isnan(known), reward, known)


def coefficients_of(rewards: RewardSpace, theta: Floats) -> Floats | None:
    if rewards.features is None:
        return None
    if not np.isfinite(coefficients := rewards.coefficients(theta)).all():
        raise InputError("the coefficients would overflow: scale the features up")
    return coefficients


class System:
    """All experts' equations. The unknowns are their values, and then the features' weights.

    The entries of a table of rewards are no unknowns: each is the mean of what its rows ask for.
    It empties `parts`, whose memory the solver needs.
    """

    def __init__(self, question: Question, parts: list[Equations], hurry: bool) -> None:
        self.pair = np.concatenate([part.pair for part in parts])
        self.logs = np.concatenate([part.logs for part in parts])
        discounts = [setting.discount.value for setting in question.settings]
        self.shaping = _shaping(parts, discounts)
        self._rewards = rewards = question.rewards
        self._ends = np.cumsum([len(part.state) for part in parts])
        blocks = [_shared_states(question, i)[part.state] for i, part in enumerate(parts)]
        steps, group = HURRIED_STEPS if hurry else None, None
        if rewards.features is None:
            group = np.full(question.n_pairs, -1, np.int32)
            group[np.diff(rewards.matrix.indptr) > 0] = rewards.matrix.indices
            group = group[self.pair]
        self._group = group
        equations = max(len(self.pair), self.shaping.nnz / ENTRIES_PER_EQUATION)
        self.is_large = equations > tuning.current().cheap_equations
        self._unmix: Array | None = None
        self._solver: LeastSquares | Substitution
        is_one_finite = len(parts) == 1 and question.settings[0].is_finite
        if group is not None and self.is_large and is_one_finite:
            own = parts.pop().present.indices
            self._solver = Substitution(Csr.from_scipy(self.shaping), own, group, blocks[0], steps)
            return
        matrix: Matrix
        if _differ_only_in_discount(question, parts):
            # Only the difference of the two shapings matters, and it is u(x) - Pz for u = W1 - W2
            # and z = γ1 W1 - γ2 W2. One unknown in each state is then tied to its neighbours,
            # not two, which saves most of the factorisation.
            self._unmix = np.linalg.inv(np.array([[1, -1], [discounts[0], -discounts[1]]]))
            rows = Csr.from_scipy(hstack([-parts[0].present, parts[0].future], format="csr"))
            matrix = rows._replace(start=np.pad(rows.start, (0, rows.height), "edge")).to_scipy()
            del rows
        else:
            matrix = -self.shaping
        parts.clear()
        if rewards.features is not None:
            # Features of any size must have squares that fit floats.
            self._unit = np.zeros(rewards.dimension)
            columns = rewards.matrix[self.pair]
            np.maximum.at(self._unit, columns.indices, abs(columns.data))
            self._unit[self._unit == 0] = 1
            check()
            columns.data /= self._unit[columns.indices]
            matrix = hstack([matrix, columns], format="csr")
            blocks.append(np.arange(rewards.dimension) + question.n_pairs)
        check()
        self._solver = LeastSquares(matrix, group, np.concatenate(blocks), steps)

    def solve(self, temperature: float) -> tuple[Floats, Floats, list[Floats], float]:
        """The reward, its θ, each expert's values, and the largest error in an equation."""
        rewards = self._rewards
        theta, values, unmet = self._solve(temperature * self.logs - rewards.offset[self.pair])
        values_of_each = np.split(values, self._ends[:-1])
        return reward_of(rewards, theta), theta, values_of_each, unmet / temperature

    def free_change(self) -> Floats:
        """A generic change of reward among those that the equations do not notice."""
        values = np.random.default_rng(0).standard_normal(self.shaping.shape[1])
        return np.asarray(self._rewards.matrix @ self._solve(self.shaping @ values)[0])

    def _solve(self, rhs: Floats) -> tuple[Floats, Floats, float]:
        values, theta = np.split(self._solver.solve(rhs), self._ends[-1:])
        if self._unmix is not None:
            values = (self._unmix @ values.reshape(2, -1)).ravel()
        wanted = rhs + self.shaping @ values
        if self._group is not None:
            group, size = self._group + 1, self._rewards.dimension + 1
            counts = np.bincount(group, minlength=size).clip(min=1)
            theta = (np.bincount(group, wanted, size) / counts)[1:]
        else:
            with np.errstate(over="ignore"):
                theta = theta / self._unit
            coefficients_of(self._rewards, theta)
        wanted -= (self._rewards.matrix @ theta)[self.pair]
        return theta, values, np.abs(wanted).max(initial=0)


def _shaping(parts: list[Equations], discounts: list[float]) -> Matrix:
    """present - γ future, with each expert's own columns."""
    shapings, width = [], 0
    for part, discount in zip(parts, discounts, strict=True):
        own = Csr.from_scipy(part.present - discount * part.future)
        shapings.append(own._replace(column=own.column + width))
        width += own.width
        check()
    return Csr.stack(shapings, width).to_scipy()


def _differ_only_in_discount(question: Question, parts: list[Equations]) -> bool:
    """Two stationary experts on the same dynamics, with any reward allowed."""
    settings = question.settings
    if (
        len(parts) != 2
        or not question.rewards.is_unrestricted
        or any(s.is_finite for s in settings)
    ):
        return False
    first, second = parts
    return (
        abs(settings[0].discount.value - settings[1].discount.value) > 1e-9
        and np.array_equal(first.pair, second.pair)
        and not (first.future - second.future).count_nonzero()
    )


def _shared_states(question: Question, expert: int) -> Array:
    """A number below `n_pairs` for each of an expert's states, the same for every expert."""
    setting = question.settings[expert]
    first = setting.dynamics.pair_start[:-1].clip(max=setting.dynamics.n_pairs - 1)
    owner = question.pair_state
    pair: Array = first if setting.positions is None else setting.positions[first]
    return np.searchsorted(owner, owner[pair])
