"""The shortcuts around ConvLab's functions give what the functions themselves would."""

from multiwoz_gym.engines.convlab import classes
from multiwoz_gym.engines.convlab.loader import Release


def test_the_user_makes_of_a_value_what_convlabs_own_does():
    module = Release().module("convlab.policy.rule.multiwoz.policy_agenda_multiwoz")
    stock = module.UserPolicyAgendaMultiWoz
    for domain, slots in stock.stand_value_dict.items():
        for slot, values in slots.items():
            for value in (*values[:5], values[-1].upper(), "none"):
                for intent in ("inform", "request"):
                    act = domain, intent, slot, value
                    assert classes.user_match(*act) == stock._normalize_value(*act)
