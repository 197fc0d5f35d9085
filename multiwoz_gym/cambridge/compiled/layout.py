"""Cambridge's records, which just fit it and have room for ConvLab's user and evaluator."""

from multiwoz_gym.cambridge.codes import DOMAIN_NAMES, SLOT_NAMES
from multiwoz_gym.cambridge.spaces import ACTION_SIZE, FILLED_BITS, OBSERVATION_SIZE
from multiwoz_gym.domain.codes import GENERAL
from multiwoz_gym.engines.compiled.layout import Layout, act_list, constraints_type, record

GUIDES_PER_OPTION = 4  # How finely a table says where the search for a weighted option begins.
_WISHES = 10  # A hotel goal that asks for everything.

# What the evaluator has noted about one domain. `answers` runs beside the goal's requests.
_NOTES = record(informed_slots="i4", booked_row="i2", booked_right="?", answers=("u2", _WISHES))
_AGENDA_USER = record(
    domain="i2",
    pushes="i2",
    is_v1="?",
    answered_slots=("i4", len(DOMAIN_NAMES)),
    shuffled=constraints_type(_WISHES, "i4", "u2"),
    # For each domain, the slots that the agenda tells and those that it asks for.
    queued=(record(slots="i4"), (len(DOMAIN_NAMES), 2)),
    agenda=act_list("u2", 96),  # No act is on it twice, and a user has fewer than this.
)

LAYOUT = Layout(
    slots=len(SLOT_NAMES),
    wishes=_WISHES,
    system_acts=ACTION_SIZE,
    user_acts=32,
    state_bits=OBSERVATION_SIZE - FILLED_BITS.start + 1,
    slot_set="i4",
    value="u2",
    row="i2",
    own_fields={"invalid_informs": "i4", "notes": (_NOTES, GENERAL), "user": _AGENDA_USER},
)
