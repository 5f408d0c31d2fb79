"""How a log and its truths were read, in sentences."""

from collections.abc import Iterator

import numpy as np

from labelsim.analysis.labelled_log import LabelledLog
from labelsim.analysis.methods import METHODS
from labelsim.analysis.methods.pooled import POOLED
from labelsim.crowd.answers import UNKNOWN
from labelsim.crowd.model import CrowdModel
from labelsim.crowd.selection import Reading
from labelsim.logs.cells import counted

_READ_AS = {
    Reading.GOLD: "as gold: they show how each class is answered, and not the prevalence.",
    Reading.UNLIKE: (
        "as gold that is unlike the other tasks, as when it is picked for being clear. They stand "
        "as labels, but the other tasks' errors are estimated without them. Gold drawn at random "
        "from each class would narrow the intervals."
    ),
    Reading.REVIEWS: (
        "as reviews, since their tasks seem picked by their answers: they show the truth behind "
        "such answers. Use --reviews or --gold to say which they are."
    ),
    Reading.CORRECTIONS: (
        "as reviews that were kept for how they turned out, such as corrections. They stand as "
        "labels, but say nothing of other tasks. Give every review, confirmed ones too, with "
        "--reviews, and any gold with --gold."
    ),
}


def log_notes(result: LabelledLog) -> tuple[str, ...]:
    says_nothing = METHODS[result.method] is not POOLED and not result.log.answers.gold.any()
    on_truths = () if says_nothing else _truth_notes(result.truth_reader)
    on_scores = () if result.log.answers.score is None else (_score_note(result.model),)
    return (*result.reading_notes, *on_truths, *on_scores, *result.method_notes)


def _score_note(model: CrowdModel) -> str:
    if not model.uses_score:
        unanswered = np.count_nonzero(model.given.votes == 0)
        return (
            "The model's scores go with neither the answers nor the truths, so they count for "
            "nothing." + " Tasks without an answer got the prevalence." * bool(unanswered)
        )
    auc = model.score_auc
    way = "" if auc >= 0.5 else ", in reverse: lower scores speak for a positive"
    return f"Used the model's scores{way}. Their AUC seems to be about {max(auc, 1 - auc):.2f}."


def _truth_notes(model: CrowdModel) -> Iterator[str]:
    given = model.given
    if (gold := _described(given.gold_truth)) and not given.gold.all():
        yield f"Read {gold} {_READ_AS[model.reading]}"
    if reviews := _described(given.review_truth):
        yield f"Read {reviews} as reviews: they show the truth behind such answers."
    if model.unchecked and not gold:
        yield (
            "Nothing could be checked: almost no task has a truth or a second answer. The labels "
            "follow the answers, and their errors are a guess."
        )
    elif not (gold or reviews):
        yield (
            "No task has a truth, and answers alone cannot tell a hard negative from a positive, "
            "so the intervals are wide. Gold or reviews would narrow them."
        )


def _described(truth: np.ndarray) -> str:
    if not (known := int(np.count_nonzero(truth != UNKNOWN))):
        return ""
    return f"{counted(known, 'truth')} ({np.count_nonzero(truth == 1):,} positive)"
