"""Every key of a scenario file, with its default and its limits."""

from typing import Annotated, Any, Final, Literal

from pydantic import ConfigDict, Field

from labelsim.scenarios.active import Active, Display
from labelsim.scenarios.adaptive import Adaptive
from labelsim.scenarios.model import Model
from labelsim.scenarios.planning import Planning
from labelsim.scenarios.review import Review
from labelsim.scenarios.section import ONE_OR_MORE, Amount, Section, Share

FORMAT: Final = 2
MAX_TASKS = 10_000_000
MAX_PEOPLE = 200_000
MAX_MISS_WEIGHT = 1_000
MAX_VOTES = 1_000
MOST_ASSISTANT_BIAS = 10.0
USUAL_TASKS = {"count": 750, "prevalence": 0.2}
USUAL_GOLD = {"count": 580, "prevalence": 0.2}

Votes = Annotated[int, Field(ge=1, le=MAX_VOTES)]
Trials = Annotated[int, Field(ge=1, le=MAX_TASKS)]
MissWeight = Annotated[float, Field(gt=0, le=MAX_MISS_WEIGHT)]
Hours = Annotated[float, Field(ge=0, le=1e6)]


class Tasks(Section):
    """The production stream: the tasks whose labels are wanted."""

    count: int | None = Field(None, ge=1, le=MAX_TASKS)
    """How many. Unset: 750, or all that `table` or `images` offers."""
    prevalence: Share | None = None
    """The share that is positive. Unset: 0.2, or that of `table` or `images`."""
    periods: list[Share] = Field([], max_length=1000)
    """A stream that changes: the prevalences of equal parts of it, which are posted one after
    another. Their mean replaces `prevalence`."""
    period_hours: float | None = Field(None, gt=0, le=1e6)
    """The time from one period to the next. Unset: they divide `contest.hours` evenly."""
    feedback: bool = False
    """Whether people are shown the right answer after a production trial, as in a laboratory."""
    rotations: Literal[1, 2, 3, 4] = 1
    """In how many rotations each negative image appears; they share one difficulty."""
    table: str | None = None
    """A CSV file with one task per row, or the name of a bundled table."""
    target: str | None = None
    """The column of `table` that holds the truth."""
    positive: Annotated[list[str | int | float | bool], ONE_OR_MORE] = []
    """The values of `target`, or the class folders of `images`, that count as positive."""
    ignore: Annotated[list[str], ONE_OR_MORE] = []
    """Columns of `table` that are not attributes."""
    levels: dict[str, list[str | int | float | bool]] = {}
    """For each text column of `table`, its values from low to high."""
    images: str | None = None
    """A CSV file of images (`file`, `truth`, optional `group`), or one folder per class."""
    difficulty: str | None = None
    """The column of `images` that says how hard each is. Unset: a cross-validated model says."""

    @property
    def from_data(self) -> bool:
        return self.table is not None or self.images is not None


class Gold(Section):
    """Tasks with known answers, which score people, teach them and calibrate the labels."""

    count: int | None = Field(None, ge=0, le=MAX_TASKS)
    """How many. Unset: 580, none for a `table`, and a part of `images`."""
    prevalence: Share | None = None
    """The share that is positive. Unset: 0.2, or that of `table` or `images`."""
    rotations: Literal[1, 2, 3, 4] = 1
    """In how many rotations each negative image appears."""
    share: float = Field(0.333, ge=0, le=0.95)
    """The share of trials that are gold; 0 turns gold and practice off."""
    feedback: bool = True
    """Whether people are shown the right answer after a gold trial."""


class Monitor(Section):
    """A second gold stream that is scored and used for calibration, but never gives feedback."""

    count: int = Field(200, ge=1, le=MAX_TASKS)
    """How many tasks."""
    prevalence: Share = 0.2
    """The share that is positive."""
    share: float = Field(0.0, ge=0, le=0.95)
    """The share of trials that come from this stream; 0 turns it off."""


