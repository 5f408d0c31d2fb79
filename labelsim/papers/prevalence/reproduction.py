"""Reproducing the prevalence paper: its scorecard, its figures, and the checks on real people."""

from collections.abc import Iterator
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

from labelsim.analysis.intervals import mean_interval
from labelsim.analysis.metrics import CURVE_BINS
from labelsim.engine.runner import Runner
from labelsim.papers.prevalence import claims, people, twins
from labelsim.papers.prevalence.blast import novices
from labelsim.papers.prevalence.studies import (
    BLOCKS,
    FALSE_ALARM,
    GOLD,
    MISS,
    REB,
    REB_CR,
    VARIANTS,
    Studies,
    conditions,
)
from labelsim.papers.result import Reproduction
from labelsim.papers.scorecard import scorecard, verdict_sentence
from labelsim.report.figures.lines import calibration_lines, colours_for, metric_lines
from labelsim.report.figures.prevalence import bars, courses, marked, predicted_against_real
from labelsim.report.page import Part, Report

ERRORS = (MISS, FALSE_ALARM)
_MARKS = "Black diamonds are published values; whiskers and bands are 95% intervals."


def reproduce_prevalence(data: Path | None, runner: Runner, seed: int = 1) -> Reproduction:
    people_parts, people_findings, tables = _real_people(data) if data else ([], [], {})
    studies = Studies(conditions({"seed": seed}), runner)
    card = scorecard(claims.prevalence_checks(studies))
    roles = (
        "None of these is a prediction. The simulated crowd was fitted to "
        f"{', '.join(claims.FITTED)} (on another seed), and the other claims were in view when it "
        "was designed."
    )
    parts = [*_study1(studies), *_study2(studies), *people_parts, Part("Every check", table=card)]
    title = "Epping et al.: cognitive bias in labelling for rare events, simulated"
    report = Report(
        title, [verdict_sentence(card), *people_findings], [_overview(card), *parts], [roles]
    )
    return Reproduction(card, report, tables)


def _overview(card: pd.DataFrame) -> Part:
    rows = []
    for claim, checks in card.groupby("claim", sort=False):
        held = int((checks["verdict"] == "holds").sum())
        verdict = "holds" if held == len(checks) else "misses"
        rows.append(
            (
                claim,
                claims.CLAIMS[claim],
                checks["role"].iloc[0],
                f"{held} of {len(checks)}",
                verdict,
            )
        )
    text = (
        "BC is yes/no answers, EB the slider, and rEB the slider recalibrated per worker. A number "
        "holds within its tolerance, and an ordering when its paired 95% interval excludes zero."
    )
    table = pd.DataFrame(rows, columns=["claim", "what", "role", "checks held", "verdict"])
    return Part("Scorecard", [text], table=table)


def _point(values: np.ndarray, **where: object) -> dict[str, object]:
    return dict(zip(("mean", "low", "high"), mean_interval(values), strict=True)) | where


def _study1(studies: Studies) -> Iterator[Part]:
    figures, by_size = {}, []
    for study, blocks in BLOCKS.items():
        points = pd.DataFrame(
            _point(
                studies.lab(study, block, stage, metric),
                metric=metric,
                x=f"{block} positive",
                line=line,
            )
            for metric, block in product(ERRORS, blocks)
            for stage, line in (("individual", "one person"), ("crowd", "majority of seven"))
        )
        stated = (points[["metric", "x", "line"]] == [MISS, "10% positive", "one person"]).all(
            axis=1
        )
        figures[study] = bars(points.assign(published=np.where(stated, claims.LAB_MISS, np.nan)))
        by_size += [
            _point(
                studies.lab(study, block, "crowd", metric, size),
                metric=metric,
                x=size,
                line=f"{block} positive",
                panel=f"Study {study[-2:]}",
            )
            for metric, block, size in product(ERRORS, blocks, claims.LAB_SIZES)
        ]
    yield Part("Study 1: announced prevalence", [f"Study 1a, then Study 1b. {_MARKS}"], figures)
    points = pd.DataFrame(by_size)
    figure = metric_lines(points, ERRORS, "Votes", colours_for(sorted(points["line"].unique())))
    text = "Where most people are wrong, a larger crowd is wrong more often."
    yield Part("Study 1: crowd size", [text], {"study1-sizes": figure})


