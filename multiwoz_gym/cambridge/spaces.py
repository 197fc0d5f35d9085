"""Cambridge's actions and observations, for the code that plays no other world."""

import hashlib

from multiwoz_gym.cambridge.world import CAMBRIDGE

SYSTEM_ACTS = CAMBRIDGE.system_acts
"""The act that each entry of an action stands for."""
USER_ACTS = CAMBRIDGE.user_acts
"""The user's acts, in the order of the observation's first entries."""
ACTION_NAMES = CAMBRIDGE.action_names
"""A name for each entry of an action."""
OBSERVATION_NAMES = CAMBRIDGE.observation_names
"""A name for each entry of an observation."""
ACTS_HASH = hashlib.sha256("\n".join(map(str, SYSTEM_ACTS + USER_ACTS)).encode()).hexdigest()
FEATURES = CAMBRIDGE.features
ACTION_SIZE, OBSERVATION_SIZE = len(SYSTEM_ACTS), len(FEATURES)
USER_BITS, SYSTEM_BITS, FILLED_BITS = map(CAMBRIDGE.section, ("user", "system", "filled"))
MATCH_LEVELS = {name: CAMBRIDGE.domains[name].match_levels for name in CAMBRIDGE.observed_domains}

acts_to_action = CAMBRIDGE.acts_to_action
"""Cambridge's [`World.acts_to_action`][multiwoz_gym.World.acts_to_action]."""
action_to_acts = CAMBRIDGE.action_to_acts
"""Cambridge's [`World.action_to_acts`][multiwoz_gym.World.action_to_acts]."""
