"""The section on response times."""

from typing import Any

from sureness import plot
from sureness.reports import fits, typical, words
from sureness.reports.page import Page
from sureness.studies.analysis import Analysis
from sureness.studies.times import LARGEST_RATIO
from sureness.studies.two_choice import by_difficulty


def add(page: Page, analysis: Analysis, group: Any) -> None:
    if (table := analysis.tables.get("times")) is None:
        return
    people = table.groupby("participant").mean(numeric_only=True)
    link = words.mean(people["rt_confidence_correlation"])
    verdict = words.direction(
        link,
        "Slower answers were rated surer",
        "Quicker answers were rated surer",
        "It is not clear that ratings followed the time taken",
    )
    if len(people) > 1:
        page.text(
            "times",
            f"A typical answer took {people['median_rt'].median():.2f} seconds. {verdict}: "
            f"within a person, the rank correlation of time and rating averaged {words.interval(*link)}.",
        )
    fit, caption = analysis.fits.get("two_stage"), "Response times at each rating, over everyone's trials."
    if short := analysis.found("too_few_for_v_ratio"):
        page.text("times", str(short[0]))
    elif fit is None:
        page.text(
            "times",
            "There is no v-ratio, because that needs the time from each answer to its rating. If the file has "
            "it, name its column with --confidence-rt.",
        )
    else:
        for text in typical.findings(fit, "v_ratio", group):
            page.text(
                "times",
                f"{text} A v-ratio of 1 means that evidence kept coming in after the answer as fast as before it, and "
                "0 means that nothing more came in. Unlike the M-ratio, it allows for how cautiously someone "
                "answers. For each "
                "person's interval, run sureness fit two_stage.",
            )
        page.methods.append(
            "The v-ratio (Desender et al., 2022) is from a two-stage diffusion model (Pleskac & Busemeyer, 2010) with "
            "a share of stray trials, and no variability in the start or the non-decision time. It was fitted to "
            f"each participant by maximum likelihood. Ratios beyond ±{LARGEST_RATIO} were left out of the effects."
        )
        page.references += [fits.source("two_stage"), words.REFERENCES["v_ratio"]]
        page.files["two_stage_estimates.csv"] = fit.estimates
        caption += " The model is that of the v-ratio."
    page.figure(
        "times", caption, plot.times, by_difficulty(analysis.layout.cells), fit, section="times", wide=True
    )
    page.table("times", "Each participant's response times, in seconds.", table, "times.csv")
