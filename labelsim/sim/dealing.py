"""The compiled steps of dealing. Every draw is a hash of the person and the trial or task.

Each stream of tasks is a deck, which each person goes through in an order of their own. Only a
cursor per deck is kept, so memory never grows with people x tasks. Any deck but the production
stream is reshuffled when a person reaches its end.
"""

from typing import TypeVar

import numpy as np
from scipy.special import ndtri

from labelsim.compiled import helper, kernel

Bits = TypeVar("Bits", np.uint64, np.ndarray)

PRODUCTION, GOLD, MONITOR, GOLD_NO, GOLD_YES, LAB_NO, LAB_YES = range(7)
DECKS = 7
FOR_MIX, FOR_NOISE, FOR_PRACTICE = map(np.uint64, range(DECKS, DECKS + 3))
"""With the decks' numbers, the purposes for which a person's key is hashed."""
LONGEST_PAGE = 2048

CARD = np.dtype(
    [("identity", np.uint32), ("task", np.int32), ("truth", np.int8), ("suggestion", np.int8)],
    align=True,
)
DECK = np.dtype([("first", np.int64), ("size", np.int64), ("bits", np.uint64)])
"""Where a deck lies among the cards, and the `width` of its size."""
HAND = np.dtype(
    [
        ("key", np.uint64),
        *((name, np.float64) for name in ("pace", "speedup", "deadline")),
        *((name, np.int64) for name in ("practised_after", "trials")),
        *((name, np.int64) for name in ("production_deck", "production_left")),
        ("cursor", np.uint64, DECKS),
        ("mix", np.float64, DECKS),
        *((name, np.int64) for name in ("silent", "length", "start")),
        ("bits", np.uint64),
        ("repeats_gold", np.bool_),
    ],
    align=True,
)
"""One person's habits, their place in each deck, and the stretch that they are in."""
DESK = np.dtype(
    [
        ("lots", np.float64, LONGEST_PAGE),
        ("chosen", np.int64, LONGEST_PAGE),  # each trial's deck
        ("wanted", np.int64, DECKS),  # the trials from each deck
        ("places", np.int64, LONGEST_PAGE),
        ("piles", np.int64, (DECKS, LONGEST_PAGE + 1)),  # the cards drawn from each deck
    ]
)
"""Room to put a page together."""
VISIT = np.dtype(
    [
        *(
            (name, np.int64)
            for name in ("worker", "trials", "count", "first", "end", "gold_trials")
        ),
        *((name, np.float64) for name in ("arrival", "seconds", "score")),
    ]
)
"""A stay of one page: who asks for how many trials, where they lie, and how it went."""

NORMAL = ndtri((np.arange(2**16) + 0.5) / 2**16).astype(np.float32)
"""Quantile tables turn a hash's bits into a draw with one lookup."""
_SLOWNESS = np.exp(0.45 * ndtri((np.arange(2**10) + 0.5) / 2**10)).astype(np.float32)


def width(size: int) -> int:
    """Bits enough to number `size` cards, and enough for `_shuffled` to mix well."""
    return max((size - 1).bit_length(), 8)


@helper()
def hashed(key: Bits, counter: Bits) -> Bits:
    """The output of SplitMix64 at a given step."""
    bits = key + counter * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> 27)) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> 31)


@helper()
def _shuffled(place: np.uint64, bits: np.uint64, key: np.uint64) -> np.uint64:
    """A keyed permutation of the numbers below 2**bits: each step can be undone."""
    one = np.uint64(1)
    mask, half = (one << bits) - one, bits >> one
    for turn in range(3):
        part = key >> 21 * turn
        place = ((place + part) * (part * np.uint64(0x9E3779B97F4A7C15) >> 32 | one)) & mask
        place ^= place >> half
    return place


@kernel()
def spread_evenly(desks: np.ndarray, hands: np.ndarray, worker: int, count: int) -> None:
    """In a stretch of set length, note lots for the next trials that meet its mix exactly."""
    hand, lots = hands[worker], desks[0]["lots"]
    length, key = hand["length"], hashed(hashed(hand["key"], FOR_MIX), np.uint64(hand["start"]))
    # A share that is no whole number of trials is rounded up or down by lot.
    offset = (np.int64(hashed(key, np.uint64(0)) >> 44) + 0.5) * 2.0**-20
    for i in range(count if length else 0):
        place = _shuffled(np.uint64(hand["trials"] + i - hand["start"]), hand["bits"], key)
        while place >= np.uint64(length):
            place = _shuffled(place, hand["bits"], key)
        lots[i] = (place + offset) / length


