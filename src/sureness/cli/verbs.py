"""The verbs of the command. Nothing heavy is imported until one runs."""

import sys
from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Parameter

import sureness
from sureness.data.options import Reading
from sureness.errors import InputError
from sureness.models import registry

Several = Annotated[list[str] | None, Parameter(json_list=False)]


@dataclass
class _Nothing:
    pass


def _flat(options: type, group: str) -> Any:
    return Annotated[options | None, Parameter(name="*", group=group)]


def _merged(*groups: Any) -> dict[str, Any]:
    return {name: value for group in groups if group for name, value in asdict(group).items()}


def build(named: str | None) -> list[Callable[..., int | None]]:
    kind = registry.find(named) if named else None
    Read: Any = _flat(Reading, "Reading the data")
    Options: Any = _flat(kind.Options if kind else _Nothing, f"Options of {named}")
    Design: Any = _flat(kind.Design if kind else _Nothing, "The experiment")

    def demo(*, out: Path = Path("sureness-demo"), seed: int = 1) -> None:
        """Simulate a small study and analyse it.

        Parameters
        ----------
        out
            Folder for the simulated trials and the results.
        """
        print(sureness.demo(out=out, seed=seed))

    def models(model: str | None = None, /) -> None:
        """List the models; for one, its roles, parameters and options."""
        print(sureness.models(model))  # type: ignore[operator]

    def fit(
        model: str,
        /,
        *files: Path,
        method: Literal["mle"] = "mle",
        fix: Several = None,
        free: Several = None,
        intervals: bool = True,
        out: Path | None = None,
        seed: int | None = None,
        reading: Read = None,
        options: Options = None,
    ) -> None:
        """Fit a model to each participant. `sureness fit MODEL --help` adds the model's own options.

        Parameters
        ----------
        model
            A name from `sureness models`.
        files
            Tables with one row a trial, or folders of them.
        method
            Maximum likelihood.
        fix
            Hold a parameter, as NAME=VALUE. Repeatable.
        free
            Estimate a parameter that is held by default. Repeatable.
        intervals
            Compute 95% intervals.
        out
            Folder for the results. Without it, only a summary is printed.
        seed
            Seed of any random draws.
        """
        registry.find(model)
        if not files:
            raise InputError(f"Name the data: sureness fit {model} FILE.")
        result = sureness.fit(
            model,
            list(files),
            method=method,
            fix=fix,
            free=free,
            intervals=intervals,
            out=out,
            seed=seed,
            say=print,
            **_merged(reading, options),
        )
        if out is None:
            print(f"To keep all {len(result.estimates):,} rows of estimates, add --out DIR.")

    def simulate(
        model: str,
        /,
        *,
        participants: int = 20,
        trials: int = 400,
        set: Several = None,
        spread: Several = None,
        out: Path | None = None,
        seed: int | None = None,
        design: Design = None,
        options: Options = None,
    ) -> None:
        """Simulate an experiment. `sureness simulate MODEL --help` adds the model's own options.

        Parameters
        ----------
        model
            A name from `sureness models`.
        trials
            For each participant.
        set
            A parameter's value, as NAME=VALUE. Repeatable.
        spread
            A parameter's SD across participants on its link scale, as NAME=SD. Repeatable.
        out
            The CSV file to write. Without it, the table is printed.
        seed
            The same seed gives the same trials.
        """
        frame = sureness.simulate(
            model,
            participants=participants,
            trials=trials,
            set=set,
            spread=spread,
            out=out,
            seed=seed,
            say=partial(print, file=sys.stdout if out else sys.stderr),
            **_merged(design, options),
        )
        if out is None:
            print(frame.to_csv(index=False, lineterminator="\n"), end="")

    return [demo, models, fit, simulate]
