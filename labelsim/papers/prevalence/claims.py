"""The prevalence paper's claims P1 to P16, each judged from the simulated studies."""

from collections.abc import Iterator
from functools import partial
from itertools import pairwise, product

import numpy as np

from labelsim.papers.prevalence.studies import (
    BC,
    BLOCKS,
    EB,
    FALSE_ALARM,
    GOLD,
    MISS,
    REB,
    REB_CR,
    VARIANTS,
    Studies,
)
from labelsim.papers.scorecard import TOLERANCE, Check, Role, between, exceeds, near

CLAIMS = {
    "P1": "Study 1: as prevalence rises, a person misses less and raises more false alarms",
    "P2": "Study 1: so does a crowd",
    "P3": "Study 1b: a person misses half at 10%, and is wrong on most negatives at 90%",
    "P4": "Study 1: a crowd beats a person, except on those two errors",
    "P5": "Study 1: those two grow with every step in crowd size, and the others shrink",
    "P6": "20% gold: individual error rates, BC and EB",
    "P7": "20% gold: individual error rates after worker recalibration",
    "P8": "50% gold trades a person's misses for false alarms, and makes rEB like BC and EB",
    "P9": "20% gold: the miss rate of nine yes/no votes",
    "P10": "20% gold: nine sliders miss much less than nine votes",
    "P11": "20% gold: rEB misses over half, whatever the crowd size",
    "P12": "20% gold: crowd recalibration misses least, at the most false alarms",
    "P13": "20% gold, crowd recalibration: misses fall with size, and false alarms peak at three",
    "P14": "Crowd recalibration is best calibrated, and rEB without it worst",
    "P15": "20% gold: rEB underestimates the chance of a positive",
    "P16": "50% gold trades a crowd's misses for false alarms in every variant",
}

# The figures that the paper's text gives, all at 20% gold but the first.
LAB_MISS = 0.511
PUBLISHED = {
    (BC, "individual", MISS): (0.35, 0.40),
    (BC, "individual", FALSE_ALARM): (0.10, 0.15),
    (EB, "individual", MISS): (0.35, 0.40),
    (EB, "individual", FALSE_ALARM): (0.10, 0.15),
    (REB, "individual", MISS): (0.58, 0.58),
    (REB, "individual", FALSE_ALARM): (0.03, 0.03),
    (BC, "crowd", MISS): (0.28, 0.28),
    (REB, "crowd", MISS): (0.55, 0.55),
    (REB_CR, "crowd", MISS): (0.09, 0.09),
    (REB_CR, "crowd", FALSE_ALARM): (0.03, 0.03),
}
FIRST_BIN_LABEL, FIRST_BIN_POSITIVE, THIRD_BIN_POSITIVE = 0.1, 0.0, 0.75
SLIDER_GAP = 0.05
"""The paper says only "much lower"; this threshold is ours."""

FITTED = ("P3", "P6", "P7", "P9", "P10")
"""The rest are guided: they follow from these, or were in view when the held values were chosen."""
LAB_SIZES, FIELD_SIZES = (1, 3, 5, 7), (1, 3, 5, 7, 9)
WORDS = {MISS: "miss rate", FALSE_ALARM: "false-alarm rate", "ece": "ECE"}
_RANGE_MARGIN = 0.02
_CROWD_IS_WORSE = (("10%", MISS), ("90%", FALSE_ALARM))


def prevalence_checks(studies: Studies) -> list[Check]:
    checks = [*_study1(studies), *_individuals(studies), *_crowds(studies), *_calibration(studies)]
    return sorted(checks, key=lambda check: int(check.claim[1:]))


def _claim(claim: str) -> tuple[str, Role]:
    return claim, "fitted" if claim in FITTED else "guided"


def _study1(studies: Studies) -> Iterator[Check]:
    for (study, blocks), metric in product(BLOCKS.items(), (MISS, FALSE_ALARM)):
        lab, what = partial(studies.lab, study), f"Study {study[-2:]}, {WORDS[metric]}"
        for claim, stage in (("P1", "individual"), ("P2", "crowd")):
            for higher, lower in pairwise(blocks if metric == MISS else blocks[::-1]):
                check = f"{what}, {stage}: at {higher} minus at {lower}"
                yield exceeds(
                    *_claim(claim), check, lab(higher, stage, metric), lab(lower, stage, metric)
                )
        for block in blocks:
            step = -1 if (block, metric) in _CROWD_IS_WORSE else 1
            higher, lower = ("individual", "crowd")[::step]
            check = f"{what} at {block}: {higher} minus {lower}"
            yield exceeds(
                *_claim("P4"), check, lab(block, higher, metric), lab(block, lower, metric)
            )
            for more, less in (pair[::step] for pair in pairwise(LAB_SIZES)):
                check = f"{what} at {block}: crowd of {more} minus crowd of {less}"
                by_size = partial(lab, block, "crowd", metric)
                yield exceeds(*_claim("P5"), check, by_size(more), by_size(less))
    rates = [
        studies.lab("study1b", block, "individual", metric) for block, metric in _CROWD_IS_WORSE
    ]
    yield near(*_claim("P3"), "Study 1b, individual miss rate at 10%", LAB_MISS, rates[0])
    check = "Study 1b, individual false-alarm rate at 90%"
    yield between(*_claim("P3"), check, "above 0.5", rates[1], 0.5, 1)


