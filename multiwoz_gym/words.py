"""Acts in English, said by ConvLab's template generator."""

import re
import zlib
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any, NamedTuple

from multiwoz_gym.cambridge.bundle import bundled_json
from multiwoz_gym.cambridge.ontology import SLOTS
from multiwoz_gym.domain.acts import Act
from multiwoz_gym.engines.convlab.loader import RELEASE, drawing_from
from multiwoz_gym.engines.convlab.names import original_slot
from multiwoz_gym.errors import InputError
from multiwoz_gym.seeds import Stream

SPEAKERS = ("user", "system")
TEMPLATE_SETS = ("all", "dev", "test")
_PLACEHOLDER = re.compile(r"#\w+-\w+-([\w-]+)#")
_BOOKING_SLOTS = (*SLOTS["hotel"], "book time")
# The templates are older than the acts' names: the booking of a room or a table was a domain.
_RENAMED_INTENTS = {("booking", "inform"): "offerbook", ("train", "offerbooked"): "book"}


class MinedTemplate(NamedTuple):
    """A turn of the corpus, with placeholders such as `#price range#` for its values."""

    speaker: str
    domain: str
    intent: str
    slots: tuple[str, ...]
    text: str


def say(
    acts: Sequence[Sequence[str]], speaker: str, rng: Stream | None = None, templates: str = "all"
) -> str:
    """Return one turn in English. An act with no wording says nothing.

    :param acts: The turn's acts, each as `[intent, domain, slot, value]`.
    :param speaker: Either `user` or `system`.
    :param rng: Chooses among the wordings. Without it, the same ones are always chosen.
    :param templates: `all`, the third that is set aside for tuning (`dev`), or the rest (`test`).
    """
    generator = _generator(speaker, templates)
    # A taxi has no reference, and the generator would apologise for that with every booking.
    sayable = [_as_the_templates_name(*act) for act in acts if tuple(act[1:3]) != ("taxi", "ref")]
    with drawing_from(rng or Stream(0)):
        try:
            return " ".join(generator.generate(sayable).split())
        except KeyError as error:
            raise InputError(f"The templates have no word for the slot {error}.") from error


def manual_templates() -> Iterator[str]:
    """Yield the templates that `say` draws from, with `#` for the value."""
    for speaker in SPEAKERS:
        for by_slot in _manual(speaker, "all").values():
            for templates in by_slot.values():
                yield from (_PLACEHOLDER.sub("#", template) for template in templates)


def mined_templates() -> Iterator[MinedTemplate]:
    """Yield ConvLab's `auto` templates, mined from all splits of the corpus. `say` uses none."""
    for speaker in SPEAKERS:
        for kind, by_slots in _bundled("auto", speaker).items():
            domain, intent = kind.lower().split("-")
            intent = _RENAMED_INTENTS.get((domain, intent), intent)
            slots = _BOOKING_SLOTS if domain == "booking" else SLOTS.get(domain, ())
            names = {original_slot(domain, slot).lower(): slot for slot in ("", *slots)}
            for key, texts in by_slots.items():
                originals = key.lower().split(";")[:-1]
                if names.keys() >= set(originals):
                    said = tuple(names[original] for original in originals)
                    for text in texts:
                        yield MinedTemplate(speaker, domain, intent, said, _renamed(text, names))


def _renamed(template: str, names: dict[str, str]) -> str:
    return _PLACEHOLDER.sub(lambda found: f"#{names.get(found[1].lower(), 'other')}#", template)


def _as_the_templates_name(intent: str, domain: str, slot: str, value: str) -> Act:
    """Under their present names, ConvLab's generator would pass over bookings in silence."""
    if intent in ("book", "nobook"):
        domain = "booking"
    elif intent == "offerbook" and domain != "train":
        intent, domain = "inform", "booking"
    elif intent == "nooffer" and value in ("no", "dontcare"):
        # For these values it would say "I don't need..." or "I don't care", whatever the intent.
        slot = value = "none"
    return [intent, domain, slot, str(value)]


@cache
def _generator(speaker: str, templates: str) -> Any:
    if speaker not in SPEAKERS:
        raise InputError(f"There is no speaker {speaker!r}; choose 'user' or 'system'.")
    if templates not in TEMPLATE_SETS:
        raise InputError(f"There are no {templates!r} templates; choose from {TEMPLATE_SETS}.")
    generator = RELEASE.module("convlab.nlg.template.multiwoz.nlg").TemplateNLG(speaker == "user")
    setattr(generator, f"manual_{speaker}_template", _manual(speaker, templates))
    return generator


def _bundled(mode: str, speaker: str) -> dict[str, dict[str, list[str]]]:
    return bundled_json(f"nlg/template/multiwoz/{mode}_{speaker}_template_nlg.json")


def _manual(speaker: str, templates: str) -> dict[str, dict[str, list[str]]]:
    # A few placeholders are misspelt, and would be left in the sentence.
    return {
        kind.lower(): {
            slot.lower(): [
                _PLACEHOLDER.sub(f"#{kind}-{slot}#".upper(), text)
                for text in _part(texts, templates)
            ]
            for slot, texts in by_slot.items()
        }
        for kind, by_slot in _bundled("manual", speaker).items()
    }


def _part(texts: list[str], templates: str) -> list[str]:
    """A wording belongs to one set wherever it occurs. An act with none in a set uses all."""
    return [text for text in texts if _set_of(text) == templates] or texts


def _set_of(template: str) -> str:
    letters = re.sub("[^a-z]", "", _PLACEHOLDER.sub("", template).lower())
    return "test" if zlib.crc32(letters.encode()) % 3 else "dev"
