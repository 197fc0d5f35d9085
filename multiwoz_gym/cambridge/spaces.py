"""Cambridge's actions and observations, for the code that plays no other world."""

import hashlib

from multiwoz_gym.cambridge.world import CAMBRIDGE

SYSTEM_ACTS, USER_ACTS = CAMBRIDGE.system_acts, CAMBRIDGE.user_acts
ACTION_NAMES, OBSERVATION_NAMES = CAMBRIDGE.action_names, CAMBRIDGE.observation_names
SHORT_NAMES = tuple(act.short_name for act in SYSTEM_ACTS)
ACTS_HASH = hashlib.sha256("\n".join(map(str, SYSTEM_ACTS + USER_ACTS)).encode()).hexdigest()
FEATURES = CAMBRIDGE.features
ACTION_SIZE, OBSERVATION_SIZE = len(SYSTEM_ACTS), len(FEATURES)
USER_BITS, SYSTEM_BITS, FILLED_BITS, MATCH_BITS = map(
    CAMBRIDGE.section, ("user", "system", "filled", "matches")
)
MATCH_LEVELS = {name: CAMBRIDGE.domains[name].match_levels for name in CAMBRIDGE.observed_domains}

acts_to_action, action_to_acts = CAMBRIDGE.acts_to_action, CAMBRIDGE.action_to_acts
observation_space, action_space = CAMBRIDGE.observation_space, CAMBRIDGE.action_space
