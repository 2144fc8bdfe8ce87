"""A short episode sees little of a large model, and a question on features needs only that part."""

from dataclasses import replace

import numpy as np

from irlid.model.derive import keep_pairs, keep_states
from irlid.problem.question import Question
from irlid.problem.reward_space import FeatureRewards
from irlid.problem.setting import Setting
from irlid.tuning import Tuning

MOST_SEEN = 0.25  # of the pairs


def seen_part(question: Question, tuning: Tuning) -> Question | None:
    """The question without the pairs that are not seen, if they are most. It has the same
    solutions, as those are combinations of features."""
    rewards = question.rewards
    if question.n_pairs < tuning.cut_from_pairs or len(question.settings) != 1:
        return None
    if not isinstance(rewards, FeatureRewards) or rewards.known is not None:
        return None
    (setting,) = question.settings
    if setting.positions is not None or setting.is_saturated or setting.sees_all:
        return None
    is_seen, distance = ~question.unseen, setting.dynamics.distance
    if not 0 < np.count_nonzero(is_seen) <= MOST_SEEN * question.n_pairs:
        return None
    near = (distance >= 0) & (distance <= setting.horizon)
    dynamics = keep_states(keep_pairs(setting.dynamics, is_seen), near)
    features = rewards.all_features.rows(np.flatnonzero(is_seen))
    return Question(
        (Setting(dynamics, setting.horizon, setting.discount),),
        replace(rewards, pairs=dynamics, all_features=features),
        question.precision,
    )
