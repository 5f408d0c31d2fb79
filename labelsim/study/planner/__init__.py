"""Finding the cheapest policy that keeps a user's limits."""

from labelsim.study.planner.planning import plan
from labelsim.study.planner.result import Plan

__all__ = ["Plan", "plan"]
