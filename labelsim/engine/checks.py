"""Settings that are fine alone but wrong together, and names that nothing answers to."""

from labelsim.analysis.methods import METHODS
from labelsim.engine.active.steering import check_steering
from labelsim.engine.tasks.images import check_images
from labelsim.engine.tasks.tables import check_table
from labelsim.scenarios.errors import ScenarioError, unknown
from labelsim.scenarios.schema import MAX_PEOPLE, Scenario
from labelsim.sim.feasibility import most_votes
from labelsim.sim.routing import ROUTERS

MAX_SAMPLED_ANSWERS = 300_000_000
MAX_GOLD_ALONE = 10_000
_NEEDS_DATA = {
    "target": ["table"],
    "ignore": ["table"],
    "levels": ["table"],
    "positive": ["table", "images"],
    "difficulty": ["images"],
}


def check(scenario: Scenario) -> None:
    """Check one resolved arm."""
    _check_names(scenario)
    _check_crowd(scenario)
    _check_size(scenario)
    _check_gold(scenario)
    _check_blocks(scenario)
    _check_periods(scenario)
    _check_data(scenario)


def _check_names(scenario: Scenario) -> None:
    methods, routing = scenario.labels.methods, scenario.contest.routing
    for method in methods:
        if method not in METHODS:
            raise ScenarioError(f"labels.methods: {unknown('method', method, METHODS.names())}")
        if methods.count(method) > 1:
            raise ScenarioError(f"labels.methods: {method!r} is listed twice; remove one")
    if routing != "open" and routing not in ROUTERS:
        known = ["open", *ROUTERS.names()]
        raise ScenarioError(f"contest.routing: {unknown('routing', routing, known)}")


def _check_crowd(scenario: Scenario) -> None:
    people, votes = scenario.people, scenario.labels.votes
    if not 0 < people <= MAX_PEOPLE:
        raise ScenarioError(f"the crowd's count is {people:,}; give it 1 to {MAX_PEOPLE:,} people")
    if scenario.contest.routing == "fixed" and votes > people:
        raise ScenarioError(
            f"labels.votes is {votes}, but the crowd has only {people} "
            f"{'person' if people == 1 else 'people'} and nobody answers a task twice; "
            "lower labels.votes or raise the crowd's count"
        )
    room = most_votes(scenario, scenario.gold.share)
    if scenario.contest.routing == "fixed" and votes > room:
        raise ScenarioError(
            f"labels.votes is {votes}, but with its max_answers the crowd can give a task only "
            f"about {room:.3g} answers beside the gold; raise the crowd's count or max_answers, "
            "set its replaced = true, or lower labels.votes"
        )
    if any(size > votes for size in scenario.labels.sizes or ()):
        raise ScenarioError(f"labels.sizes cannot exceed labels.votes = {votes}; lower them")


def _check_size(scenario: Scenario) -> None:
    labels = scenario.labels
    tasks = (scenario.tasks.count or 0) + (scenario.gold.count or 0)
    if tasks * min(labels.votes, scenario.people) * labels.resamples > MAX_SAMPLED_ANSWERS:
        raise ScenarioError(
            f"tasks x labels.votes x labels.resamples exceeds {MAX_SAMPLED_ANSWERS:,}; lower one"
        )


def _check_gold(scenario: Scenario) -> None:
    if scenario.gold.share + scenario.monitor.share > 0.95:
        raise ScenarioError("the gold and monitor shares add up to more than 0.95; lower one")
    if scenario.monitor.share and scenario.tasks.from_data:
        raise ScenarioError("monitor.share works without a table or images only; set it to 0")
    if scenario.reused_pilot and (scenario.monitor.share or scenario.tasks.from_data):
        raise ScenarioError("pilot.reuse works without a monitor, table or images only; unset it")
    if scenario.contest.min_score and not (scenario.deals_gold or scenario.monitor.share):
        raise ScenarioError("contest.min_score needs gold to score people on; raise gold.share")


def _check_blocks(scenario: Scenario) -> None:
    for number, block in enumerate(scenario.contest.blocks):
        key = f"contest.blocks.{number}"
        if (block.gold_share or 0) + scenario.monitor.share > 1:
            raise ScenarioError(f"{key}.gold_share and monitor.share add up to over 1; lower one")
        for group in block.groups:
            if group not in scenario.crowd:
                raise ScenarioError(f"{key}.groups: {unknown('group', group, scenario.crowd)}")
        if block.prevalence is not None and scenario.contest.routing != "open":
            raise ScenarioError(
                f"{key}.prevalence needs open routing; for a stream whose prevalence changes "
                "under any routing, set tasks.periods instead"
            )
        if block.prevalence is not None and scenario.tasks.periods:
            raise ScenarioError(f"{key}.prevalence and tasks.periods cannot both be set")
    for group in scenario.crowd:
        own = [block for block in scenario.contest.blocks if group in (block.groups or [group])]
        trials = sum(block.trials * block.repeat for block in own)
        gold = sum(block.trials * block.repeat * (block.gold_share or 0) for block in own)
        if trials * scenario.contest.cycles > MAX_GOLD_ALONE and round(gold / trials, 9) > 0.95:
            raise ScenarioError(
                f"contest.blocks are over 95% gold for more than {MAX_GOLD_ALONE:,} trials, so "
                "hardly a task would be labelled; add a block with less gold, or shorten them"
            )


def _check_periods(scenario: Scenario) -> None:
    periods, routing = scenario.tasks.periods, scenario.contest.routing
    if not periods:
        return
    if not scenario.period_hours:
        raise ScenarioError("tasks.periods need time; set tasks.period_hours or contest.hours")
    last = scenario.period_hours * (len(periods) - 1)
    if routing == "open" and last and last >= scenario.contest.hours:
        raise ScenarioError(
            f"the last of tasks.periods is posted at hour {last:g}, when people have stopped "
            f"arriving; raise contest.hours to {last + scenario.period_hours:g}"
        )
    if routing != "open" and not hasattr(ROUTERS[routing], "queue"):
        raise ScenarioError(
            f"tasks.periods need a routing policy with a `queue` method, which {routing!r} lacks; "
            "see docs/how-to/extend.md"
        )


def _check_data(scenario: Scenario) -> None:
    tasks = scenario.tasks
    if tasks.table is not None and tasks.images is not None:
        raise ScenarioError("tasks.table and tasks.images cannot both be set; remove one")
    for key, needs in _NEEDS_DATA.items():
        if getattr(tasks, key) and all(getattr(tasks, source) is None for source in needs):
            raise ScenarioError(
                f"tasks.{key} needs tasks.{' or tasks.'.join(needs)}; set or remove it"
            )
    if tasks.table is not None:
        check_table(scenario)
    if tasks.images is not None or scenario.model is not None:
        check_images(scenario)
    if scenario.review is not None and scenario.active is not None:
        raise ScenarioError("[review] does not work with [active]; remove one")
    if scenario.steered:
        check_steering(scenario)
