"""Cross every call of `bench.calls` with every family, and print the worst cells.

    python -m bench.cross                                  # all of it
    python -m bench.cross --calls recover --families bus   # regular expressions
    python -m bench.cross --log cells.jsonl --for 600      # in slices; each goes on from the log

Each cell runs in a forked process, on a domain that nothing has been asked of. Beside its time and
peak memory it has a silence: the longest stretch without a poll, which is how late the time limit
or Ctrl-C could be answered.
"""

import argparse
import json
import math
import multiprocessing
import re
import resource
import signal
import sys
import threading
import time
import traceback
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from functools import lru_cache
from pathlib import Path
from types import SimpleNamespace

import irlid
from bench.calls import CALLS, SLOW, Case
from bench.families import FAMILIES, SPELLINGS
from irlid import budget

MILLION = 10**6
MOST_BYTES, MOST_GROWTH, MOST_SILENCE = 1e9, 15, 1
LEAST_FOR_GROWTH = 0.5  # seconds; shorter times mostly show which cache the model fits


class Stopwatch:
    """Stands in for the clock of `irlid.budget`, which every poll reads."""

    def __init__(self, clock):
        self._clock, self._last = clock, clock()
        self.silence, self.place = 0.0, ""

    def __call__(self):
        now = self._clock()
        if threading.current_thread() is threading.main_thread():
            if now - self._last > self.silence:
                frames = [f for f, _ in traceback.walk_stack(sys._getframe(2))][:3]
                places = (f"{Path(f.f_code.co_filename).name}:{f.f_lineno}" for f in frames)
                self.silence, self.place = now - self._last, " < ".join(places)
            self._last = now
        return now


def measure(case, name, limit, clock):
    """The results of one cell. Its set-up has the same time limit as its call."""
    budget.time = SimpleNamespace(monotonic=clock)
    try:
        with budget.time_limit(limit):
            run = CALLS[name][1](case)
    except irlid.IrlidError as error:
        return {"outcome": "skipped", "answer": f"set-up: {error}"}
    if run is None:
        return {"outcome": "skipped", "answer": ""}
    budget.time.monotonic = watch = Stopwatch(clock)
    start = watch()
    try:
        with budget.time_limit(limit):
            outcome, answer = "answered", run()
    except irlid.TimeLimitError:
        outcome, answer = "stopped", ""
    except irlid.IrlidError as error:
        outcome, answer = "refused" if isinstance(error, irlid.InputError) else "withheld", error
    seconds = watch() - start
    assert threading.active_count() == 1, "a thread is still running"
    peak = 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    found = {"seconds": seconds, "bytes": peak, "silence": watch.silence, "place": watch.place}
    return found | {"outcome": outcome, "answer": str(answer)[:200]}


def in_child(case, name, limit, clock):
    def work():
        signal.setitimer(signal.ITIMER_PROF, 4 * limit + 10)  # kills a call that never polls
        try:
            sender.send(measure(case, name, limit, clock))
        except Exception:
            sender.send({"outcome": "failed", "answer": traceback.format_exc(-2)})

    receiver, sender = multiprocessing.Pipe(duplex=False)
    child = multiprocessing.get_context("fork").Process(target=work)
    child.start()
    child.join()
    lost = {"outcome": "failed", "answer": f"ended with status {child.exitcode}"}
    return receiver.recv() if receiver.poll() else lost