def _published(
    studies: Studies, claim: str, variant: str, stage: str, metric: str, within: float = TOLERANCE
) -> Check:
    low, high = PUBLISHED[variant, stage, metric]
    check = f"20% gold, {variant}, {stage} {WORDS[metric]}"
    values = studies.field(variant, 0.2, stage, metric)
    if low == high:
        return near(*_claim(claim), check, low, values, within)
    stated = f"{low:.2f} to {high:.2f}"
    return between(*_claim(claim), check, stated, values, low - _RANGE_MARGIN, high + _RANGE_MARGIN)


def _balanced_gold(studies: Studies, claim: str, variant: str, stage: str) -> Iterator[Check]:
    for metric, (higher, lower) in ((MISS, GOLD), (FALSE_ALARM, GOLD[::-1])):
        check = f"{variant}, {stage} {WORDS[metric]}: {higher:.0%} gold minus {lower:.0%} gold"
        rates = (studies.field(variant, gold, stage, metric) for gold in (higher, lower))
        yield exceeds(*_claim(claim), check, *rates)


def _extreme(
    studies: Studies, claim: str, variant: str, gold: float, metric: str, highest: bool
) -> Iterator[Check]:
    for other in VARIANTS:
        if other != variant:
            higher, lower = (variant, other) if highest else (other, variant)
            check = f"{gold:.0%} gold, crowd {WORDS[metric]}: {higher} minus {lower}"
            scores = (studies.field(name, gold, "crowd", metric) for name in (higher, lower))
            yield exceeds(*_claim(claim), check, *scores)


def _individuals(studies: Studies) -> Iterator[Check]:
    for variant, metric in product((BC, EB), (MISS, FALSE_ALARM)):
        yield _published(studies, "P6", variant, "individual", metric)
    yield _published(studies, "P7", REB, "individual", MISS)
    yield _published(studies, "P7", REB, "individual", FALSE_ALARM, 0.02)
    for variant in (BC, EB, REB):
        yield from _balanced_gold(studies, "P8", variant, "individual")
    # BC and EB answer from the same evidence, so that the two are alike is built in, not checked.
    for metric, (one, other) in product((MISS, FALSE_ALARM), ((BC, REB), (EB, REB))):
        gap = np.subtract(
            *(studies.field(name, 0.5, "individual", metric) for name in (one, other))
        )
        check = f"50% gold, individual {WORDS[metric]}: {one} minus {other}"
        yield between(*_claim("P8"), check, "alike", gap, -TOLERANCE, TOLERANCE)


def _crowds(studies: Studies) -> Iterator[Check]:
    def crowd(variant: str, metric: str, size: int = 0) -> np.ndarray:
        return studies.field(variant, 0.2, "crowd", metric, size)

    yield _published(studies, "P9", BC, "crowd", MISS)
    check, gap = "20% gold, crowd miss rate: BC minus EB", crowd(BC, MISS) - crowd(EB, MISS)
    yield between(*_claim("P10"), check, f"much less (ours: {SLIDER_GAP})", gap, SLIDER_GAP, 1)
    for size in FIELD_SIZES:
        check = f"20% gold, {REB}, miss rate of a crowd of {size}"
        yield near(*_claim("P11"), check, PUBLISHED[REB, "crowd", MISS][0], crowd(REB, MISS, size))
    yield _published(studies, "P12", REB_CR, "crowd", MISS, 0.03)
    yield _published(studies, "P12", REB_CR, "crowd", FALSE_ALARM, 0.02)
    yield from _extreme(studies, "P12", REB_CR, 0.2, MISS, highest=False)
    yield from _extreme(studies, "P12", REB_CR, 0.2, FALSE_ALARM, highest=True)
    steps = {MISS: list(pairwise(FIELD_SIZES)), FALSE_ALARM: [(3, 1), *pairwise(FIELD_SIZES[1:])]}
    for metric, pairs in steps.items():
        for more, less in pairs:
            check = f"20% gold, {REB_CR}, {WORDS[metric]}: crowd of {more} minus crowd of {less}"
            yield exceeds(
                *_claim("P13"), check, crowd(REB_CR, metric, more), crowd(REB_CR, metric, less)
            )
    for variant in VARIANTS:
        yield from _balanced_gold(studies, "P16", variant, "crowd")


def _calibration(studies: Studies) -> Iterator[Check]:
    for gold in GOLD:
        lowest = _extreme(studies, "P14", REB_CR, gold, "ece", highest=False)
        highest = _extreme(studies, "P14", REB, gold, "ece", highest=True)
        yield from dict.fromkeys([*lowest, *highest])
    curve, what = partial(studies.calibration, REB, 0.2), f"20% gold, {REB}"
    p15 = partial(near, *_claim("P15"))
    yield p15(f"{what}, mean label in the first bin", FIRST_BIN_LABEL, curve("predicted", 1))
    yield p15(f"{what}, share positive in the first bin", FIRST_BIN_POSITIVE, curve("observed", 1))
    yield p15(
        f"{what}, share positive in the third bin", THIRD_BIN_POSITIVE, curve("observed", 3), 0.1
    )
