"""Ordinary models from textbooks, each a function of its number of transitions.

`FAMILIES[name](size)` is a `Model` with roughly `size` transitions, and `model.domain(spelling)`
writes its probabilities as people save them: "float64", "float32" or "six decimals".
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import sparse, spatial, special, stats
from scipy.sparse import csgraph

import irlid

SPELLINGS = {
    "float64": lambda numbers: numbers,
    "float32": lambda numbers: numbers.astype(np.float32),
    "six decimals": lambda numbers: numbers.round(6),
}
FAMILIES = {}


def family(function):
    FAMILIES[function.__name__] = function
    return function


class Model(NamedTuple):
    """A table of transitions, sorted by pair. The states are 0, 1, 2, ... with none left out."""

    state: np.ndarray
    action: np.ndarray
    target: np.ndarray
    probability: np.ndarray
    initial: object

    @property
    def is_deterministic(self):
        return bool((self.probability == 1).all())

    def domain(self, spelling="float64"):
        chances = None if self.is_deterministic else SPELLINGS[spelling](self.probability)
        return irlid.Domain.from_edges(*self[:3], chances, initial=self.initial)

    def pairs(self):
        """Each pair's state, and its place among that state's pairs."""
        is_new = (np.diff(self.state, prepend=-1) != 0) | (np.diff(self.action, prepend=-1) != 0)
        owner = self.state[is_new]
        return owner, np.arange(len(owner)) - np.searchsorted(owner, owner)

    def features(self, spelling="float64"):
        """Four columns that vary smoothly with the state's number, and with the action."""
        owner, place = self.pairs()
        level = (owner + 1) / (owner[-1] + 1)
        columns = level * (place == 0), np.log(level), np.sqrt(level) * place, place > 0
        return SPELLINGS[spelling](np.column_stack(columns))

    def anchor(self):
        """A value for `known`: each state's first action is worth 0."""
        return np.where(self.pairs()[1] == 0, 0.0, np.nan)


def _model(*moves, initial=0):
    """Each move is arrays (state, action, target, probability) that broadcast. Repeats add up."""
    flat = [[column.ravel() for column in np.broadcast_arrays(*move)] for move in moves]
    state, action, target, chance = map(np.concatenate, zip(*flat, strict=True))
    width, n = int(action.max()) + 1, int(max(state.max(), target.max())) + 1
    pairs, pair = np.unique(state.astype(np.int64) * width + action, return_inverse=True)
    table = sparse.csr_array((chance.astype(float), (pair, target)), (len(pairs), n))
    table.eliminate_zeros()
    table = table.tocoo()
    return Model(*np.divmod(pairs[table.row], width), table.col, np.minimum(table.data, 1), initial)


def _axes(*lengths):
    return np.ix_(*map(np.arange, lengths))


def _side(size, per_state, dimensions=1):
    """The side of a cube of states that has about `size` transitions."""
    return max(round((size / per_state) ** (1 / dimensions)), 3)


def tauchen(n, persistence):
    """Tauchen's chain for an AR(1) shock, on three standard deviations either way."""
    points = np.linspace(-3, 3, n) / math.sqrt(1 - persistence**2)
    borders = np.r_[-np.inf, points[:-1] + np.diff(points) / 2, np.inf]
    return np.diff(stats.norm.cdf(borders, loc=persistence * points[:, None]))


def rouwenhorst(n, persistence):
    """Rouwenhorst's chain: the number of n - 1 independent, sticky switches that are on."""
    stay = (1 + persistence) / 2
    stay_on = [stats.binom.pmf(np.arange(on + 1), on, stay) for on in range(n)]
    return np.array([np.convolve(stay_on[on], stay_on[n - 1 - on][::-1]) for on in range(n)])


# Queues, machines and stocks: long and thin.


@family
def queue(size, arrival=0.6, services=(0.4, 0.9, 1.4)):
    """A uniformised M/M/1 queue with a choice of server."""
    n, rate = _side(size, 8), np.array(services)
    x, a = _axes(n, len(rate))
    clock = arrival + rate.max()
    return _model(
        (x, a, np.minimum(x + 1, n - 1), arrival / clock),
        (x, a, np.maximum(x - 1, 0), rate[a] / clock),
        (x, a, x, (rate.max() - rate[a]) / clock),
    )


@family
def queue_float(size):
    return queue(size, 1 / math.sqrt(2), (1 / math.e, math.sin(1), math.log(4)))


@family
def tandem(size):
    """Two queues in a row, and one server who chooses between them."""
    n = _side(size, 6, 2)
    i, j, a = _axes(n, n, 2)
    x, can_pass = i * n + j, (i > 0) & (j < n - 1)
    served = np.where(a == 0, x - (n - 1) * can_pass, x - (j > 0))
    arrival, service = 1 / math.sqrt(17), np.array([1 / math.sqrt(3), 1 / math.sqrt(2)])[a]
    return _model(
        (x, a, x + n * (i < n - 1), arrival),
        (x, a, served, service),
        (x, a, x, 1 - arrival - service),
    )


