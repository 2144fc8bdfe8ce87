"""Every public call that takes a model, as `bench.cross` makes it.

An entry takes a `Case`, does what must come first, and returns the call to time. That returns a
few words on its answer, and asserts what can be checked in linear time. An entry that has nothing
to ask of a model returns None.
"""

import io
import math
import tempfile
from functools import cached_property, partial
from pathlib import Path

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

import irlid
from irlid import Expert, budget

DISCOUNT, SHORT = 0.95, 20
WEIGHTS = np.array([1.0, -0.3, 0.5, -0.8])
QUICK, SLOW = 3, 10  # the seconds allowed at a million transitions
CALLS = {}


class Case:
    """A model in one spelling, with the arguments that the calls share."""

    def __init__(self, model, spelling):
        self.model, self.spelling, self.domain = model, spelling, model.domain(spelling)

    @cached_property
    def everywhere(self):
        return self.domain.replace(initial=~self.domain.dynamics.terminal)

    def setting(self, horizon):
        """The domain and the horizon. A short episode starts anywhere, or it would see little."""
        if horizon == "20":
            return self.everywhere, SHORT
        return self.domain, {"2n": 2 * self.domain.n_states, "inf": math.inf}.get(horizon, horizon)

    @cached_property
    def reward(self):
        return self.model.features(self.spelling) @ WEIGHTS

    def expert(self, horizon="inf", discount=DISCOUNT):
        return Expert(*self.setting(horizon), discount)

    def policy(self, horizon="inf", discount=DISCOUNT, reward=None):
        reward = self.reward if reward is None else reward
        return irlid.soft_policy(self.domain, reward, self.setting(horizon)[1], discount, log=True)

    def options(self, kind):
        """The arguments that give a class of rewards."""
        if kind == "features":
            return {"reward": self.model.features(self.spelling)}
        return {"known": self.model.anchor()} if kind == "anchor" else {"reward": kind}

    def audit(self, horizon, kind="state-action"):
        return irlid.audit(*self.setting(horizon), DISCOUNT, **self.options(kind))

    def demonstrations(self, horizon):
        expert = Expert(self.everywhere, self.setting(horizon)[1], DISCOUNT)
        return expert, irlid.simulate(expert, self.reward, 2000, length=SHORT, seed=0)


def call(name, seconds, *variants):
    """Enter a function under `name`, or once for each tuple of further arguments."""

    def enter(function):
        for variant in variants or [()]:
            label = " ".join([name, *map(str, variant)])
            CALLS[label] = seconds, lambda case, variant=variant: function(case, *variant)
        return function

    return enter


def _verdict(report):
    return "yes" if report else f"no, at least {report.ambiguity_at_least}"


@call("control", SLOW)
def _(case):
    """Linear work in SciPy alone. Its growth is what the caches add to any call."""
    matrix = case.domain.transitions()
    values = np.ones((matrix.shape[1], 4))

    def run():
        for _ in range(20):
            budget.check()
            assert (matrix.T.tocsr() @ (matrix @ values)).min() >= 0

    return run


# Models


@call("from_edges", QUICK)
def _(case):
    return lambda: case.model.domain(case.spelling).n_states


@call("save, load", QUICK)
def _(case):
    def run():
        with tempfile.TemporaryDirectory() as folder:
            case.domain.save(path := Path(folder, "model.npz"))
            assert irlid.load(path).fingerprint == case.domain.fingerprint

    return run


@call("to_frame, from_table", QUICK)
def _(case):
    import pandas  # noqa: F401

    def run():
        twin = irlid.Domain.from_table(case.domain.to_frame(), initial=case.model.initial)
        assert twin.n_pairs == case.domain.n_pairs

    return run


@call("Domain", QUICK, ("from_transitions",), ("from_mapping",), ("from_graph",))
@call("Domain", QUICK, ("from_successors",), ("load csv",))
def _(case, source):
    domain, model, options = case.domain, case.model, {"initial": case.model.initial}
    owner, place = model.pairs()
    n, width, read = domain.n_states, place.max() + 1, getattr(irlid.Domain, source, irlid.load)
    is_table = source in ("from_transitions", "from_successors")
    is_plain = source in ("from_graph", "from_successors")
    if (is_table and n * width > 10 * len(owner)) or (is_plain and not domain.is_deterministic):
        return None
    if source == "from_transitions":
        edges = domain.transitions().tocoo()
        rows = (place * n + owner)[edges.row]
        stack = sparse.csr_array((edges.data, (rows, edges.col)), (width * n, n))
        given = [stack[action * n : (action + 1) * n] for action in range(width)]
    elif source == "from_successors":
        given = np.full((n, width), -1)
        given[owner, place] = model.target
    elif source == "from_graph":
        given = sparse.csr_array((np.ones(len(owner)), (owner, model.target)), (n, n))
    elif source == "from_mapping":
        given = {state: {} for state in range(n)}
        for x, a, y, chance in zip(*map(memoryview, model[:4]), strict=True):
            given[x].setdefault(a, {})[y] = chance
    else:
        folder, given = _written(domain.to_frame())

    def run():
        twin = read(given, **options)
        if source == "load csv":
            folder.cleanup()
        assert twin.n_pairs == (given.nnz if source == "from_graph" else domain.n_pairs)

    return run


