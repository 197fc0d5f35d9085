"""Stock ConvLab: the same classes on the release's own scanning database, with nothing cached."""

import copy
from collections.abc import Mapping
from itertools import count
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from multiwoz_gym.cambridge import database
from multiwoz_gym.cambridge.ontology import DATABASE_DOMAINS
from multiwoz_gym.domain.spaces import to_action_masks
from multiwoz_gym.engines.convlab.loader import Release, drawing_from
from multiwoz_gym.seeds import Stream

CONVLAB_3_FACTOR = 1.18
"""How many times faster than `StockEnv` a full install of ConvLab-3 at 2a168fc ran beside it.

The release lacks the database class that ConvLab-3's vectoriser uses, so its older one stands in.
The benchmark multiplies the rate of `StockEnv` by this factor.
"""


def _stock_release() -> Release:
    slow = {"copy": copy, "fuzzywuzzy": SimpleNamespace(fuzz=None)}
    scanning: Any = Release(slow).run("convlab.util.multiwoz.dbquery")
    tables: dict[str, Any] = {
        domain: [{key: cell for key, cell in row.items() if key != "Ref"} for row in rows]
        for domain, rows in database.TABLES.items()
    }

    class GoalDatabase(scanning.Database):
        def __init__(self) -> None:
            self.dbs = {**tables, "taxi": database.TAXIS}

    class VectorizerDatabase(GoalDatabase):
        domains = DATABASE_DOMAINS

        def query(self, domain: str, state: Any, topk: int) -> list[database.Entity]:
            """The release's scan, stopped at `topk` rows as the vectoriser's own database is."""
            pairs = state[domain].items() if isinstance(state, Mapping) else state
            constraints = database.as_columns(domain, pairs)
            if domain in ("taxi", "hospital", "police"):
                return super().query(domain, constraints)[:topk]
            # The scan copies each row that it finds. Emptying its list then makes it end.
            rows, found = tables[domain].copy(), count(1)

            def copy_and_count(row: database.Entity) -> database.Entity:
                if next(found) == topk:
                    rows.clear()
                return copy.deepcopy(row)

            scanning.deepcopy = copy_and_count
            try:
                return scanning.Database.query(
                    SimpleNamespace(dbs={domain: rows}), domain, constraints
                )
            finally:
                scanning.deepcopy = copy.deepcopy

    return Release(
        {
            **slow,
            "convlab.util.multiwoz.dbquery": SimpleNamespace(Database=GoalDatabase),
            "data.unified_datasets.multiwoz21.database": SimpleNamespace(
                Database=VectorizerDatabase
            ),
        }
    )


class _User:
    """What ConvLab's `PipelineAgent` does for a user with no language modules."""

    def __init__(self, policy: Any) -> None:
        self.policy = policy
        self.init_session = policy.init_session
        self.is_terminated = policy.is_terminated

    def response(self, acts: Any) -> Any:
        self.heard, self.said = acts, self.policy.predict(acts)
        return self.said

    def get_in_da(self) -> Any:
        return self.heard

    def get_out_da(self) -> Any:
        return self.said


class StockEnv:
    """Just enough of Gymnasium's interface for the benchmark's loop."""

    def __init__(self) -> None:
        module = _stock_release().module
        user = module("convlab.policy.rule.multiwoz.policy_agenda_multiwoz")
        self.environment = module("convlab.dialog_agent.env").Environment(
            None,
            _User(user.UserPolicyAgendaMultiWoz()),
            None,
            module("convlab.dst.rule.multiwoz.dst").RuleDST(),
            module("convlab.evaluator.multiwoz_eval").MultiWozEvaluator(),
        )
        self.vectorizer = module("convlab.policy.vector.vector_binary").VectorBinary(
            use_masking=True, manually_add_entity_names=False
        )
        self.vectorizer.always_inform_booking_reference = True
        self.stream = Stream(0)

    def reset(self, seed: int | None = None) -> tuple[NDArray[Any], dict[str, Any]]:
        """Start a dialogue, and return its first observation.

        :param seed: Ignored: every instance plays the same goals.
        """
        with drawing_from(self.stream):
            return self._observe(self.environment.reset()), {}

    def step(self, action: NDArray[Any]) -> tuple[NDArray[Any], float, bool, bool, dict[str, Any]]:
        """Play a turn, and return Gymnasium's five values.

        :param action: A 0 or a 1 for each act.
        """
        with drawing_from(self.stream):
            acts = self.vectorizer.action_devectorize(action * self.legal_acts)
            state, reward, terminated = self.environment.step(acts)
            return self._observe(state), reward, terminated, False, {}

    def action_masks(self) -> NDArray[np.bool_]:
        """Return the mask as sb3-contrib wants it."""
        return to_action_masks(self.legal_acts)

    def _observe(self, state: dict[str, Any]) -> NDArray[np.float32]:
        observation, penalties = self.vectorizer.state_vectorize(state)
        self.legal_acts = penalties == 0
        return observation.astype(np.float32)
