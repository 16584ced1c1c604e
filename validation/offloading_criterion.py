"""Is the staged fit or the joint one right about the criterion in the offloading paper's Experiment 2a?

The staged fit uses choices and recall, and finds a higher criterion for easy pairs. The joint one adds the ratings.
Each is given studies whose truth is known, with ratings that follow the model or that are lower for easy pairs.
"""

import sys
from pathlib import Path

import pandas as pd

import sureness
from sureness.progress import unheard

REAL = Path(__file__).resolve().parents[2] / "shared/data/offloading/hu2019_exp2a.csv"
PEOPLE = 27
STAGED, JOINT = "offloading", "offloading_joint"
TRUTHS = {
    "equal criteria": ({"difficult": (0.5, 0.1), "easy": (0.5, 0.1)}, [STAGED] * 5),
    "criteria 0.29 apart": ({"difficult": (0.44, 0.1), "easy": (0.73, 0.1)}, [STAGED, JOINT]),
    "the same, easy pairs rated 0.2 lower": (
        {"difficult": (0.44, 0.1), "easy": (0.73, -0.1)},
        [STAGED, JOINT],
    ),
}
"""For each difficulty, the criterion and the ratings' bias; and the fits to make, each on a new study."""


def study(truth: dict[str, tuple[float, float]], seed: int) -> pd.DataFrame:
    """One seed gives the same people and pairs, so each difficulty is taken from a simulation with its own values."""
    parts = []
    for difficulty, (criterion, bias) in truth.items():
        trials = sureness.simulate(
            JOINT,
            participants=PEOPLE,
            set={"criterion": criterion, "bias": bias},
            spread={"criterion": 0.8, "bias": 0.3},
            seed=seed,
        )
        parts.append(trials[trials["difficulty"] == difficulty])
    return pd.concat(parts).sort_index().pipe(lambda x: x.drop(columns=x.filter(like="true_").columns))


def report(name: str, model: str, trials: object) -> None:
    fit = sureness.fit(model, trials, formula="criterion ~ difficulty", seed=1, say=unheard)
    row = fit.contrasts.set_index("parameter").loc["criterion"]
    r_hat = fit.group.query("parameter == 'criterion'")["r_hat"].max()
    found = "{mean:.2f} [{lower:.2f}, {upper:.2f}]".format_map(row)
    print(f"{name}; {model}: easy less difficult {found}, R-hat {r_hat:.2f}", flush=True)


def main() -> int:
    for name, (truth, models) in TRUTHS.items():
        for seed, model in enumerate(models):
            report(name, model, study(truth, seed))
    if REAL.exists():
        report("Experiment 2a", STAGED, REAL)
        report("Experiment 2a", JOINT, REAL)
    return 0


if __name__ == "__main__":
    sys.exit(main())