def _written(frame):
    """A temporary folder, and a CSV file of the frame in it."""
    from pyarrow import Table, csv

    path = Path((folder := tempfile.TemporaryDirectory()).name, "table.csv")
    csv.write_csv(Table.from_pandas(frame, preserve_index=False), path)
    return folder, path


# Audits

EACH_CLASS = ["state-action", "state", "features", "anchor"]


@call("audit", QUICK, *[(h, kind) for h in ("20", "2n", "inf", "some") for kind in EACH_CLASS])
def _(case, horizon, kind):
    setting, options = case.setting(horizon), case.options(kind)
    return lambda: _verdict(irlid.audit(*setting, DISCOUNT, **options))


@call("audit_experts", QUICK)
def _(case):
    return lambda: _verdict(irlid.audit_experts([case.expert(), case.expert(discount=0.8)]))


@call("min_horizon", QUICK, ("state-action",), ("state",), ("features",))
def _(case, kind):
    return partial(irlid.min_horizon, case.domain, DISCOUNT, **case.options(kind))


@call("witness", QUICK, ("20",), ("2n",), ("some",), ("inf",), ("inf", "state"))
def _(case, *question):
    report = case.audit(*question)
    return None if report else lambda: f"{np.count_nonzero(report.witness)} pairs"


@call("reason, to_dict", QUICK, ("2n",), ("some",), ("inf", "state"), ("inf", "features"))
def _(case, *question):
    report = case.audit(*question)
    return lambda: report.to_dict()["reason"]


@call("verify", SLOW, ("20",), ("inf",), ("inf", "state"))
def _(case, *question):
    report = case.audit(*question)

    def run():
        assert report.verify()

    return run


@call("identifies", QUICK, ("20",), ("inf",))
def _(case, horizon):
    return partial(case.audit(horizon).identifies, case.reward)


@call("is_weakly_identifiable", QUICK, ("20",), ("2n",))
def _(case, horizon):
    return partial(irlid.is_weakly_identifiable, *case.setting(horizon), DISCOUNT)


@call("transfers", QUICK, ("state",), ("state-action",))
def _(case, kind):
    return partial(irlid.transfers, [case.expert()], case.expert(discount=0.8), reward=kind)


@call("audit_transfer scaled", QUICK)
def _(case):
    scale = np.where(case.model.pairs()[1] == 1, 0.8, 1)
    return lambda: irlid.audit_transfer(case.expert(), case.expert(), scale=scale).reason


@call("audit_many", QUICK)
def _(case):
    report = case.audit("inf")

    def run():
        (found,) = irlid.audit_many([case.domain], math.inf, DISCOUNT)
        assert found.ambiguity == report.ambiguity
        return _verdict(found)

    return run


@call("check", SLOW, ("20",), ("inf",))
def _(case, horizon):
    """Past its limit it is to refuse at once."""
    ambiguity = case.audit(horizon).ambiguity_at_least

    def run():
        try:
            assert irlid.check(case.expert(horizon), 0) == (not ambiguity)
        except irlid.UndecidedError as error:
            if "checker" not in str(error):
                raise
            raise irlid.InputError(error) from None

    return run


# The papers' tests


@call("graph tests", QUICK)
def _(case):
    tests = irlid.is_coverable, irlid.has_full_access
    return lambda: [irlid.period(case.domain.graph()), *(test(case.domain) for test in tests)]


@call("paper", QUICK, ("is_decomposable",), ("mdp_id_test",), ("covering_time",))
@call("paper", SLOW, ("mdp_cover_test",))
def _(case, name):
    return partial(getattr(irlid, name), case.domain)


