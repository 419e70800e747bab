"""The questions that a model answers. Each is a summary of scenarios, and the same for every estimator.

`_abduction`, `_action` and `_prediction` are Pearl's three steps for a group of people. `_imputations` and `_summaries`
weigh and average what they give, and `_result` holds the answer. Questions about many people at once are in `averages`.
"""

from iconet.questions._abduction import Group, each_group, groups
from iconet.questions._change import Change, Step, Values
from iconet.questions._figures import MODELLED, NOTICEABLE, act
from iconet.questions._goal import Goal, usual_goal
from iconet.questions._people import factor, predict, what_if
from iconet.questions._prediction import Counterfactuals
from iconet.questions._priorities import Priority, priorities
from iconet.questions._recourse import IF_ASSUMED, recourse
from iconet.questions._result import Asked, Result
from iconet.questions._twins import twins
from iconet.questions.averages import By, Cases, Cuts, dose_response, effect, mediation, population, sensitivity

__all__ = [
    "IF_ASSUMED",
    "MODELLED",
    "NOTICEABLE",
    "Asked",
    "By",
    "Cases",
    "Change",
    "Counterfactuals",
    "Cuts",
    "Goal",
    "Group",
    "Priority",
    "Result",
    "Step",
    "Values",
    "act",
    "dose_response",
    "each_group",
    "effect",
    "factor",
    "groups",
    "mediation",
    "population",
    "predict",
    "priorities",
    "recourse",
    "sensitivity",
    "twins",
    "usual_goal",
    "what_if",
]