class Pilot(Section):
    """Tasks of known truth that the crowd has answered already. `labelsim fit` writes this."""

    count: int = Field(100, ge=1, le=MAX_TASKS)
    """How many."""
    prevalence: Share = 0.2
    """The share that is positive."""
    votes: Votes = 3
    """The answers that each has."""
    reuse: bool | None = None
    """Whether routing and labelling start from those answers, as gold that costs nothing more.
    Unset: they do in a plan, and not in a run."""
    flagged_without: Share | None = None
    """Replaces `labels.flagged_share` in `labelsim next` while the log lacks those answers."""


class Assistant(Section):
    """A simulated model that scores every task, gold included. Leave the table out for none."""

    auc: Share = 0.9
    """The chance that it scores a positive above a negative."""
    overlap: float = Field(0.5, ge=-1, le=1)
    """The correlation, within a class, between its errors and how far a task misleads people."""
    show: bool = False
    """Whether people see its label before they answer: yes for a score above 0.5."""
    bias: float = Field(0.0, ge=-MOST_ASSISTANT_BIAS, le=MOST_ASSISTANT_BIAS)
    """Its criterion. At 0 it errs on both classes alike; above 0 it leans to "no"."""
    price: Amount = 0.0
    """Of scoring one production task."""


class Block(Section):
    """A run of a person's trials with settings of its own. After the last, the usual ones apply."""

    trials: Trials
    """The block's length."""
    repeat: int = Field(1, ge=1, le=1000)
    """How many such blocks are played."""
    name: str | None = None
    """Blocks with one name are analysed together. Unset: the prevalence, or the position."""
    prevalence: Share | None = None
    """The share of production trials that are positive, as in a laboratory, where tasks recur."""
    announce: bool = False
    """Whether people are told the production prevalence before the block."""
    gold_share: Share | None = None
    """Replaces `gold.share`."""
    gold_prevalence: Share | None = None
    """The share of gold trials that are positive."""
    feedback: Literal["none", "gold", "all"] | None = None
    """The trials that give feedback. Unset: as `gold.feedback` and `tasks.feedback` say."""
    miss_weight: MissWeight | None = None
    """Replaces `contest.miss_weight`, and people are told so."""
    groups: list[str] = []
    """The crowd groups that play this block. Empty: all."""


class Contest(Section):
    """The rules that people play by."""

    response: Literal["probability", "binary"] = "probability"
    """A slider, or yes and no."""
    routing: str = "open"
    """`open`: people answer random tasks for as long as they like. `fixed`: each task gets
    `labels.votes` answers. `adaptive`: until sure enough. Or a registered policy."""
    min_trials: int = Field(200, ge=0, le=MAX_TASKS)
    """Fewer trials win no prize; under open routing those answers are also left out."""
    prizes: list[Amount] = Field([30, 25, 20, 15, 15, 10, 5, 1, 1, 1, 1, 1], max_length=MAX_PEOPLE)
    """By rank. People who tie share equally the prizes of the places that they fill."""
    practice: int = Field(8, ge=0, le=200)
    """Gold trials before a person's first, drawn with replacement; not scored, paid or logged."""
    hours: Hours = 24.0
    """The window over which people first arrive."""
    deadline: Hours | None = None
    """The hour after which no trial begins. Unset: none."""
    batch: Trials | None = None
    """Trials dealt at once. Unset: a whole sitting under open routing, and otherwise 30. A
    large job gets longer pages, of which everyone could still have one: `labels.votes` answers to
    every task would fill 3,000 under fixed routing, and 1,000 under adaptive."""
    told: Share | None = None
    """A prevalence announced to everyone at the start, true or not."""
    miss_weight: MissWeight = 1.0
    """How many times a positive gold task counts in a person's score."""
    min_score: Share = 0.0
    """People whose gold score is below this are removed."""
    min_score_after: int = Field(20, ge=1, le=MAX_TASKS)
    """The gold answers that a person gives before `min_score` applies."""
    qualification: int = Field(0, ge=0, le=10_000)
    """Gold trials that a person answers first; below `min_score` on them, they go no further."""
    blocks: list[Block] = Field([], max_length=1000)
    """Blocks that each person plays first, written as `[[contest.blocks]]`."""
    cycles: int = Field(1, ge=1, le=MAX_TASKS)
    """How many times the list of blocks is played, by someone who stays that long."""
    shuffle_blocks: bool = False
    """Whether each person meets the blocks in an order of their own."""


