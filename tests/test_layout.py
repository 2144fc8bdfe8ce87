"""Imports point back along the stages only."""

import ast
import re
from pathlib import Path

PACKAGE = Path(__file__).parents[1] / "irlid"
# A module or folder may import itself, and those of the lines above its own.
STAGES = [
    ["__version__", "arrays", "caching", "errors", "machine", "tuning"],
    ["labels"],
    ["budget", "text"],
    ["_kernels", "arguments"],
    ["sparse_gate"],
    ["array_gate"],
    ["model"],
    ["certify", "io"],
    ["graph"],
    ["linalg"],
    ["problem"],
    ["nullity"],
    ["audits", "maxent"],
    ["inference", "lqg", "papers", "repairs"],
    ["display"],
    ["plot", "suite"],
    ["page"],
    ["cli"],
    ["__init__", "__main__"],
]
# A domain's constructors and `save` are the front of the readers and the writer, and a notebook
# asks a result itself for its HTML.
FORWARD = {
    "audits/report.py imports display",
    "model/domain.py imports io",
    "model/columns.py imports io",
    "model/fingerprint.py imports io",
    "inference/result.py imports display",
    "certify/spaces.py imports linalg",  # only to run LAPACK where it can be stopped
}
STAGE_OF = {part: stage for stage, parts in enumerate(STAGES) for part in parts}


def imported_parts(path):
    """Imports inside functions count too."""
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        names = []
        if isinstance(node, ast.Import):
            names = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{path} has a relative import"
            names = [f"{node.module}.{alias.name}" for alias in node.names]
        for package, part, *_ in (f"{name}.__init__".split(".") for name in names):
            if package == "irlid":
                yield part


def test_imports_follow_the_stages():
    backwards = []
    for path in PACKAGE.rglob("*.py"):
        own = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        assert own in STAGE_OF, f"{own} has no stage"
        for part in set(imported_parts(path)) - {own}:
            if STAGE_OF.get(part, len(STAGES)) >= STAGE_OF[own]:
                backwards.append(f"{path.relative_to(PACKAGE).as_posix()} imports {part}")
    assert set(backwards) <= FORWARD


def test_the_checker_shares_no_solver_with_the_audit():
    source = "".join(path.read_text(encoding="utf-8") for path in PACKAGE.glob("certify/*.py"))
    assert set(re.findall(r"irlid\.linalg\S*", source)) == {"irlid.linalg.stoppable"}
