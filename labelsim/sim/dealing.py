"""Dealing pages of trials. Every draw is a hash of the person and the trial or task.

Each stream of tasks is a deck, which each person goes through in an order of their own. Only a
cursor per deck is kept, so memory never grows with people x tasks. Any deck but the production
stream is reshuffled when a person reaches its end.
"""

from typing import NamedTuple

import numpy as np
from numba.extending import register_jitable
from scipy.special import ndtri

from labelsim.agents.protocol import NO_FEEDBACK, TRIAL
from labelsim.agents.tasks import TaskSet
from labelsim.compiled import kernel
from labelsim.scenarios.errors import ScenarioError

PRODUCTION, GOLD, MONITOR, GOLD_NO, GOLD_YES, LAB_NO, LAB_YES = range(7)
DECKS = 7
LONGEST_PAGE = 2048
NOT_ROUTED = np.empty(0, np.int32)
MISROUTED = "a routing policy must deal at most `count` production tasks"
VISIT = np.dtype(
    [
        *((name, np.int64) for name in ("worker", "trials", "count", "first", "end")),
        *((name, np.float64) for name in ("arrival", "seconds", "score")),
        ("gold_trials", np.int64),
    ]
)
"""A sitting of one page: who asks for how many trials, where they lie, and how it went."""

_CARD = np.dtype(
    [("identity", np.uint32), ("task", np.int32), ("truth", np.int8), ("suggestion", np.int8)],
    align=True,
)
_HAND = np.dtype(
    [
        ("key", np.uint64),
        ("pace", np.float64),
        ("speedup", np.float64),
        ("practised_after", np.int64),
        ("trials", np.int64),
        ("production_deck", np.int64),
        ("production_left", np.int64),
        ("repeats_gold", np.bool_),
        ("deadline", np.float64),
        ("cursor", np.uint64, DECKS),
    ],
    align=True,
)
# Quantile tables turn a hash's bits into a draw with one lookup.
_NORMAL = ndtri((np.arange(2**16) + 0.5) / 2**16).astype(np.float32)
_SLOWNESS = np.exp(0.45 * ndtri((np.arange(2**10) + 0.5) / 2**10)).astype(np.float32)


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
        every = np.zeros(len(tasks), _CARD)
        every["task"], every["truth"] = np.arange(len(tasks)), tasks.truth
        if suggest and tasks.score is not None:
            every["suggestion"] = np.where(tasks.score > 0.5, 1, -1)
        streams = np.split(every, [tasks.production, tasks.production + tasks.gold])
        for number, stream in enumerate(streams):
            # By place in its own stream, so that resizing one stream leaves the others' noise be.
            stream["identity"] = np.arange(len(stream)) + (number << 30)
        production, gold, _ = streams
        self.gold = gold
        decks = streams + [
            stream[stream["truth"] == truth] for stream in (gold, production) for truth in (0, 1)
        ]
        if tasks.period is not None:
            decks += [production[tasks.posted(n + 1)] for n in range(tasks.period.max())]
        self.cards = np.concatenate(decks, dtype=_CARD)
        self.starts = np.cumsum([0, *map(len, decks)])
        self.hands = np.zeros(len(habits["key"]), _HAND)
        for name, values in habits.items():
            self.hands[name] = values
        self.hands["production_left"], self.hands["deadline"] = tasks.production, deadline
        self.page = np.zeros(LONGEST_PAGE, TRIAL)
        self.repeats_gold = self.hands["repeats_gold"]
        self.scratch = np.zeros((DECKS + 3, LONGEST_PAGE + 1), np.int64)

    def turn_to(self, worker: int, period: int) -> None:
        """From now on deal this person the production tasks of one period, the first being 1."""
        hand, deck = self.hands[worker], DECKS + period - 1
        if hand["production_deck"] != deck:
            hand["production_deck"], hand["cursor"][PRODUCTION] = deck, 0
            hand["production_left"] = self.starts[deck + 1] - self.starts[deck]

    def production_slots(self, worker: int, count: int, stretch: Stretch, start: int) -> int:
        """How many of the person's next `count` trials would be production tasks."""
        return _choose_decks(
            self.scratch, count, self.hands, worker, stretch.mix, stretch.length, start
        )

    def deal(
        self,
        worker: int,
        count: int,
        stretch: Stretch,
        start: int,
        now: float,
        rested: bool,
        routed: np.ndarray,
    ) -> np.ndarray:
        """A page that ends early if production tasks or time run out. The next overwrites it.

        `start` is the person's trial count when the stretch began.
        """
        dealt = _deal(
            self.page, self.scratch, count, self.hands, worker, stretch.mix, stretch.length, start,
            stretch.silent, now, rested, self.cards, self.starts, routed,
        )  # fmt: skip
        if dealt < 0:
            raise ScenarioError(MISROUTED)
        return self.page[:dealt]

    def deal_visits(self, visits: np.ndarray, stretch: Stretch) -> np.ndarray:
        """The first pages of several people, end to end. Sets each visit's `first` and `end`."""
        pages = np.empty(visits["count"].sum(), TRIAL)
        _deal_visits(
            pages, visits, self.scratch, self.hands, stretch.mix, stretch.length, stretch.silent,
            self.cards, self.starts, NOT_ROUTED,
        )  # fmt: skip
        return pages[: visits["end"][-1]]

    def practice(self, trials: int, feedback: bool) -> np.ndarray:
        """People x trials: gold drawn with replacement."""
        pages = np.zeros((len(self.hands), trials if len(self.gold) else 0), TRIAL)
        _practice(pages, self.hands, self.gold)
        if not feedback:
            pages["feedback"] = NO_FEEDBACK
        return pages


