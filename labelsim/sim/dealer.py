"""The decks of one contest, and the pages that are dealt from them."""

from functools import partial
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from labelsim.agents.protocol import NO_FEEDBACK, TRIAL
from labelsim.agents.tasks import TaskSet
from labelsim.compiled import unchecked
from labelsim.scenarios.errors import ScenarioError
from labelsim.sim import dealing
from labelsim.sim.dealing import DECKS, FOR_PRACTICE, NORMAL, PRODUCTION, hashed, width

NOT_ROUTED = np.empty(0, np.int32)
MISROUTED = "a routing policy must deal at most `count` production tasks"


class Stretch(NamedTuple):
    """Trials that share one mix of decks."""

    mix: np.ndarray
    """The cumulative share of each deck."""
    silent: int
    """A bit for each deck, set if it gives no feedback."""
    miss_weight: float
    length: int = 0
    """Above zero, the mix is met exactly over this many trials rather than on average."""
    mark: int = 0
    """What the ledger files its trials under."""
    announced: float | None = None


class Dealer:
    def __init__(
        self, tasks: TaskSet, suggest: bool, habits: dict[str, np.ndarray], deadline: float
    ) -> None:
        """`habits` has each person's key, pace, speedup and practised_after."""
        self.cards, self.decks = _stack(tasks, suggest)
        self.hands = np.zeros(len(habits["key"]), dealing.HAND)
        for name, values in habits.items():
            self.hands[name] = values
        self.hands["production_left"], self.hands["deadline"] = tasks.production, deadline
        self.repeats_gold = self.hands["repeats_gold"]
        self.page, self.desk = np.empty(dealing.LONGEST_PAGE, TRIAL), np.empty(1, dealing.DESK)
        arrays = self.desk, self.hands, self.cards, self.decks, NORMAL
        self.choose_decks = unchecked(dealing.choose_decks, arrays[:2], int, int)
        """Takes a worker and a count of trials, and returns how many will be production tasks."""
        self._deal = unchecked(
            dealing.deal, (self.page, *arrays), NOT_ROUTED, int, int, float, bool
        )

    def begin(self, workers: int | slice, stretch: Stretch, start: int = 0) -> None:
        """Deal a stretch from now on, to people who have given `start` trials."""
        fields = stretch.mix, stretch.silent, stretch.length, start, width(stretch.length)
        for name, value in zip(("mix", "silent", "length", "start", "bits"), fields, strict=True):
            self.hands[name][workers] = value
        if stretch.length:  # most contests have none, and are spared compiling this
            self.choose_decks = partial(_choose_exactly, self.desk, self.hands)

    def turn_to(self, worker: int, period: int) -> None:
        """From now on deal this person the production tasks of one period, the first being 1."""
        hand, deck = self.hands[worker], DECKS + period - 1
        if hand["production_deck"] != deck:
            hand["production_deck"], hand["cursor"][PRODUCTION] = deck, 0
            hand["production_left"] = self.decks[deck]["size"]

    def deal(
        self, worker: int, count: int, now: float, rested: bool, routed: np.ndarray
    ) -> np.ndarray:
        """The page whose decks were just chosen, which ends early if production tasks or time run
        out. The next overwrites it."""
        if (dealt := self._deal(routed, worker, count, now, rested)) < 0:
            raise ScenarioError(MISROUTED)
        return self.page[:dealt]

    def deal_visits(self, visits: np.ndarray) -> np.ndarray:
        """The first pages of several people, end to end. Sets each visit's `first` and `end`."""
        pages = np.empty(visits["count"].sum(), TRIAL)
        dealing.deal_visits(
            pages, self.desk, self.hands, self.cards, self.decks, NORMAL, NOT_ROUTED, visits
        )
        return pages[: visits["end"][-1]]

    def practice(self, trials: int, feedback: bool) -> np.ndarray:
        """People x trials: gold drawn with replacement."""
        first, size, _ = self.decks[dealing.GOLD].item()
        keys = hashed(self.hands["key"][:, None], np.array([FOR_PRACTICE]))
        bits = hashed(keys, np.arange(trials if size else 0, dtype=np.uint64))
        cards = self.cards.take(first + ((bits & 0xFFFFFFFF) * size >> 32).view(np.int64))
        pages = np.zeros(bits.shape, TRIAL)
        pages["task"], pages["suggestion"] = cards["task"], cards["suggestion"]
        pages["feedback"] = cards["truth"] if feedback else NO_FEEDBACK
        pages["noise"] = NORMAL.take((bits >> 48).view(np.int64))
        return pages


def _choose_exactly(desk: np.ndarray, hands: np.ndarray, worker: int, count: int) -> int:
    dealing.spread_evenly(desk, hands, worker, count)
    return dealing.choose_decks(desk, hands, worker, count)


def _stack(tasks: TaskSet, suggest: bool) -> tuple[np.ndarray, np.ndarray]:
    """The cards of all decks, end to end, and where each deck lies. Periods follow the DECKS."""
    every, numbers = np.zeros(len(tasks), dealing.CARD), np.arange(len(tasks))
    every["task"], every["truth"] = numbers, tasks.truth
    if suggest and tasks.score is not None:
        every["suggestion"] = np.where(tasks.score > 0.5, 1, -1)
    monitor = tasks.production + tasks.gold
    decks = [numbers[: tasks.production], numbers[tasks.production : monitor], numbers[monitor:]]
    # By place in its own stream, so that resizing one stream leaves the others' noise be.
    every["identity"] = np.concatenate([numbers[: len(d)] + (n << 30) for n, d in enumerate(decks)])
    for stream in (decks[dealing.GOLD], decks[PRODUCTION]):
        positive = tasks.truth[stream] == 1
        decks += [stream[~positive], stream[positive]]
    if tasks.period is not None:
        decks += [tasks.posted(n + 1) for n in range(tasks.period.max())]
    sizes = [len(deck) for deck in decks]
    places = zip(accumulate(sizes, initial=0), sizes, map(width, sizes), strict=False)
    return every.take(np.concatenate(decks)), np.array(list(places), dealing.DECK)
