"""The questions that a model answers. Each is a summary of scenarios, and the same for every estimator.

`_abduction`, `_action` and `_prediction` are Pearl's three steps for a group of people. `_imputations` and `_summaries`
weigh and average what they give, and `_result` holds the answer.
"""

from iconet.questions._abduction import Group, each_group, groups
from iconet.questions._case import Case
from iconet.questions._change import Change, Step, Values
from iconet.questions._doses import dose_response
from iconet.questions._effect import effect
from iconet.questions._figures import MODELLED, act
from iconet.questions._forecast import for_each_row, forecast, time_ahead
from iconet.questions._goal import Goal, usual_goal
from iconet.questions._grouping import grouping
from iconet.questions._history import latest, model_of_waves, unscored
from iconet.questions._levers import Plans
from iconet.questions._people import factor, predict, what_if
from iconet.questions._population import NOTICEABLE, population
from iconet.questions._prediction import Counterfactuals
from iconet.questions._priorities import Priority, priorities
from iconet.questions._recourse import AMONG_CHANGERS, IF_ASSUMED, recourse
from iconet.questions._result import Asked, Result
from iconet.questions._sensitivity import sensitivity
from iconet.questions._summaries import nearest_interval
from iconet.questions._twins import twins

__all__ = [
    "AMONG_CHANGERS",
    "IF_ASSUMED",
    "MODELLED",
    "NOTICEABLE",
    "Asked",
    "Case",
    "Change",
    "Counterfactuals",
    "Goal",
    "Group",
    "Plans",
    "Priority",
    "Result",
    "Step",
    "Values",
    "act",
    "dose_response",
    "each_group",
    "effect",
    "factor",
    "for_each_row",
    "forecast",
    "grouping",
    "groups",
    "latest",
    "model_of_waves",
    "nearest_interval",
    "population",
    "predict",
    "priorities",
    "recourse",
    "sensitivity",
    "time_ahead",
    "twins",
    "unscored",
    "usual_goal",
    "what_if",
]