def _study2(studies: Studies) -> Iterator[Part]:
    def scores(stage: str, variants: list[str], metrics: tuple[str, ...]) -> pd.DataFrame:
        rows = []
        for metric, variant, gold in product(metrics, variants, GOLD):
            stated = claims.PUBLISHED.get((variant, stage, metric)) if gold == 0.2 else None
            values = studies.field(variant, gold, stage, metric)
            published = np.mean(stated or np.nan)
            rows.append(
                _point(
                    values, metric=metric, x=variant, line=f"{gold:.0%} gold", published=published
                )
            )
        return pd.DataFrame(rows)

    every = list(VARIANTS)
    text = f"{_MARKS} A published range is marked at its middle."
    figure = bars(scores("individual", every[:3], ERRORS))
    yield Part("Study 2: individuals", [text], {"study2-individuals": figure})
    yield Part(
        "Study 2: crowds of nine", figures={"study2-crowds": bars(scores("crowd", every, ERRORS))}
    )

    by_size = pd.DataFrame(
        _point(
            studies.field(variant, gold, "crowd", metric, size),
            metric=metric,
            x=size,
            line=variant,
            panel=f"{gold:.0%} gold",
        )
        for gold, metric, variant, size in product(GOLD, ERRORS, every, claims.FIELD_SIZES)
    )
    at_nine = {
        column: [
            (9.0, low)
            for (_, stage, name), (low, _) in claims.PUBLISHED.items()
            if (stage, name) == ("crowd", metric)
        ]
        for column, metric in enumerate(ERRORS)
    }
    figure = marked(metric_lines(by_size, ERRORS, "Votes", colours_for(every)), at_nine)
    yield Part("Study 2: crowd size", figures={"study2-sizes": figure})

    curves = pd.DataFrame(
        {"panel": f"{gold:.0%} gold", "line": variant}
        | {
            metric: mean_interval(studies.calibration(variant, gold, metric, number))[0]
            for metric in ("predicted", "observed")
        }
        for gold, variant, number in product(GOLD, (REB, REB_CR), range(1, CURVE_BINS + 1))
    )
    stated_bins = [
        (claims.FIRST_BIN_LABEL, claims.FIRST_BIN_POSITIVE),
        (2.5 / CURVE_BINS, claims.THIRD_BIN_POSITIVE),
    ]
    figures = {
        "study2-calibration": marked(
            calibration_lines(curves, colours_for(every)), {0: stated_bins}
        ),
        "study2-ece": bars(scores("crowd", every, ("ece",))),
    }
    yield Part("Study 2: calibration", figures=figures)


def _real_people(data: Path) -> tuple[list[Part], list[str], dict[str, pd.DataFrame]]:
    feedback, silent = people.under_feedback(data), people.without_feedback(data)
    others = (twins.feedback_or_not, people.when_told, people.when_paid, people.on_a_rare_stream)
    compared = (feedback, silent, *(check(data) for check in (*others, twins.suggestions, novices)))
    table = pd.DataFrame([row for one in compared for row in one.predictions])
    for forecast in ("model", "rival"):
        table[f"{forecast}_error"] = (table[forecast] - table["real"]).abs()
    errors = table.groupby("data", sort=False)[["model_error", "rival_error"]].mean()
    listed = "; ".join(
        f"{name} {ours:.3f} ({rival:.3f})" for name, ours, rival in errors.itertuples()
    )
    finding = (
        "Mean error in predicting real people who were left out of the fit, with that of a "
        f"statistician's rival in brackets: {listed}."
    )
    over_trials = {
        (
            "With feedback",
            "Trials since the change",
            "Yes rate, classes weighted alike",
        ): feedback.course,
        ("Without feedback", "Trial", "False-alarm rate"): silent.course,
    }
    text = [
        "Data that the paper never used: Norton et al. 2019 (feedback), Gallas et al. 2019 (told), "
        "Levari et al. 2018 (no feedback), Lin et al. 2020 (feedback or not), Locke et al. 2020 "
        "(pay), Mortensen et al. 2017 (rare stream), Fogliato et al. 2021 and Corvelo Benz and "
        "Gomez Rodriguez 2025 (suggestions), and Trueblood et al. 2018 (blast).",
        "Every prediction is for people or conditions that were left out of its fit. In the second "
        "figure dots are people and lines are the model. The model's form and the fitting method "
        "were chosen with these data in view.",
    ]
    figures = {"people-errors": predicted_against_real(table), "people-drift": courses(over_trials)}
    part = Part(
        "Against real people",
        text,
        figures,
        table.rename(columns=lambda name: name.replace("_", " ")),
    )
    return [part], [finding], {"real_people": table}
