"""Adaptive routing: buy answers until a task is settled, from the people who have proved best."""

from labelsim.sim.adaptive.router import AdaptiveVotes

__all__ = ["AdaptiveVotes"]