@register_jitable(error_model="numpy")
def _hash(key: np.uint64, counter: np.uint64) -> np.uint64:
    """The output of SplitMix64 at a given step."""
    bits = key + counter * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@register_jitable(error_model="numpy")
def _width(size: int) -> np.uint64:
    """Bits enough to number `size` cards, and enough for `_shuffled` to mix well."""
    bits = 8
    while 1 << bits < size:
        bits += 1
    return np.uint64(bits)


@register_jitable(error_model="numpy")
def _shuffled(place: np.uint64, bits: np.uint64, key: np.uint64) -> np.uint64:
    """A keyed permutation of the numbers below 2**bits: each step can be undone."""
    one = np.uint64(1)
    mask, half = (one << bits) - one, bits >> one
    for turn in range(3):
        part = key >> np.uint64(21 * turn)
        place = (
            (place + part) * (part * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(32) | one)
        ) & mask
        place ^= place >> half
    return place


@kernel()
def _choose_decks(
    scratch: np.ndarray,
    count: int,
    hands: np.ndarray,
    worker: int,
    mix: np.ndarray,
    length: int,
    start: int,
) -> int:
    """Write each trial's deck in row DECKS of `scratch`, and their counts in the next row.

    Returns the count of production tasks.
    """
    hand, chosen, wanted = hands[worker], scratch[DECKS], scratch[DECKS + 1]
    key, done = _hash(hand["key"], np.uint64(DECKS)), hand["trials"]
    if length:
        key, bits = _hash(key, np.uint64(start)), _width(length)
        # A share that is no whole number of trials is rounded up or down by lot.
        offset = (np.int64(_hash(key, np.uint64(0)) >> np.uint64(44)) + 0.5) * 2.0**-20
    for i in range(count):
        if length:
            place = _shuffled(np.uint64(done + i - start), bits, key)
            while place >= np.uint64(length):
                place = _shuffled(place, bits, key)
            chance = (place + offset) / length
        else:
            chance = np.int64(_hash(key, np.uint64(done + i)) >> np.uint64(11)) * 2.0**-53
        deck = 0
        for below in range(DECKS - 1):
            deck += chance >= mix[below]
        chosen[i] = deck
    for deck in range(DECKS):
        wanted[deck] = 0
    for i in range(count):
        wanted[np.uint32(chosen[i])] += 1
    return wanted[PRODUCTION]


