from irlid.arrays import Floats, States

def potentials(
    first: States, second: States, difference: Floats, n: int
) -> tuple[Floats, Floats, States]: ...
