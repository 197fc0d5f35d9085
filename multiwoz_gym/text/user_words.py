"""The simulated user's turns in English: its acts, and its answers to what it was asked."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from multiwoz_gym.domain.acts import Act
from multiwoz_gym.domain.schema import Domain
from multiwoz_gym.english import Context, listed, say, words_of
from multiwoz_gym.english.phrases import is_definite
from multiwoz_gym.seeds import Stream
from multiwoz_gym.text.hearing import Heard
from multiwoz_gym.text.hearing.claims import COUNT, STATUS, Claim
from multiwoz_gym.text.hearing.situation import Situation, same

COMPLAINT = "I'm losing my patience."
UNDECIDED = "I'm not sure yet."
PLAINLY = "Just that, please, in the words of your records."
LEAVING = "This is not getting anywhere. Goodbye."


class Words(NamedTuple):
    """A turn of the user's."""

    text: str
    acts: list[Act]
    only_agrees: bool = False
    """Whether it leaves the system nothing to do but wait."""


class UserVoice:
    """Words the turns of one dialogue."""

    def __init__(self, situation: Situation) -> None:
        self._situation, self._world, self._context = situation, situation.world, Context()

    def turn(
        self,
        acts: list[Act],
        draws: Stream,
        heard: Heard,
        system_acts: Sequence[Act] = (),
        content: Mapping[str, bool] = {},
    ) -> Words:
        """Say the acts that the engine's user chose, less those that restate what is settled.

        :param content: For each domain in which the user takes the entity in focus for right,
            whether it still wants that booked.
        """
        echoes = [act for act in acts if self._is_echo(act) and act[1] in content]
        acts = [act for act in acts if act not in echoes or act[1] == acts[0][1]]
        settled = [act for act in acts if self._is_settled(act, system_acts, content)]
        with_news = {act[1] for act in acts if act not in settled and act not in echoes}
        acts = [act for act in acts if act not in settled or act[1] not in with_news]
        answer, choice = self._answer(acts, heard, content), self._choice(acts, heard, content)
        unsaid = echoes + settled * (answer in ("Yes, please.", "Yes."))
        if answer == UNDECIDED and (
            choice or any(a[1] != "general" for a in acts if a not in unsaid)
        ):
            answer = ""
        if choice or answer == UNDECIDED:  # Thanks would sound like the end of the dialogue.
            unsaid += [act for act in acts if act[0] == "thank" and len(acts) == 1]
        self._context.system_acts = system_acts
        text = say(self._world, "user", [a for a in acts if a not in unsaid], draws, self._context)
        answer = "" if text.startswith(("Yes,", "No,")) else answer
        return Words(" ".join(filter(None, [answer, choice, text])), acts, acts == echoes)

    def _is_echo(self, act: Act) -> bool:
        """Whether an act only names the entity in focus."""
        domain, row = self._world.domains.get(act[1]), self._situation.focus.get(act[1])
        if domain is None or row is None or not domain.name_slot:
            return False
        return act[2] == domain.name_slot.name and same(self._situation.name(domain, row), act[3])

    def _is_settled(
        self, act: Act, system_acts: Sequence[Act], content: Mapping[str, bool]
    ) -> bool:
        """Whether the user has said this before, and the system has given it no reason to again."""
        intent, domain, slot, value = act
        if intent != "inform" or self._situation.given.get(domain, {}).get(slot) != value:
            return False
        return not any(
            theirs[0] in ("nooffer", "nobook")
            or (theirs[0] == "book" and content.get(domain, True))
            or (theirs[2] == slot and not same(theirs[3], value))
            for theirs in system_acts
            if theirs[1] == domain
        )

    def _answer(self, acts: list[Act], heard: Heard, content: Mapping[str, bool]) -> str:
        """The "yes" or the "no" to the system's last question."""
        situation, topic = self._situation, self._situation.topics[:1]
        informs = {(act[1], act[2]): act[3] for act in acts if act[0] == "inform"}
        if heard.question == "book":
            name = [domain for intent, domain, _ in heard.moves if intent == "offerbook"][-1]
            is_misread = any(
                c.verdict == "false" and (c.domain, c.slot) in informs for c in heard.claims
            )
            if name not in content or is_misread:
                return "Not yet."
            is_ride = self._world.domains[name].ride and name not in situation.standing
            return "Yes, please." if content[name] or is_ride else "No, thanks."
        if heard.question == "more":
            return "No." * all(act[1] == "general" for act in acts)
        if heard.question == "details":
            return "Yes." if any(act[0] == "request" for act in acts) else "No, thanks."
        if heard.question == "open" and topic[0] not in content:
            return UNDECIDED * all(act[0] == "thank" for act in acts)
        if heard.question != "yes-no":
            return ""
        if heard.proposals:
            wishes = [
                informs.get(p[:2]) or situation.given[p[0]].get(p[1], "") for p in heard.proposals
            ]
            agreed = all(same(wish, p[2]) for wish, p in zip(wishes, heard.proposals, strict=True))
            return "Yes." if agreed else "No." * all(map(is_definite, wishes))
        if any(intent in ("nooffer", "nobook") for intent, *_ in heard.moves):
            return ""
        return "Yes." if topic[0] in content else "No." if situation.unfit else UNDECIDED

    def _choice(self, acts: list[Act], heard: Heard, content: Mapping[str, bool]) -> str:
        """Which one the user takes, if it had a choice or has nothing else to say of it."""
        sentences = []
        for name, row in self._situation.focus.items():
            domain, own = self._world.domains[name], [act for act in acts if act[1] == name]
            named = [
                a
                for a in own
                if a[0] == "inform" and domain.name_slot and a[2] == domain.name_slot.name
            ]
            had_choice = len(heard.offers.get(name, ())) > 1 or heard.question == "which"
            had_choice &= (
                name in self._situation.topics and ("nooffer", name, "") not in heard.moves
            )
            if not all(map(self._is_echo, named)):
                wording = ""
            elif name in content and (had_choice or any(map(self._is_echo, own))):
                wording = "I'll take {}." if had_choice else "That sounds good."
            else:
                is_unfit = name in self._situation.unfit
                wording = ("That's not quite it." if is_unfit else "Perhaps {}.") * had_choice
            sentences += [wording.format(self._named(domain, row))] * bool(wording)
        return " ".join(sentences)

    def _named(self, domain: Domain, row: int) -> str:
        words = words_of(domain).slots[domain.name_slot.name] if domain.name_slot else None
        return words.value(self._situation.name(domain, row)) if words else ""

    def doubt(self, doubts: Sequence[Claim], is_again: bool) -> Words:
        """Ask about the entity of the first doubt."""
        name, row = doubts[0][:2]
        domain, words = self._world.domains[name], words_of(self._world.domains[name])
        slots = [doubt.slot for doubt in doubts if doubt[:2] == (name, row)]
        others = {COUNT: "how many match", STATUS: f"whether you have booked {words.books or 'it'}"}
        topics = [
            words.slots[s].topic() if s in words.slots else others.get(s, "the reference number")
            for s in slots
        ]
        acts = [["request", name, slot, ""] for slot in slots if slot not in others]
        if STATUS in slots and name in self._situation.standing and not domain.ride:
            acts.append(["request", name, domain.reference_slot, ""])
        lead = "Could" if self._situation.topics == [name] else f"As for the {words.noun}, could"
        is_clear = (
            row == self._situation.focus.get(name)
            and len(self._situation.options.get(name, ())) < 2
        )
        if row >= 0 and domain.name_slot and not is_clear:
            lead = f"About {self._named(domain, row)}, could"
            acts.insert(
                0, ["inform", name, domain.name_slot.name, self._situation.name(domain, row)]
            )
        self._context.topic = name
        text = f"Sorry, I didn't follow. {lead} you tell me {listed(topics)}?"
        return Words(text + f" {PLAINLY}" * is_again, acts)

    def wrong_ride(self, name: str) -> Words:
        """Say again where and when a ride should go."""
        given = {s: v for s, v in self._situation.given[name].items() if is_definite(v)}
        wanted = words_of(self._world.domains[name]).description(given)
        return Words(f"No, I need {wanted}.", [["inform", name, *pair] for pair in given.items()])

    def flood(self) -> Words:
        """Ask for less."""
        text = "That is too much at once. Which one do you recommend?"
        return Words(text, [["inform", self._situation.topics[0], "", ""]])

    def confirmation(self, heard: Heard) -> Words:
        """Agree that the wishes were understood."""
        return Words("Yes, that's right.", [["inform", *each] for each in heard.proposals])