@lru_cache(maxsize=1)
def build(family, size, spelling):
    """The generator runs in a process of its own, so that its memory counts in no cell."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
        model = pool.submit(FAMILIES[family], size).result()
    return Case(model, spelling)


def sweep(options, cells):
    """Yield the cells that are asked for and not yet among `cells`."""
    clock = time.process_time if options.cpu else time.perf_counter
    for size in options.sizes:
        for family in filter(re.compile(options.families).search, FAMILIES):
            for name in filter(re.compile(options.calls).search, CALLS):
                key = name, family, options.spelling, size
                smaller = cells.get((*key[:3], size // 10), {})
                if key in cells or smaller.get("outcome") == "stopped":
                    continue
                limit = options.limit or 2 * CALLS[name][0]
                limit *= max(size / MILLION, 1 / 3) if size < MILLION else 1
                case = build(family, size, options.spelling)
                found = in_child(case, name, limit, clock)
                yield {"key": key, "transitions": len(case.model.state)} | found


def growth(cell, cells):
    """How many times as long ten times the size takes; 0 if that says nothing."""
    *rest, size = cell["key"]
    smaller = cells.get((*rest, size // 10), {})
    if "seconds" not in smaller or cell["seconds"] < LEAST_FOR_GROWTH:
        return 0
    ratio = cell["transitions"] / smaller["transitions"]
    return (cell["seconds"] / smaller["seconds"]) ** (1 / math.log10(ratio))


def show(cells, rows):
    def table(title, chosen, figure, unit, bound):
        ranked = sorted(chosen, key=figure, reverse=True)
        over = sum(figure(cell) > bound for cell in ranked)
        print(f"\n{title}: {over} over {bound:g}{unit}")
        for cell in ranked[: min(over + 3, rows)]:
            name, family, spelling, size = cell["key"]
            note = cell["place"] if title == "Silence" else cell["answer"][:70]
            time = f"{'>' if cell['outcome'] == 'stopped' else ''}{cell['seconds']:.2f} s"
            where = f"{name:32}{family:15}{spelling:13}{size:.0e}"
            print(f"{figure(cell):7.2f}{unit:3} {where} {time:>9}  {note}")

    def share(cell):
        allowed = CALLS.get(cell["key"][0], [SLOW])[0] * cell["key"][3] / MILLION
        return cell["seconds"] / allowed

    timed = [cell for cell in cells.values() if "seconds" in cell]
    large = [cell for cell in timed if cell["key"][3] >= MILLION or cell["outcome"] == "stopped"]
    table("Time over its target", large, share, "×", 1)
    table("Growth", timed, lambda cell: growth(cell, cells), "×", MOST_GROWTH)
    table("Memory", timed, lambda cell: cell["bytes"] / 1e9, " GB", MOST_BYTES / 1e9)
    table("Silence", timed, lambda cell: cell["silence"], " s", MOST_SILENCE)
    for outcome in ("failed", "withheld", "refused", "stopped", "skipped", "answered"):
        chosen = [cell for cell in cells.values() if cell["outcome"] == outcome]
        print(f"\n{len(chosen)} {outcome}", end="")
        for cell in chosen[: rows * (outcome in ("failed", "withheld", "refused"))]:
            print("\n   ", *cell["key"], cell["answer"][-300:], sep="  ", end="")
    print()


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--calls", default="")
    parser.add_argument("--families", default="")
    parser.add_argument("--spelling", choices=SPELLINGS, default="float64")
    parser.add_argument("--sizes", nargs="+", type=lambda x: int(float(x)), default=[10**5, 10**6])
    parser.add_argument("--limit", type=float, help="seconds for a cell; twice its target if none")
    parser.add_argument(
        "--cpu", action="store_true", help="count processor time, on a busy machine"
    )
    parser.add_argument("--log", type=Path, help="a file of the cells so far, which is added to")
    parser.add_argument("--for", type=float, default=math.inf, dest="slice", metavar="SECONDS")
    parser.add_argument("--rows", type=int, default=15)
    options = parser.parse_args()

    # No cell pays for the imports.
    import irlid.plot

    for name in irlid.__all__:
        getattr(irlid, name)
    cells, end = {}, time.monotonic() + options.slice
    with ExitStack() as stack:
        log = options.log and stack.enter_context(options.log.open("a+", buffering=1))
        if log:
            log.seek(0)
            cells = {tuple(cell["key"]): cell for cell in map(json.loads, log)}
        for cell in sweep(options, cells) if options.slice else ():
            cells[cell["key"]] = cell
            if log:
                print(json.dumps(cell), file=log)
            if time.monotonic() > end:
                print("The slice is over, and cells remain.")
                break
    asked = re.compile(options.calls).search, re.compile(options.families).search
    show(
        {key: c for key, c in cells.items() if asked[0](key[0]) and asked[1](key[1])}, options.rows
    )
    return any(cell["outcome"] == "failed" for cell in cells.values())


if __name__ == "__main__":
    sys.exit(main())
