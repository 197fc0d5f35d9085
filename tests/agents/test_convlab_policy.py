"""Our agents inside the release's own `PipelineAgent` and `BiSession`."""

import copy

import pytest

from multiwoz_agents import load
from multiwoz_agents.convlab_policy import ConvLabPolicy
from multiwoz_gym.engines.convlab.loader import Release, drawing_from
from multiwoz_gym.seeds import Stream


@pytest.mark.parametrize("name", ["rules", "ppo-bc"])
def test_a_wrapped_agent_succeeds_in_a_convlab_session(name):
    if name != "rules":
        pytest.importorskip("sb3_contrib")
    module = Release({"copy": copy}).module
    pipeline = module("convlab.dialog_agent.agent").PipelineAgent
    agenda = module("convlab.policy.rule.multiwoz.policy_agenda_multiwoz")
    evaluator = module("convlab.evaluator.multiwoz_eval").MultiWozEvaluator()
    tracker, successes = module("convlab.dst.rule.multiwoz.dst").RuleDST(), 0
    with drawing_from(Stream(0)):
        system = pipeline(None, tracker, ConvLabPolicy(load(name)), None, name="sys")
        user = pipeline(None, None, agenda.UserPolicyAgendaMultiWoz(), None, name="user")
        session = module("convlab.dialog_agent.session").BiSession(system, user, None, evaluator)
        for _ in range(100):
            session.init_session()
            said, over = [], False
            while not over:
                said, _, over, _ = session.next_turn(said)
            successes += evaluator.task_success()
    assert successes >= 94
