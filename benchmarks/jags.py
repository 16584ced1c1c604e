"""Running a model through the `jags` program, with one process for each chain, all at once."""

import shutil
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from measure import Cost, Skip, process
from numpy.typing import ArrayLike

Values = Mapping[str, ArrayLike]


@dataclass(frozen=True)
class Chains:
    """Each monitored scalar's draws as (chain, draw), the whole cost, and the seconds after burn-in."""

    draws: dict[str, np.ndarray]
    whole: Cost
    sampling: float

    @property
    def without_burn_in(self) -> Cost:
        return self.whole * (self.sampling / self.whole.wall)


def program() -> str:
    if not (path := shutil.which("jags")):
        raise Skip("`jags` is not on PATH; Debian's package has the same name")
    return path


def sample(
    model: Path, data: Values, starts: Sequence[Values], monitor: Sequence[str], burn_in: int, kept: int
) -> Chains:
    """Run one chain from each of `starts`. JAGS tunes its samplers in the first half of the burn-in."""
    jags = program()
    with TemporaryDirectory() as name:
        chains = [Path(name, str(number)) for number in range(len(starts))]
        for seed, (folder, start) in enumerate(zip(chains, starts, strict=True), 1):
            folder.mkdir()
            generator = f'".RNG.name" <- "base::Mersenne-Twister"\n".RNG.seed" <- {seed}\n'
            (folder / "data.R").write_text(_dump(data))
            (folder / "start.R").write_text(_dump(start) + generator)
            script = [
                f'cd "{folder}"',
                f'model in "{model.resolve()}"',
                'data in "data.R"',
                "compile, nchains(1)",
                'parameters in "start.R"',
                "initialize",
                f"update {burn_in}",
                # JAGS has no clock, so this file's time stamp marks the end of the burn-in.
                'parameters to "burnt.R"',
                *(f"monitor {node}" for node in monitor),
                f"update {kept}",
                "coda *",
                "exit\n",
            ]
            (folder / "script").write_text("\n".join(script))
        with ThreadPoolExecutor(len(chains)) as pool:
            costs = list(pool.map(lambda folder: process(jags, folder / "script"), chains))
        codas = [_coda(folder) for folder in chains]
        sampling = max(
            (f / "CODAchain1.txt").stat().st_mtime - (f / "burnt.R").stat().st_mtime for f in chains
        )
    whole = Cost(max(c.wall for c in costs), sum(c.cpu for c in costs), sum(c.peak for c in costs))
    return Chains({node: np.stack([coda[node] for coda in codas]) for node in codas[0]}, whole, sampling)


def _dump(values: Values) -> str:
    """R's dump format, whose arrays are in column-major order."""
    lines = []
    for name, value in values.items():
        array = np.asarray(value, dtype=float)
        text = f"c({', '.join(map(repr, array.ravel('F').tolist()))})".replace("nan", "NA")
        if array.ndim > 1:
            text = f"structure({text}, .Dim = c{array.shape})"
        lines.append(f'"{name}" <- {text}\n')
    return "".join(lines)


def _coda(folder: Path) -> dict[str, np.ndarray]:
    values = np.loadtxt(folder / "CODAchain1.txt", usecols=1)
    index = map(str.split, (folder / "CODAindex.txt").read_text().splitlines())
    return {node: values[int(first) - 1 : int(last)] for node, first, last in index}