@kernel()
def _deal(
    page: np.ndarray,
    scratch: np.ndarray,
    count: int,
    hands: np.ndarray,
    worker: int,
    mix: np.ndarray,
    length: int,
    start: int,
    silent: int,
    now: float,
    rested: bool,
    cards: np.ndarray,
    starts: np.ndarray,
    routed: np.ndarray,
) -> int:
    """Returns the length of the page, or -1 if a routed task is no production task."""
    hand, chosen, wanted = hands[worker], scratch[DECKS], scratch[DECKS + 1]
    _choose_decks(scratch, count, hands, worker, mix, length, start)
    places = scratch[DECKS + 2]
    available = len(routed) if len(routed) else hand["production_left"]
    while wanted[PRODUCTION] > available:
        count -= 1
        wanted[chosen[count]] -= 1
    hand["production_left"] -= wanted[PRODUCTION]

    for deck in range(DECKS):
        drawn, need = 0, wanted[deck]
        wanted[deck] = 0
        if deck == PRODUCTION and len(routed):
            for i in range(need):
                if not 0 <= routed[i] < starts[GOLD]:
                    return -1
                scratch[deck, i] = routed[i]
        elif need:
            source = hand["production_deck"] if deck == PRODUCTION else deck
            size, cursor = starts[source + 1] - starts[source], hand["cursor"][deck]
            bits, deck_key = _width(size), _hash(hand["key"], np.uint64(deck))
            while drawn < need:
                lap = cursor >> bits
                key = _hash(deck_key, lap)
                # The bits above a card's place say how often it has been met, if it is gold.
                met = np.int64(lap) if GOLD <= deck <= GOLD_YES else 0
                hand["repeats_gold"] |= met > 0
                first = starts[source] + (met << 32)
                # Shuffled apart from the sifting below, so that it vectorises.
                tried, left = need - drawn, np.int64((lap + np.uint64(1) << bits) - cursor)
                tried = left if left < tried else tried
                for i in range(tried):
                    places[i] = _shuffled(cursor + np.uint64(i), bits, key)
                for i in range(tried):
                    scratch[deck, np.uint32(drawn)] = first + places[i]
                    drawn += places[i] < size
                cursor += np.uint64(tried)
            hand["cursor"][deck] = cursor

    key, pace, speedup = _hash(hand["key"], np.uint64(DECKS + 1)), hand["pace"], hand["speedup"]
    in_time = 0
    for i in range(count):
        in_time += now <= hand["deadline"]
        pile = np.uint32(chosen[i])  # unsigned, which spares the test for a negative index
        entry = scratch[pile, np.uint32(wanted[pile])]
        card, met, trial = cards[np.uint32(entry)], entry >> 32, page[i]
        wanted[pile] += 1
        bits = _hash(key, np.uint64(card["identity"] + (met << 32)))
        trial["task"], trial["suggestion"] = card["task"], card["suggestion"]
        trial["feedback"] = card["truth"] | -(silent >> pile & 1)  # NO_FEEDBACK is all ones
        trial["met"], trial["opens_sitting"] = min(met, 255), False
        trial["noise"] = _NORMAL[bits >> np.uint64(48)]
        trial["answer"] = np.nan  # so that an answer left unwritten is noticed
        trial["time"], trial["duration"] = now, pace * _SLOWNESS[bits & np.uint64(1023)]
        if speedup:
            trial["duration"] *= min(hand["trials"] + i + 1, hand["practised_after"]) ** -speedup
        now += trial["duration"]
    hand["trials"] += count
    page[0]["opens_sitting"] = rested
    return in_time


@kernel()
def _deal_visits(
    pages: np.ndarray,
    visits: np.ndarray,
    scratch: np.ndarray,
    hands: np.ndarray,
    mix: np.ndarray,
    length: int,
    silent: int,
    cards: np.ndarray,
    starts: np.ndarray,
    routed: np.ndarray,
) -> None:
    end = 0
    for i in range(len(visits)):
        visit = visits[i]
        visit["first"], start = end, visit["trials"]
        end += _deal(
            pages[end:], scratch, visit["count"], hands, visit["worker"], mix, length, start,
            silent, visit["arrival"], start == 0, cards, starts, routed,
        )  # fmt: skip
        visit["end"] = end


@kernel()
def _practice(pages: np.ndarray, hands: np.ndarray, gold: np.ndarray) -> None:
    for worker in range(pages.shape[0]):
        key = _hash(hands[worker]["key"], np.uint64(DECKS + 2))
        for i in range(pages.shape[1]):
            bits, trial = _hash(key, np.uint64(i)), pages[worker, i]
            card = gold[(bits & np.uint64(0xFFFFFFFF)) * np.uint64(len(gold)) >> np.uint64(32)]
            trial["task"], trial["feedback"] = card["task"], card["truth"]
            trial["suggestion"] = card["suggestion"]
            trial["noise"] = _NORMAL[bits >> np.uint64(48)]
