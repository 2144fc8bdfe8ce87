"""The options of `irlid audit`."""

from argparse import ArgumentParser

from irlid.cli.expectations import expectation
from irlid.cli.options import (
    add_question,
    coefficient,
    discount,
    horizon,
    labels,
    list_of,
    seconds,
    whole_number,
)
from irlid.cli.reading import add_reading
from irlid.cli.routes import add_routes
from irlid.cli.scale import factor

# These cannot differ between the models of a suite file.
FOR_THE_RUN = ("json", "output", "report", "jobs", "scheduler", "scheduler_wait")
ABOUT = """\
Could the reward be worked out from an expert's policy, given unlimited data? If so, from
which horizon on; if not, why, and how much of it stays free.

examples:
  irlid audit gym:FrozenLake-v1 --discount 0.9 --report lake.html
  irlid audit maze.csv --initial entrance --horizon 20 --plot maze.png
  irlid audit bus.csv --initial 0 --horizon inf --discount 0.9999 --features miles,replaced
  irlid audit models/ --default-initial all --horizon own --output results.csv
  irlid audit suite.toml"""
STATUSES = """\
exit status:
  0 identifiable, or as expected   1 not   2 bad input   3 undecided   4 internal error"""


def add_arguments(parser: ArgumentParser) -> None:
    parser.usage = "irlid audit SOURCE [SOURCE ...] [options]"
    parser.description, parser.epilog = ABOUT, STATUSES
    parser.set_defaults(name=None)  # only a suite file names its models
    sources = "a model file, gym:ID, a folder of models, or a suite file (.toml)"
    parser.add_argument("sources", nargs="+", metavar="SOURCE", help=sources)
    add_question(
        parser,
        "N, own, inf, least or some. By default you get least, own and inf, and the first sets the "
        "exit status",
    )
    _add_further_questions(parser)
    _add_experts(parser)
    add_routes(parser)
    _add_output(parser)
    _add_suites(parser)
    add_reading(parser)


def _add_further_questions(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("further questions, which then set the status").add_argument
    add("--weak", action="store_true", help="is each path's total reward fixed, up to a constant?")
    add(
        "--contrast",
        nargs=4,
        **labels(("X", "A", "Y", "B")),
        help="is r(X, A) - r(Y, B) identified? repeatable",
    )
    add("--coefficient", **list_of(str, "COLUMN"), help="is this feature's coefficient identified?")
    add("--transfers-to", metavar="SOURCE", help="do all rewards that fit give one policy there?")
    add(
        "--scale",
        **list_of(factor, "WHAT"),
        help="the target's payoffs are scaled: FEATURE=0.8, ACTION=0.8, or a COLUMN of factors",
    )
    add("--target-horizon", type=horizon, metavar="H", help="default: the first expert's")
    add("--target-discount", type=discount, metavar="G", help="default: the first expert's")
    add("--target-initial", **labels("X"), help="default: as --initial")
    add("--target-terminal", **labels("X"), help="default: as --terminal")


def _add_experts(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("several experts with one reward").add_argument
    add(
        "--joint",
        action="store_true",
        help="take sources, horizons and discounts as lists with one value for each expert, or "
        "one for all",
    )
    add("--initial-of", nargs=2, **labels(("K", "X")), help="expert K, from 1, starts at X")
    add("--terminal-of", nargs=2, **labels(("K", "X")), help="expert K's episodes end at X")


def _add_output(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("output").add_argument
    add("--count", action="store_true", help="count the ambiguity of a large model, even if slow")
    add("--episodes", action="store_true", help="count the episodes that a yes needs, even if slow")
    add(
        "--assume",
        **list_of(coefficient, "COLUMN=WEIGHT"),
        help="count them at this weighted sum of columns; default: the column reward, or else 0",
    )
    add("--json", action="store_true", help="print a JSON line for each source and question")
    add("--output", metavar="FILE", help="save the answers (.jsonl, .json, .csv)")
    add("--report", metavar="FILE.html", help="save a page with the reasons, repairs and pictures")
    add(
        "--witness",
        metavar="FILE",
        help="on a no, save a change of reward that leaves the policy the same (.csv, .npy)",
    )
    add("--basis", metavar="FILE", help="save a basis of all such changes (.csv, .npy)")
    add("--plot", metavar="FILE", help="draw the first answer (.png, .svg, .pdf)")


def _add_suites(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("suites")
    group.add_argument(
        "--expect",
        **list_of(expectation, "ANSWER"),
        help="yes, no or an ambiguity; the exit status is 0 if the answers are these",
    )
    add = group.add_mutually_exclusive_group().add_argument
    add("--jobs", type=whole_number, default=1, metavar="N", help="use N local processes")
    add("--scheduler", metavar="ADDRESS", help="use the Dask cluster of this scheduler")
    group.add_argument(
        "--scheduler-wait",
        type=seconds,
        default=10.0,
        metavar="SECONDS",
        help="give up after so long without the scheduler or a worker; default: 10",
    )