@kernel()
def choose_decks(desks: np.ndarray, hands: np.ndarray, worker: int, count: int) -> int:
    """Note the deck of each of a person's next trials. Returns how many are production tasks."""
    desk, hand = desks[0], hands[worker]
    lots, chosen, wanted, mix = desk["lots"], desk["chosen"], desk["wanted"], hand["mix"]
    key, done, exact = hashed(hand["key"], FOR_MIX), hand["trials"], hand["length"]
    for i in range(count):
        chance = lots[i] if exact else np.int64(hashed(key, np.uint64(done + i)) >> 11) * 2.0**-53
        deck = 0
        for below in range(DECKS - 1):
            deck += chance >= mix[below]
        chosen[i] = deck
    for deck in range(DECKS):
        wanted[deck] = 0
    for i in range(count):
        wanted[np.uint32(chosen[i])] += 1
    return wanted[PRODUCTION]


@helper()
def _draw(desk: np.void, hand: np.void, deck: int, source: np.void) -> None:
    """Pile up a person's next cards from a deck. The bits above a card's place say how often they
    have met it, if it is gold."""
    pile, places, need = desk["piles"][deck], desk["places"], desk["wanted"][deck]
    drawn, cursor, bits = 0, hand["cursor"][deck], source["bits"]
    while drawn < need:
        lap = cursor >> bits
        key = hashed(hashed(hand["key"], np.uint64(deck)), lap)
        met = np.int64(lap) if GOLD <= deck <= GOLD_YES else 0
        hand["repeats_gold"] |= met > 0
        first, size = source["first"] + (met << 32), source["size"]
        left = np.int64((lap + np.uint64(1) << bits) - cursor)
        tried = left if left < need - drawn else need - drawn
        # Shuffled apart from the sifting below, so that it vectorises.
        for i in range(tried):
            places[i] = _shuffled(cursor + np.uint64(i), bits, key)
        for i in range(tried):
            pile[np.uint32(drawn)] = first + places[i]
            drawn += places[i] < size
        cursor += np.uint64(tried)
    hand["cursor"][deck] = cursor


@kernel()
def deal(
    page: np.ndarray,
    desks: np.ndarray,
    hands: np.ndarray,
    cards: np.ndarray,
    decks: np.ndarray,
    normal: np.ndarray,
    routed: np.ndarray,
    worker: int,
    count: int,
    now: float,
    rested: bool,
) -> int:
    """Fill a page from the decks that were just chosen. Returns its length, or -1 if a routed task
    is no production task."""
    desk, hand = desks[0], hands[worker]
    chosen, wanted, piles = desk["chosen"], desk["wanted"], desk["piles"]
    available = len(routed) if len(routed) else hand["production_left"]
    while wanted[PRODUCTION] > available:
        count -= 1
        wanted[chosen[count]] -= 1
    hand["production_left"] -= wanted[PRODUCTION]
    for deck in range(DECKS):
        if deck == PRODUCTION and len(routed):
            for i in range(wanted[deck]):
                if not 0 <= routed[i] < decks[PRODUCTION]["size"]:
                    return -1
                piles[deck, i] = routed[i]
        else:
            _draw(desk, hand, deck, decks[deck if deck else hand["production_deck"]])
        wanted[deck] = 0

    key, pace, speedup = hashed(hand["key"], FOR_NOISE), hand["pace"], hand["speedup"]
    in_time, silent, deadline = 0, hand["silent"], hand["deadline"]
    for i in range(count):
        in_time += now <= deadline
        pile = np.uint32(chosen[i])  # unsigned, which spares the test for a negative index
        entry = piles[pile, np.uint32(wanted[pile])]
        card, met, trial = cards[np.uint32(entry)], entry >> 32, page[i]
        wanted[pile] += 1
        bits = hashed(key, np.uint64(card["identity"] + (met << 32)))
        trial["task"], trial["suggestion"] = card["task"], card["suggestion"]
        trial["feedback"] = card["truth"] | -(silent >> pile & 1)  # NO_FEEDBACK is all ones
        trial["met"], trial["opens_sitting"] = met if met < 255 else 255, False
        trial["noise"] = normal[bits >> 48]
        trial["answer"] = np.nan  # so that an answer left unwritten is noticed
        trial["time"], trial["duration"] = now, pace * _SLOWNESS[bits & np.uint64(1023)]
        if speedup:
            done, most = hand["trials"] + i + 1, hand["practised_after"]
            trial["duration"] *= (done if done < most else most) ** -speedup
        now += trial["duration"]
    hand["trials"] += count
    page[0]["opens_sitting"] = rested
    return in_time


@kernel()
def deal_visits(
    pages: np.ndarray,
    desks: np.ndarray,
    hands: np.ndarray,
    cards: np.ndarray,
    decks: np.ndarray,
    normal: np.ndarray,
    routed: np.ndarray,
    visits: np.ndarray,
) -> None:
    end = 0
    for i in range(len(visits)):
        visit = visits[i]
        worker, count, visit["first"] = visit["worker"], visit["count"], end
        choose_decks(desks, hands, worker, count)
        now, rested = visit["arrival"], visit["trials"] == 0
        end += deal(
            pages[end:], desks, hands, cards, decks, normal, routed, worker, count, now, rested
        )
        visit["end"] = end
