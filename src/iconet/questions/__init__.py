"""The questions that a model answers. Each is a summary of scenarios, and the same for every estimator.

`_abduction`, `_action` and `_prediction` are Pearl's three steps for a group of people. `_imputations` and `_summaries`
weigh and average what they give, and `_result` holds the answer. Questions about many people at once are in `averages`.
"""

from iconet.questions._abduction import Group, each_group, groups
from iconet.questions._change import Change, Step, Values
from iconet.questions._figures import MODELLED, NOTICEABLE, act
from iconet.questions._forecast import for_each_row, forecast, time_ahead
from iconet.questions._goal import Goal, usual_goal
from iconet.questions._history import latest, model_of_waves, unscored
from iconet.questions._levers import Plans
from iconet.questions._people import factor, predict, what_if
from iconet.questions._prediction import Counterfactuals
from iconet.questions._priorities import Priority, priorities
from iconet.questions._recourse import AMONG_CHANGERS, IF_ASSUMED, recourse
from iconet.questions._result import Asked, Result
from iconet.questions._summaries import nearest_interval
from iconet.questions._twins import twins
from iconet.questions.averages import By, Cases, Cuts, dose_response, effect, mediation, population, sensitivity

__all__ = [
    "AMONG_CHANGERS",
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
    "groups",
    "latest",
    "mediation",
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