class Group(Section):
    """People of one kind. Keys other than these belong to the group's `model`."""

    model_config = ConfigDict(extra="allow")

    model: str = "signal-detection"
    """How they decide: `signal-detection`, `guesser`, `take-the-best`, `frugal-tree`, `tallying`,
    or a registered annotator."""
    preset: str | None = None
    """A ready-made crowd whose values fill the keys that the group leaves out."""
    count: int = Field(75, ge=0, le=MAX_PEOPLE)
    """How many."""
    trials: float = Field(600, ge=1, le=MAX_TASKS)
    """The mean number of trials that a member ends up giving under open routing."""
    trials_spread: float = Field(0.4, ge=0, le=3)
    """How much stamina differs between people (standard deviation of its logarithm)."""
    workloads: list[Annotated[float, Field(ge=1, le=MAX_TASKS)]] = Field([], max_length=MAX_PEOPLE)
    """Real people's numbers of answers. Stamina takes their shape, stretched to `trials` and
    `trials_spread`. Empty: it is log-normal."""
    max_answers: Trials | None = None
    """The most that one person gives under any routing, gold included. Unset: no limit."""
    replaced: bool = False
    """Whether a newcomer takes the place of someone who reaches `max_answers`. Not under open
    routing, where no work is left to finish."""
    price: Amount | None = None
    """Of one answer. Unset: `costs.judgment`."""
    sitting: float = Field(300, ge=1, le=MAX_TASKS)
    """The usual number of trials in one sitting."""
    break_hours: Hours = 4.0
    """The mean time between sittings."""
    seconds: float = Field(2.5, gt=0, le=1e6)
    """The median time for a person's first trial."""
    speedup: float = Field(0.0, ge=0, le=1)
    """The power law of practice: trial n takes `seconds` times n to the power of minus this."""
    practised_after: Trials = 300
    """The trial after which people get no faster."""
    seconds_spread: float = Field(0.3, ge=0, le=3)
    """How much speed differs between people (standard deviation of its logarithm)."""
    rank_pull: Share = 0.3
    """The leader returns this much more often and sooner, and the last this much less."""


class Labels(Section):
    """How answers become labels."""

    votes: Votes = 9
    """Answers per task: sampled under open routing, bought under fixed, the most under adaptive."""
    methods: Annotated[list[str], ONE_OR_MORE] = Field(
        ["mean", "worker-llo", "worker-crowd-llo", "pooled"], min_length=1
    )
    """The aggregation methods to compare."""
    resamples: int = Field(1, ge=1, le=1000)
    """Crowds drawn from each contest, whose scores are averaged. One is what a user would get."""
    sizes: list[Votes] | None = Field(None, max_length=100)
    """Crowd sizes for the crowd-size curve. Unset: up to five, from 1 to `votes`."""
    threshold: float | None = Field(None, gt=0, lt=1)
    """A probability above this is labelled positive. Unset: it follows from `[costs]`."""
    flagged_share: Share = 0.0
    """The threshold is lowered until this share of the tasks is labelled positive. Unlike a low
    threshold, that does not depend on how well small probabilities are calibrated."""
    refits: int = Field(0, ge=0, le=20)
    """How often the methods are refitted as gold accumulates, for a curve; each point has twice
    the gold answers of the one before."""


