"""meta-d′ for everyone in a file, as a metadpy user would get it: `metadpy_script.py TRIALS.csv OUT.csv K`.

The file has the columns Subj_idx, Stimulus (0, 1), Response (0, 1) and Confidence (1 to K).
metadpy is under the GPL, so this runs in an environment of its own (peers.txt).
"""

import sys
import time

import pandas as pd
from metadpy.mle import metad
from metadpy.utils import trials2counts


def main(source: str, out: str, ratings: int) -> None:
    rows = []
    for participant, trials in pd.read_csv(source).groupby("Subj_idx"):
        start = time.perf_counter()
        # Given trials, metadpy 0.1.2 pads the table twice. Given counts, it pads once, as we do.
        s1, s2 = trials2counts(trials, stimuli="Stimulus", responses="Response", nRatings=ratings)
        try:
            result = metad(nR_S1=s1, nR_S2=s2, nRatings=ratings).iloc[0]
        except ZeroDivisionError:  # It fails on some real people, whose time still counts.
            continue
        rows.append({"participant": participant, **result, "seconds": time.perf_counter() - start})
    pd.DataFrame(rows).to_csv(out, index=False)


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], int(sys.argv[3]))