@call("paper", QUICK, ("action_rank", "20"), ("action_rank", SHORT + 1))
@call("paper", QUICK, ("path_rank", "20"), ("path_rank", "2n"))
def _(case, name, horizon):
    return partial(getattr(irlid, name), *case.setting(horizon), DISCOUNT)


@call("paper path_matrix", QUICK)
def _(case):
    def run():
        matrix = irlid.path_matrix(case.domain, 2)
        assert 1 <= matrix.sum(axis=1).min() <= matrix.sum(axis=1).max() <= 2
        return matrix.shape

    return run


@call("exact_rank", SLOW)
def _(case):
    """Of the graph's incidence matrix, whose rank is the states less the connected parts."""
    graph = case.domain.graph()
    unit = sparse.eye_array(case.domain.n_states, dtype=int, format="csr")
    source, target = graph.nonzero()
    matrix, parts = unit[source] - unit[target], csgraph.connected_components(graph, False)[0]

    def run():
        assert irlid.exact_rank(matrix) == case.domain.n_states - parts

    return run


@call("BitMatrix", QUICK)
def _(case):
    graph = case.domain.graph()

    def run():
        square = irlid.BitMatrix(graph) ** 2
        assert square.full_rows()[0] == ((graph[[0]] @ graph).nnz == graph.shape[0])

    return run


# Policies


@call("soft_policy", QUICK, ("20", 1.0), ("inf", DISCOUNT), ("inf", 0.9999))
def _(case, horizon, discount):
    reward, dynamics, horizon = case.reward, case.domain.dynamics, case.setting(horizon)[1]

    def run():
        policy = irlid.soft_policy(case.domain, reward, horizon, discount)
        totals = np.bincount(dynamics.pair_state, np.atleast_2d(policy)[0], dynamics.n_states)
        assert abs(totals - ~dynamics.terminal).max() < 1e-9

    return run


def _recovered(experts, policies, **options):
    residual = irlid.recover(experts, policies, log=True, **options).residual
    assert residual < 1e-6, f"residual {residual:.1e}"
    return f"residual {residual:.0e}"


@call("recover", SLOW, *[(horizon, kind) for horizon in ("20", "inf") for kind in EACH_CLASS])
def _(case, horizon, kind):
    owner, place = case.model.pairs()
    in_class = {"state": np.cos(owner), "anchor": case.reward * (place > 0)}
    policy = case.policy(horizon, reward=in_class.get(kind))
    return partial(_recovered, case.expert(horizon), policy, **case.options(kind))


@call("recover two discounts", SLOW)
def _(case):
    experts = [case.expert(), case.expert(discount=0.8)]
    return partial(_recovered, experts, [case.policy(), case.policy(discount=0.8)])


@call("discounts", SLOW, ("inf", "features"), ("20", "features"), ("inf", "anchor"))
def _(case, horizon, kind):
    reward = case.reward * (case.model.pairs()[1] > 0) if kind == "anchor" else None
    policy, (domain, horizon) = case.policy(horizon, reward=reward), case.setting(horizon)
    options = case.options(kind)

    def run():
        found = irlid.discounts(domain, policy, horizon, log=True, **options)
        assert found is irlid.ALL or np.isclose(found, DISCOUNT, atol=1e-4).any(), found
        return found

    return run


# Data


@call("simulate", QUICK, ("20",), ("inf",))
def _(case, horizon):
    expert, reward = case.expert(horizon), case.reward

    def run():
        data = irlid.simulate(expert, reward, 2000, length=SHORT, seed=0)
        assert len(data) == 2000 and 1 <= data.lengths.min() <= data.lengths.max() <= SHORT

    return run


@call("Demonstrations", QUICK, ("columns",), ("load_demonstrations",), ("from_paths",))
def _(case, source):
    """A step for each transition of the model, if episodes last."""
    domain, episodes = case.everywhere, len(case.model.state) // SHORT
    data = irlid.simulate(Expert(domain, SHORT), case.reward, episodes, seed=0)
    frame, counts, folder = data.to_frame(), data.counts(), None
    read = partial(irlid.Demonstrations, domain, frame.episode, frame.state, frame.action)
    if source == "load_demonstrations":
        folder, path = _written(frame)
        read = partial(irlid.load_demonstrations, path, domain)
    elif source == "from_paths":
        if domain.graph().nnz < domain.n_pairs or not domain.is_deterministic:
            return None  # a move does not tell its action
        ends = domain.dynamics.target[data.steps.pair[data.lengths.cumsum() - 1]]
        states = np.split(frame.state.to_numpy(), data.lengths.cumsum()[:-1])
        paths = [[*path.tolist(), end] for path, end in zip(states, ends.tolist(), strict=True)]
        read = partial(irlid.Demonstrations.from_paths, domain, paths)

    def run():
        assert (read().counts() == counts).all()
        if folder:
            folder.cleanup()

    return run