@family
def bus(size, wear=(1 / math.e, 1 - 1 / math.e - 1 / 71**1.1, 1 / 71**1.1)):
    """Rust's engine replacement: keep the engine, or start again from no mileage."""
    n = _side(size, 6)
    x, miles = _axes(n, 3)
    chance = np.array(wear)[miles]
    return _model((x, 0, np.minimum(x + miles, n - 1), chance), (x, 1, miles, chance))


@family
def bus_decimal(size):
    return bus(size, (0.3919, 0.5953, 0.0128))


@family
def inventory(size):
    """Order up to three crates of four; Poisson demand takes up to seven, and the rest is lost."""
    n = max(_side(size, 32), 8)
    x, a, demand = _axes(n, 4, 8)
    chance = np.diff(np.r_[0, stats.poisson.cdf(np.arange(7), 3.3), 1])
    return _model((x, a, np.maximum(np.minimum(x + 4 * a, n - 1) - demand, 0), chance[demand]))


@family
def riverswim(size):
    """Drift down a river, or swim against it."""
    x = np.arange(_side(size, 4))
    down, up = np.maximum(x - 1, 0), np.minimum(x + 1, x[-1])
    return _model((x, 0, down, 1), (x, 1, up, 0.3), (x, 1, x, 0.6), (x, 1, down, 0.1))


@family
def chain(size):
    """Go on or go back to the start; one time in five the other happens."""
    n = _side(size, 4)
    x, a = _axes(n, 2)
    on = np.array([0.8, 0.2])
    return _model((x, a, np.minimum(x + 1, n - 1), on[a]), (x, a, 0, on[1 - a]))


@family
def forest(size):
    """Let a forest age at the risk of fire, or fell it."""
    age = np.arange(_side(size, 3))
    return _model((age, 0, np.minimum(age + 1, age[-1]), 0.9), (age, 0, 0, 0.1), (age, 1, 0, 1))