class Costs(Section):
    """Prices, all in the prizes' currency."""

    miss: float = Field(1.0, gt=0, le=1e12)
    """Of labelling a positive task negative."""
    false_alarm: float = Field(1.0, gt=0, le=1e12)
    """Of labelling a negative task positive."""
    judgment: Amount = 0.02
    """Of one answer, gold or production, from a group with no `price` of its own."""
    gold_positive: Amount = 0.0
    """Of obtaining one positive gold task."""
    gold_negative: Amount = 0.0
    """Of obtaining one negative gold task; its rotations are free."""
    hour: Amount = 0.0
    """Of each hour until the last answer. It adds to the total cost, and not to the spend."""
    paid_answers: Literal["all", "used"] | None = None
    """Whether open routing pays for every answer given, or only for the `labels.votes` that are
    used and their share of gold. Unset: `used` in a sweep of `labels.votes`, and else `all`."""

    @property
    def threshold(self) -> float:
        return self.false_alarm / (self.false_alarm + self.miss)

    def of_errors(self, misses: Any, false_alarms: Any) -> Any:
        """The price of so many errors, given as numbers or as arrays."""
        return misses * self.miss + false_alarms * self.false_alarm

    def total(self, spend: Any, hours: Any, error_cost: Any) -> Any:
        return spend + hours * self.hour + error_cost


class Scenario(Section):
    """A contest, the crowd that plays it, and the settings to compare."""

    format: Literal[1, 2] = FORMAT
    """The version of this file format. Format 1 has the first release's people, and so has a file
    that states no format and uses only keys of that release."""
    name: str | None = None
    """The report's title."""
    seed: int = Field(1, ge=0, lt=2**63)
    """The same seed gives the same numbers."""
    replicates: int = Field(20, ge=1, le=1_000_000)
    """Contests per arm."""
    tasks: Tasks = Tasks()
    gold: Gold = Gold()
    monitor: Monitor = Monitor()
    contest: Contest = Contest()
    crowd: dict[str, Group] = Field({"people": Group()}, min_length=1, max_length=1000)
    """Named groups of people. Naming any replaces the default group."""
    labels: Labels = Labels()
    costs: Costs = Costs()
    display: Display = Display()
    adaptive: Adaptive = Adaptive()
    plan: Planning = Planning()
    pilot: Pilot | None = None
    assistant: Assistant | None = None
    review: Review | None = None
    active: Active | None = None
    model: Model | None = None
    sweep: dict[str, list[Any]] = {}
    """Keys and the values to try, crossed; each combination is an arm. Keys joined by commas move
    together, and take a list of values for each step."""
    uncertainty: list[dict[str, float]] = Field([], max_length=10_000)
    """Plausible values of fitted keys, which replicates take in turn. The first table is the
    estimate; a key whose value in the scenario differs from it is taken as certain."""
    undetermined: list[str] = []
    """Keys that a fit's log could not determine, which `labelsim plan` puts to the test."""

    @property
    def threshold(self) -> float:
        return self.labels.threshold or self.costs.threshold

    @property
    def people(self) -> int:
        return sum(group.count for group in self.crowd.values())

    @property
    def period_hours(self) -> float:
        return self.tasks.period_hours or self.contest.hours / max(len(self.tasks.periods), 1)

    def price(self, group: str) -> float:
        """Of one answer from a member of this group."""
        own = self.crowd[group].price
        return self.costs.judgment if own is None else own

    @property
    def mean_price(self) -> float:
        """Of one answer, if everyone gives equally many."""
        shares = {name: group.count / self.people for name, group in self.crowd.items()}
        return sum(share * self.price(name) for name, share in shares.items())

    @property
    def reused_pilot(self) -> Pilot | None:
        return self.pilot if self.pilot is not None and self.pilot.reuse else None

    @property
    def deals_gold(self) -> bool:
        """Whether any trial comes from the gold set."""
        in_blocks = any(block.gold_share for block in self.contest.blocks)
        return bool(self.gold.share or self.contest.qualification or in_blocks)

    @property
    def steered(self) -> bool:
        """Whether a learner chooses the tasks, or a policy chooses what is shown of them."""
        return self.active is not None or self.display.hide != "none"
