"""Answers every question that the options ask of one source. This is all that a worker runs."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial

from irlid.audits.audit import audit, audit_experts
from irlid.audits.compare import is_weakly_identifiable
from irlid.audits.report import JSON_VERSION, Report
from irlid.audits.transfer import audit_transfer
from irlid.cli import assumptions
from irlid.cli.expectations import compare
from irlid.cli.jobs import Job
from irlid.cli.lines import Line, Outcome, failed, verdict, worst
from irlid.cli.routes import has_routes, read_network, read_routes
from irlid.cli.saving import save_plot, save_vectors
from irlid.cli.scale import read_scale
from irlid.cli.settings import (
    Clock,
    ExpertSpec,
    assumed_reward,
    expert_groups,
    expert_spec,
    feature_index,
    read_domain,
    read_joint,
    reward_class,
)
from irlid.errors import InputError, NeedsDiscountError, TimeLimitError, UndecidedError
from irlid.io.files import NotAModelError
from irlid.labels import quote
from irlid.model.domain import Domain
from irlid.model.selection import NoStartError
from irlid.problem.routes import Routes

# With more transitions than this, --horizon some leaves out the slow search for the least horizon.
LARGE = 10**6


class SkippedError(InputError):
    """A file that was found in a folder is not a model."""


def answer(job: Job) -> Outcome:
    try:
        return AuditRun(job).run()
    except SkippedError as error:
        line = failed(job.source, error) | {"status": "skipped"}
        return Outcome(job.source, [line], status="skipped")
    except Exception as error:
        return Outcome.of_error(job.source, error)


class AuditRun:
    def __init__(self, job: Job) -> None:
        options = job.options
        self.name, self.sources, self.options = job.source, job.sources, options
        self.clock = Clock(options.time_limit)
        self.reports: list[tuple[Line, Report]] = []
        self.first_no: tuple[Line, ExpertSpec] | None = None
        self.target: Domain | Routes | None = None
        self.routes: Routes | None = None
        with self.clock.step("reading"):
            self.domains = self._read(job)
            if options.transfers_to and self.routes:
                self.target = read_routes(read_network(options.transfers_to, options), options)
            elif options.transfers_to:
                ends = options.target_initial, options.target_terminal
                self.target = read_domain(options.transfers_to, options, *ends)
            self.reward = reward_class(self.domains, options)
            self.likely = assumed_reward(self.domains, options)

    def _read(self, job: Job) -> list[Domain]:
        if job.options.joint:
            return read_joint(job.sources, job.options)
        try:
            if has_routes(job.options):
                self.routes = read_routes(read_network(job.source, job.options), job.options)
                return [self.routes.domain]
            return [read_domain(job.source, job.options)]
        except NotAModelError as error:
            raise SkippedError(*error.args) if job.folder else error from None
        except NoStartError as error:
            hint = ", or --default-initial for only the files that name none" * bool(job.folder)
            raise NoStartError(*error.args, hint) from None

    def run(self) -> Outcome:
        options = self.options
        groups = expert_groups(self.domains, options, bool(self.routes))
        lines, deciding = self._ask(groups)
        # The search can be long, so it waits until every verdict is in.
        for line, report in self.reports:
            if line["horizon"] == "some":
                line |= self._least_horizon(report)
            if report.identifiable:
                line |= self._episodes(line, report)
        statuses = [line["status"] for line in deciding]
        if options.expect and "bad-input" not in statuses:
            statuses = compare(deciding, options.expect)
        statuses += [line["status"] for line in lines if line["status"] == "internal-error"]
        outcome = Outcome(self.name, lines, status=worst(statuses))
        outcome.size = assumptions.size(self.domains, lines)
        outcome.assumptions = assumptions.describe(
            self.sources, groups, self.reward, options, self.routes
        )
        if options.witness or options.basis:
            self._extra(outcome, "saving", partial(save_vectors, self.reports, options))
        if options.plot:
            self._extra(outcome, "plotting", partial(save_plot, self.reports, options))
        if options.report and self.reports:
            self._extra(outcome, "preparing the report", partial(self._illustrate, outcome))
        return outcome

    def _ask(self, groups: list[list[ExpertSpec]]) -> tuple[list[Line], list[Line]]:
        """All the lines, and those among them that set the exit status.

        Of the default horizons only the first does. Further questions replace their audit.
        """
        lines: list[Line] = []
        deciding: list[Line] = []
        for specs in groups:
            is_asked = bool(self.options.horizon) or specs[0].horizon == groups[0][0].horizon
            main = self._line("audit", specs, self._audit, is_asked=is_asked)
            is_bad = main["status"] in ("bad-input", "needs-discount")
            further = [] if is_bad else self._further(specs, main)
            lines += [main, *further]
            deciding += (further or [main]) * is_asked
            if main["status"] == "no" and len(specs) == 1 and not self.routes:
                self.first_no = self.first_no or (main, specs[0])
            if is_bad and is_asked and not self.options.horizon:
                break
        return lines, deciding

    def _illustrate(self, outcome: Outcome) -> list[str]:
        from irlid.cli.report import find_repairs, picture_of_episodes
        from irlid.page import pictures_of

        seconds = self.clock.seconds / 3
        if self.first_no:
            outcome.repairs = find_repairs(*self.first_no, self.reward, seconds)
        outcome.pictures, outcome.left_out = pictures_of(self.reports, seconds)
        line, report = self.reports[0]
        if (
            outcome.pictures
            and line.get("episodes_at_least")
            and line["horizon"] not in (None, "inf")
        ):
            settings = self.reward | {"at": self.likely and self.likely[0]}
            outcome.pictures.insert(1, picture_of_episodes(report, settings, seconds / 4))
        return outcome.left_out

    def _further(self, specs: list[ExpertSpec], main: Line) -> list[Line]:
        lines = [self._line("weak", specs, self._weak)] if self.options.weak else []
        for x, a, y, b in self.options.contrast:
            ask = partial(self._contrast, main, (x, a), (y, b))
            lines.append(self._line("contrast", specs, ask, contrast=[[x, a], [y, b]]))
        for name in self.options.coefficient:
            ask = partial(self._coefficient, main, name)
            lines.append(self._line("coefficient", specs, ask, coefficient=name))
        if self.target is not None:
            ask = partial(self._transfers, self.target)
            lines.append(self._line("transfers", specs, ask, target=self.options.transfers_to))
        return lines

    def _line(
        self,
        question: str,
        specs: list[ExpertSpec],
        ask: Callable[[list[ExpertSpec], Line], bool],
        is_asked: bool = True,
        **more: object,
    ) -> Line:
        """The line that answers one question. `ask` gives the verdict, and may add keys.

        A question that is only shown by default, not `is_asked`, may lack its discount.
        """
        settings = [spec.to_dict() for spec in specs]
        line: Line = {
            "version": JSON_VERSION,
            "source": self.name,
            "question": question,
            "status": None,
            **dict.fromkeys(["identifiable", "ambiguity"]),
            **(settings[0] if len(specs) == 1 else dict.fromkeys(settings[0])),
            "n_states": self.domains[0].n_states if len(specs) == 1 else None,
            "n_pairs": self.domains[0].n_pairs if len(specs) == 1 else None,
            "experts": settings,
            "reading": self.domains[0].reading,
            **more,
        }
        try:
            line["status"] = verdict(ask(specs, line))
        except Exception as error:
            line |= self._failure(error)
            if isinstance(error, NeedsDiscountError) and not is_asked:
                line["status"] = "needs-discount"
        return line

    def _failure(self, error: Exception) -> Line:
        if isinstance(error, TimeLimitError):
            error = TimeLimitError(f"the --time-limit of {self.clock.seconds:g} s ran out")
        failure = failed(self.name, error)
        return {"status": failure["status"], "error": failure["error"]}

    def _audit(self, specs: list[ExpertSpec], line: Line) -> bool:
        with self.clock.step("auditing"):
            if self.routes:
                report = audit_experts(self.routes.at_discount(specs[0].discount), **self.reward)
            elif len(specs) == 1:
                report = audit(*specs[0], **self.reward)  # type: ignore[arg-type]
            else:
                report = audit_experts([spec.expert for spec in specs], **self.reward)
        if self.options.count or any(isinstance(each, int) for each in self.options.expect or ()):
            with self.clock.step("counting"), suppress(UndecidedError):
                _ = report.ambiguity
        with self.clock.step("explaining"):
            line |= report.to_dict()
        if line["margin"] == math.inf:
            line["margin"] = None
        self.reports.append((line, report))
        return report.identifiable

    def _least_horizon(self, report: Report) -> Line:
        if not report.identifiable:
            return {"min_horizon": None}
        expert, horizons = report.experts[0], self.options.horizon
        if horizons and "least" not in horizons and len(expert.domain.dynamics.target) > LARGE:
            cause = "the domain is large, so it takes --horizon least"
            return {"min_horizon": None, "min_horizon_error": cause}
        try:
            with self.clock.step("searching for the least horizon"):
                return {"min_horizon": report.min_horizon}
        except (UndecidedError, MemoryError) as error:
            return {"min_horizon": None, "min_horizon_error": self._failure(error)["error"]}

    def _episodes(self, line: Line, report: Report) -> Line:
        """How many episodes a yes needs. For "some" that is at the least horizon."""
        from irlid.inference.needs import episodes_for_yes

        experts, known_report = report.experts, report
        if line["horizon"] == "some":
            if line["min_horizon"] is None:
                return {"episodes_at_least": None}
            experts, known_report = [replace(experts[0], horizon=line["min_horizon"])], None  # type: ignore[assignment]
        settings = {"report": known_report, "quick": not self.options.episodes, **self.reward}
        settings |= {"likely": self.likely, "how_to_assume": "name a likely one with --assume"}
        try:
            with self.clock.step("counting the episodes needed"):
                need = episodes_for_yes(experts, how_to_ask="--episodes", **settings)
        except (UndecidedError, MemoryError) as error:
            words = f"The episodes needed are unknown: {self._failure(error)['error']}."
            return {"episodes_at_least": None, "episodes_note": words}
        return {
            "episodes_at_least": None if need.episodes == math.inf else need.episodes,
            "episodes_assumed": need.assumed,
            "episodes_note": need.sentence,
        }

    def _weak(self, specs: list[ExpertSpec], _: Line) -> bool:
        expert = specs[0].expert
        with self.clock.step("testing weak identifiability"):
            return is_weakly_identifiable(
                expert.domain, expert.horizon, expert.discount, **self.reward
            )

    def _contrast(
        self,
        main: Line,
        plus: tuple[str, str],
        minus: tuple[str, str],
        _: list[ExpertSpec],
        __: Line,
    ) -> bool:
        report = self._report_of(main)
        for pair in (plus, minus):
            if report.pairs.find(pair) < 0:
                raise InputError(f"there is no state {quote(pair[0])} with action {quote(pair[1])}")
        if report.pairs.find(plus) == report.pairs.find(minus):
            raise InputError("the contrast names one pair twice")
        with self.clock.step("testing the contrast"):
            return report.identifies({plus: 1, minus: -1})

    def _coefficient(self, main: Line, name: str, _: list[ExpertSpec], __: Line) -> bool:
        index = feature_index(name, self.options)
        with self.clock.step("testing the coefficient"):
            return bool(self._report_of(main).identified_features[index])

    def _report_of(self, main: Line) -> Report:
        report = next((report for line, report in self.reports if line is main), None)
        if report is None:
            raise UndecidedError("the audit has no answer")
        return report

    def _transfers(self, place: Domain | Routes, specs: list[ExpertSpec], line: Line) -> bool:
        options = self.options
        spec = expert_spec(
            place.domain if isinstance(place, Routes) else place,
            options.target_horizon or specs[0].horizon,
            specs[0].discount if options.target_discount is None else options.target_discount,
        )
        line |= {f"target_{key}": value for key, value in spec.to_dict().items()}
        with self.clock.step("testing the transfer"):
            domains = [*self.domains, spec.domain]
            found = audit_transfer(
                self.routes.at_discount(specs[0].discount)
                if self.routes
                else [spec.expert for spec in specs],
                place.at_discount(spec.discount) if isinstance(place, Routes) else spec.expert,
                scale=read_scale(domains, options),
                **reward_class(domains, options),
            )
            line["reason"] = found.reason
        return found.transfers

    def _extra(self, outcome: Outcome, stage: str, write: Callable[[], list[str]]) -> None:
        """Write a file. A failure adds a line of its own, so the answers are not lost."""
        try:
            with Clock(self.clock.seconds).step(stage):
                outcome.notes += write()
        except Exception as error:
            outcome.lines.append(failed(self.name, error) | self._failure(error))
            outcome.status = worst([outcome.status, outcome.lines[-1]["status"]])