@family
def gambler(size):
    """Stake up to four coins on a biased toss, until ruin or the goal."""
    goal = _side(size, 8) + 1
    wealth, stake = np.indices((goal, 5)).reshape(2, -1)
    allowed = (stake > 0) & (stake <= np.minimum(wealth, goal - wealth))
    x, stake = wealth[allowed], stake[allowed]
    return _model((x, stake, x + stake, 0.45), (x, stake, x - stake, 0.55), initial=goal // 2)


# Economic models, in which no action moves the shock.


def _capital(size, shock, steps):
    """Capital moves by one of `steps` that stays on its grid, and the shock by its own chain."""
    k = len(shock)
    n = _side(size, len(steps) * k * k)
    level, a = np.indices((n, len(steps))).reshape(2, -1, 1, 1)
    after = level + np.array(steps)[a]
    on_grid = ((after >= 0) & (after < n)).ravel()
    z, y = _axes(k, k)
    move = level[on_grid] * k + z, a[on_grid], after[on_grid] * k + y, shock
    return _model(move, initial=k // 2)


@family
def growth(size):
    """Stochastic growth with Tauchen's productivity, whose tails are tiny."""
    return _capital(size, tauchen(7, 0.9), range(-2, 3))


@family
def savings(size):
    """A household's assets, with Rouwenhorst's income."""
    return _capital(size, rouwenhorst(5, math.exp(-0.1)), (-3, -1, 0, 1))


@family
def entry_exit(size):
    """A firm is in or out of a market whose demand has a fine Tauchen grid: dense rows."""
    k = _side(size, 4, 2)
    was, a, z, y = _axes(2, 2, k, k)
    return _model((was * k + z, a, a * k + y, tauchen(k, 0.7)[z, y]), initial=irlid.ALL)


@family
def job_search(size):
    """McCall's worker takes an offer or draws another, and may lose the job: dense rows."""
    k = _side(size, 1, 2)
    wage, offer = _axes(k, k)
    offers, loss = stats.betabinom.pmf(offer, k - 1, 2.5, 1.5), 1 / math.sqrt(401)
    idle = 2 * k  # The states are an offer in hand, a job at each wage, and having just lost one.
    return _model(
        (wage, 0, offer, offers),
        (wage, 1, k + wage, 1),
        (k + wage, 0, k + wage, 1 - loss),
        (k + wage, 0, idle, loss),
        (k + wage, 1, idle, 1),
        (idle, 0, offer, offers),
        initial=idle,
    )


@family
def lifecycle(size):
    """Work or stay home at each age; the state is age, experience and a wage shock: acyclic."""
    ages, shock = _side(size, 9, 2), tauchen(3, 0.6)
    age, worked = (column[:, None, None, None] for column in np.tril_indices(ages))
    a, z, y = _axes(2, 3, 3)

    def number(age, worked, z):
        return 3 * (age * (age + 1) // 2 + worked) + z

    after = np.where(age + 1 < ages, number(age + 1, worked + a, y), number(ages, 0, 0))
    return _model((number(age, worked, z), a, after, shock[z, y]), initial=[0, 1, 2])


@family
def option(size):
    """Hold an American option on a binomial tree, or exercise it: acyclic."""
    steps = _side(size, 1.5, 2)
    time = np.tril_indices(steps)[0]
    x, end, rise = np.arange(len(time)), len(time), 1 / (1 + math.exp(-0.07))
    down, up = (np.where(time + 1 < steps, x + time + 1 + k, end) for k in (0, 1))
    return _model((x, 0, up, rise), (x, 0, down, 1 - rise), (x, 1, end, 1))


@family
def epidemic(size):
    """Counts of the susceptible and the infected, under three levels of restriction."""
    n = _side(size, 9, 2)
    x, a = np.ix_(np.arange(n, n * n), np.arange(3))  # With nobody infected, it is over.
    infected, susceptible = np.divmod(x, n)
    catch = np.array([0.6, 0.4, 0.25])[a] * susceptible / n * (infected < n - 1)
    recover = math.log(1.3)
    return _model(
        (x, a, np.where(catch > 0, x + n - 1, x), catch),
        (x, a, x - n, recover),
        (x, a, x, 1 - catch - recover),
        initial=n * (n // 2) + n - 1,
    )


# Grids and puzzles.


def _neighbours(side, dimensions):
    """For each cell, where each move along an axis leads; a move into the wall stays in place."""
    cells = np.arange(side**dimensions).reshape((side,) * dimensions)
    shifts = [np.clip(np.arange(side) + step, 0, side - 1) for step in (1, -1)]
    moved = [cells.take(shift, axis).ravel() for axis in range(dimensions) for shift in shifts]
    return np.column_stack(moved)


def _slippery(table, slip):
    """The intended move, or else any other with equal chances."""
    n, width = table.shape
    x, a, b = _axes(n, width, width)
    return _model((x, a, table[x, b], np.where(a == b, 1 - slip, slip / (width - 1))))


def _deterministic(table):
    """From a table of next states, with -1 for an action that is missing."""
    x, a = np.nonzero(table >= 0)
    return _model((x, a, table[x, a], 1))


@family
def grid3d(size):
    return _deterministic(_neighbours(_side(size, 6, 3), 3))


@family
def grid3d_slip(size):
    return _slippery(_neighbours(_side(size, 36, 3), 3), 0.1)


@family
def grid_goal_slip(size):
    """The far corner ends the episode."""
    return _slippery(_neighbours(_side(size, 16, 2), 2)[:-1], 0.3)


@family
def windy(size):
    """Two actions on a grid, each with its own random drift in each cell."""
    table = _neighbours(_side(size, 8, 2), 2)
    drift = np.random.default_rng(1).dirichlet([3] * 4, (len(table), 2))
    x, a, b = _axes(*drift.shape)
    return _model((x, a, table[x, b], drift))


@family
def mountain_car(size):
    """Position and speed on a grid; a move is shared among the four points around its end."""
    n = _side(size, 12, 2)
    i, j, a, right, faster = _axes(n - 1, n, 3, 2, 2)
    position, speed = -1.2 + 1.7 * i / (n - 1), 0.07 * (2 * j / (n - 1) - 1)
    speed = np.clip(speed + 0.001 * (a - 1) - 0.0025 * np.cos(3 * position), -0.07, 0.07)
    row = np.clip((position + speed + 1.2) / 1.7, 0, 1) * (n - 1)
    column = (speed / 0.07 + 1) / 2 * (n - 1)
    low, slow = np.minimum(row.astype(int), n - 2), np.minimum(column.astype(int), n - 2)
    share = abs(1 - right - (row - low)) * abs(1 - faster - (column - slow))
    after = np.minimum((low + right) * n + slow + faster, (n - 1) * n)
    return _model((i * n + j, a, after, share), initial=n * (2 * n // 5) + n // 2)


@family
def tree(size):
    x = np.arange(2 ** max(round(math.log2(size)) - 1, 2) - 1)
    return _deterministic(2 * x[:, None] + [1, 2])


@family
def hypercube(size):
    """Flip one bit."""
    bits = min(range(2, 40), key=lambda bits: abs(math.log(bits * 2**bits / size)))
    return _deterministic(np.arange(2**bits)[:, None] ^ 2 ** np.arange(bits))


@family
def hanoi(size):
    """The state's ternary digits are the discs' pegs, the smallest disc first."""
    discs = max(round(math.log(size / 3, 3)), 2)
    x = np.arange(3**discs)
    top = np.full((3, len(x)), discs)
    for disc in reversed(range(discs)):
        top[x // 3**disc % 3, x] = disc
    moves = [(source, goal) for source in range(3) for goal in range(3) if source != goal]
    after = [np.where(top[s] < top[g], x + (g - s) * 3 ** top[s], -1) for s, g in moves]
    return _deterministic(np.column_stack(after))


# Random graphs and networks.


@family
def garnet(size):
    """Four actions, each with three random successors."""
    n, rng = _side(size, 12), np.random.default_rng(2)
    x, a, _ = _axes(n, 4, 3)
    return _model((x, a, rng.integers(n, size=(n, 4, 3)), rng.dirichlet([1] * 3, (n, 4))))


def _two_way(first, second, n, destination=-1):
    """Each link leads both ways, but none leaves the destination."""
    links = sparse.coo_array((np.ones(len(first)), (first, second)), (n, n))
    links = sparse.csr_array(links + links.T)
    x = np.repeat(np.arange(n), np.diff(links.indptr))
    a, leaves = np.arange(len(x)) - links.indptr[x], x != destination
    return _model((x[leaves], a[leaves], links.indices[leaves], 1))


@family
def powerlaw(size):
    """Each new node links to two older ones, and prefers the oldest by far: large hubs."""
    n = _side(size, 4)
    new = np.arange(2, 2 * n) // 2
    return _two_way(new, (new * np.random.default_rng(3).power(1 / 3, len(new))).astype(int), n)


@family
def small_world(size):
    """A ring with links to the two next nodes, of which one in twenty leads anywhere."""
    n, rng = _side(size, 4), np.random.default_rng(4)
    x = np.arange(n)
    far = np.where(rng.random(n) < 0.1, rng.integers(n, size=n), (x + 2) % n)
    return _two_way(np.r_[x, x], np.r_[(x + 1) % n, far], n)


@family
def road(size):
    """A planar network with one destination: a spanning tree and a third of the other streets."""
    n, rng = _side(size, 3.3) + 2, np.random.default_rng(5)
    points = rng.random((n, 2))
    start, other = spatial.Delaunay(points).vertex_neighbor_vertices
    one = np.repeat(np.arange(n), np.diff(start))
    lengths = np.linalg.norm(points[one] - points[other], axis=1)
    spine = csgraph.minimum_spanning_tree(sparse.csr_array((lengths, other, start))).tocoo()
    kept = (one < other) & (rng.random(len(one)) < 1 / 3)
    return _two_way(np.r_[spine.row, one[kept]], np.r_[spine.col, other[kept]], n, destination=1)


# Learning, memory and chance on networks.


@family
def bandit(size):
    """Play a safe arm or one of unknown odds, whose wins and losses are the state."""
    n = _side(size, 3, 2)
    wins, losses = _axes(n, n)
    x, chance, end = wins * n + losses, (wins + 1) / (wins + losses + 2), n * n
    won, lost = np.where(wins < n - 1, x + n, end), np.where(losses < n - 1, x + 1, end)
    return _model((x, 0, x, 1), (x, 1, won, chance), (x, 1, lost, 1 - chance))


@family
def history(size):
    """The state is the last few outcomes, and the action tilts the odds of the next."""
    n = 2 ** max(round(math.log2(size / 4)), 2)
    x, a = _axes(n, 2)
    chance = special.expit(a - 0.5 + np.sin(x))
    return _model((x, a, 2 * x % n, 1 - chance), (x, a, (2 * x + 1) % n, chance))


@family
def congested(size):
    """The road network, on which a driver may be held up before each link."""
    x, a, after = road(size / 2)[:3]
    held = np.random.default_rng(6).uniform(0.05, 0.4, len(x))
    return _model((x, a, after, 1 - held), (x, a, x, held))


@family
def browsing(size):
    """Follow a link of the graph with hubs, but now and then go back to the home page."""
    x, a, after = powerlaw(size / 2)[:3]
    return _model((x, a, after, 0.85), (x, a, 0, 0.15))


@family
def machines(size):
    """Three machines wear independently, and a mechanic renews at most one."""
    n = _side(size, 20, 3)
    a, *axes = _axes(4, n, n, n, 2, 2, 2)
    x, after, chance = 0, 0, 1
    for k, (age, step) in enumerate(zip(axes[:3], axes[3:], strict=True)):
        rate, older = 1 / math.sqrt(3 + k), np.minimum(age + step, n - 1)
        x, after = x * n + age, after * n + np.where(a == k + 1, 0, older)
        chance = chance * np.where(step, rate, 1 - rate)
    return _model((x, a, after, chance))
