from irlid.arrays import Array, Positions, States
from irlid.model.dynamics import Dynamics

def shaping_terms(
    dynamics: Dynamics, distance: States, state_key: Positions, shared: States, offset: int
) -> tuple[Positions, States, Positions, int]: ...
def evaluate(
    terms: States, probabilities: Array | None, discount: float, prime: int
) -> tuple[States, Array, int]: ...
def relations(
    row_pair: Positions, pair_state: States, known: Array | None
) -> tuple[Positions, States, Positions, Positions, States]: ...
