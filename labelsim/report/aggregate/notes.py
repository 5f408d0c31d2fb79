"""How a log and its truths were read, in sentences."""

from collections.abc import Iterable, Iterator

import numpy as np

from labelsim.analysis.labelled import Labelled
from labelsim.analysis.labelled_log import LabelledLog
from labelsim.analysis.methods import METHODS
from labelsim.analysis.methods.pooled import POOLED
from labelsim.crowd.answers import UNKNOWN
from labelsim.crowd.classes.model import ClassModel
from labelsim.crowd.model import CrowdModel
from labelsim.crowd.selection import Reading
from labelsim.logs.cells import counted
from labelsim.notes import Caveat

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


USEFUL_SKILL = 0.02
MANY_MISSED = 0.25


def log_notes(result: Labelled) -> tuple[str, ...]:
    given = result.log.answers
    says_nothing = METHODS[result.method] is not POOLED and not given.gold.any()
    on_truths = () if says_nothing else _truth_notes(result)
    on_scores = () if given.score is None else (_score_note(result.model),)
    return (*result.reading_notes, *on_truths, *on_scores, *result.method_notes)


def caveats(result: Labelled, notes: Iterable[str]) -> list[str]:
    """The gravest first."""
    usual = (
        "These counts are estimated from the answers, so an error that the whole crowd shares may "
        "go unseen. An expert's audit gives bounds that do not rest on the crowd."
        if result.production.any()
        else "These counts hold for new tasks only if those are like the tasks here."
    )
    return [*(note for note in notes if isinstance(note, Caveat)), *_unpriced(result), usual]


def _unpriced(result: Labelled) -> Iterator[str]:
    if not isinstance(result, LabelledLog) or result.miss_cost != result.false_alarm_cost:
        return
    if result.threshold == 0.5 and result.estimates.at["miss_rate", "estimate"] > MANY_MISSED:
        yield (
            "A miss is priced no higher than a false alarm, so doubtful tasks are labelled "
            "negative. If a miss costs you ten times as much, add --miss-cost 10."
        )


def _score_note(model: CrowdModel | ClassModel) -> str:
    if not (
        model.uses_score if isinstance(model, CrowdModel) else model.score_skill > USEFUL_SKILL
    ):
        unanswered = np.count_nonzero(model.given.votes == 0)
        return (
            "The model's scores go with neither the answers nor the truths, so they count for "
            "nothing." + " Tasks without an answer got the prevalence." * bool(unanswered)
        )
    if isinstance(model, ClassModel):
        return (
            "Used the model's scores. Alone, they seem to remove about "
            f"{model.score_skill:.0%} of the doubt about a task's class."
        )
    auc = model.score_auc
    way = "" if auc >= 0.5 else ", in reverse: lower scores speak for a positive"
    return f"Used the model's scores{way}. Their AUC seems to be about {max(auc, 1 - auc):.2f}."


def _truth_notes(result: Labelled) -> Iterator[str]:
    given = result.log.answers
    if isinstance(result, LabelledLog):
        unchecked, unsure = result.truth_reader.unchecked, "a hard negative from a positive"
    else:
        unchecked = not (given.checked | given.scored).any()
        unsure = "a class from the hard tasks of another"
    if (gold := _described(given.gold_truth, given.classes)) and not given.gold.all():
        yield (str if result.reading is Reading.GOLD else Caveat)(
            f"Read {gold} {_READ_AS[result.reading]}"
        )
    if reviews := _described(given.review_truth, given.classes):
        yield f"Read {reviews} as reviews: they show the truth behind such answers."
    if unchecked and not gold:
        yield Caveat(
            "Nothing could be checked: almost no task has a truth or a second answer. The labels "
            "follow the answers, and their errors are a guess."
        )
    elif not (gold or reviews):
        yield Caveat(
            f"No task has a truth, and answers alone cannot tell {unsure}, "
            "so the intervals are wide. Gold or reviews would narrow them."
        )


def _described(truth: np.ndarray, classes: int) -> str:
    if not (known := int(np.count_nonzero(truth != UNKNOWN))):
        return ""
    if classes > 2:
        return f"{counted(known, 'truth')} (of {len(np.unique(truth[truth != UNKNOWN]))} classes)"
    return f"{counted(known, 'truth')} ({np.count_nonzero(truth == 1):,} positive)"