@call("information", SLOW, ("20", "features"), ("inf", "features"), ("20", "state-action"))
def _(case, horizon, kind):
    arguments, options = (case.expert(horizon), case.reward), case.options(kind)

    def run():
        episodes = irlid.information(*arguments, length=SHORT, **options).episodes_at_least(0.1)
        assert episodes > 0
        return f"{episodes:.2g}"

    return run


def _near(found, truth):
    """The fit's errors, once it is seen to be within five of them of the truth."""
    errors = found.standard_errors
    assert (abs(found.coefficients - truth) < 5 * errors).all(), (found.coefficients, errors)
    return errors.round(3)


@call("fit", SLOW, ("20",), ("inf",))
def _(case, horizon):
    data, options = case.demonstrations(horizon), case.options("features")
    return lambda: _near(irlid.fit(*data, **options), WEIGHTS)


@call("Routes", SLOW, ("audit",), ("simulate",), ("information",), ("fit",))
def _(case, verb):
    if not case.domain.is_deterministic or len(case.domain.terminal) > 1:
        return None
    rng = np.random.default_rng(0)
    acting = np.flatnonzero(~case.domain.dynamics.terminal)
    trips = case.domain, rng.choice(acting, 10), rng.choice(acting, 10)
    routes = irlid.Routes(*trips)
    # Without a toll on hubs, driving in circles around one would have an infinite value.
    degree = np.diff(case.domain.dynamics.pair_start)[case.domain.dynamics.pair_state]
    lengths = 1 + rng.random((len(degree), 2)) + np.log(degree / 20).clip(min=0)[:, None] / 3
    if verb == "audit":
        return lambda: _verdict(irlid.audit_experts(irlid.Routes(*trips), reward=lengths))
    simulate = partial(irlid.simulate, routes, reward := lengths @ [-2, -1], 1000, seed=0)
    if verb == "simulate":
        return lambda: simulate().n_decisions
    if verb == "information":
        return lambda: irlid.information(routes, reward, reward=lengths).standard_error(0, 1000)
    data = simulate()
    return lambda: _near(irlid.fit(routes, data, reward=lengths), [-2, -1])


# Repairs and plots


@call("repair", SLOW, ("20",), ("some",), ("inf",), ("inf", "state"))
def _(case, horizon, kind="state-action"):
    question = *case.setting(horizon), DISCOUNT

    def run():
        fixes = irlid.repair(*question, reward=kind)
        budget.check()  # a list that the time limit cut short is no answer
        assert all(fix.report for fix in fixes)
        return [(fix.size, *(change.kind for change in fix.changes)) for fix in fixes]

    return run


@call("second_expert", SLOW)
def _(case):
    return lambda: getattr(irlid.second_expert(case.domain, math.inf, DISCOUNT), "discount", None)


def _fitted(case):
    return irlid.fit(*case.demonstrations("inf"), **case.options("features"))


PLOTTED = {
    "witness": lambda case: [case.audit("inf")],
    "freedom": lambda case: [case.audit("inf")],
    "summary": lambda case: [case.audit("20")],
    "ambiguity": lambda case: [case.domain, DISCOUNT],
    "classes": lambda case: [case.domain],
    "reward": lambda case: [case.domain, case.reward],
    # It has the panels of `coefficients`, `reward` and `standard_errors`.
    "summary of a fit": lambda case: [_fitted(case)],
}


@call("plot episodes", SLOW)
def _(case):
    """At short horizons, as it holds a policy for each decision."""
    from irlid import plot

    options = case.options("features") | {"at": case.reward, "horizons": [5, 10, SHORT]}
    draw = partial(plot.episodes, case.everywhere, DISCOUNT, **options)
    return lambda: draw().savefig(io.BytesIO(), format="png")


@call("save_html", SLOW)
def _(case):
    report = case.audit("inf")

    def run():
        with tempfile.TemporaryDirectory() as folder:
            irlid.save_html(report, path := Path(folder, "report.html"))
            assert "<img" in path.read_text("utf-8")

    return run


@call("plot", SLOW, *[(name,) for name in PLOTTED])
def _(case, name):
    from irlid import plot

    draw, arguments = getattr(plot, name.split()[0]), PLOTTED[name](case)
    return lambda: draw(*arguments).savefig(io.BytesIO(), format="png")
