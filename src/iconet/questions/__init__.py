"""The questions that a model answers. Each is a summary of scenarios, and the same for every method."""

from iconet.questions._case import Case
from iconet.questions._change import Change, Step, Values
from iconet.questions._counterfactual import Group, each_group, groups
from iconet.questions._doses import dose_response
from iconet.questions._effect import effect
from iconet.questions._for_each import ForEach
from iconet.questions._goal import Goal, usual_goal
from iconet.questions._grouping import grouping
from iconet.questions._people import what_if
from iconet.questions._population import NOTICEABLE, population
from iconet.questions._priorities import Priority, priorities
from iconet.questions._recourse import CHANCE_NOTE, IF_ASSUMED, SELF_HARM_NOTE, planned
from iconet.questions._sensitivity import sensitivity
from iconet.questions._twins import twins

__all__ = [
    "CHANCE_NOTE",
    "IF_ASSUMED",
    "NOTICEABLE",
    "SELF_HARM_NOTE",
    "Case",
    "Change",
    "ForEach",
    "Goal",
    "Group",
    "Priority",
    "Step",
    "Values",
    "dose_response",
    "each_group",
    "effect",
    "grouping",
    "groups",
    "planned",
    "population",
    "priorities",
    "sensitivity",
    "twins",
    "usual_goal",
    "what_if",
]
