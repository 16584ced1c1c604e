"""Running a model through CmdStan, with one process for each chain, all at once."""

import json
import os
import shutil
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from measure import HERE, Cost, Skip, process
from numpy.typing import ArrayLike

Values = Mapping[str, ArrayLike]

CHAINS = 2


def build(name: str) -> Path:
    """The executable of `name`.stan, which is kept between runs."""
    if not (cmdstan := os.environ.get("CMDSTAN")):
        raise Skip("CMDSTAN should name CmdStan's folder; activating conda-forge's `cmdstan` sets it")
    source, program = HERE / f"{name}.stan", HERE.parent / "build" / "stan" / name
    if not program.exists() or program.stat().st_mtime < source.stat().st_mtime:
        program.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, program.parent)
        process("make", "-C", cmdstan, "STANCFLAGS=--O1", program)
    return program


def sample(program: Path, data: Values, start: Values, warm_up: int, kept: int) -> tuple[pd.DataFrame, Cost]:
    """The draws, one chain after another, and the whole cost."""
    with TemporaryDirectory() as folder:
        for name, values in (("data", data), ("start", start)):
            Path(folder, f"{name}.json").write_text(
                json.dumps({key: np.asarray(value).tolist() for key, value in values.items()})
            )
        inputs = ("data", f"file={folder}/data.json", f"init={folder}/start.json")
        # --O1 can compile a right density with a wrong gradient, which would make Stan look slow.
        process(program, "diagnose", "test=gradient", "error=0.01", *inputs, "output", f"file={folder}/0.csv")

        def chain(number: int) -> Cost:
            arguments = ("sample", f"num_warmup={warm_up}", f"num_samples={kept}", "random", "seed=1")
            return process(
                program, *arguments, f"id={number}", *inputs, "output", f"file={folder}/{number}.csv"
            )

        numbers = range(1, CHAINS + 1)
        with ThreadPoolExecutor(CHAINS) as pool:
            costs = list(pool.map(chain, numbers))
        draws = pd.concat(pd.read_csv(f"{folder}/{number}.csv", comment="#") for number in numbers)
    return draws, Cost(max(c.wall for c in costs), sum(c.cpu for c in costs), sum(c.peak for c in costs))
