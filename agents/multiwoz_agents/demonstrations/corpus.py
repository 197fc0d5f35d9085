"""Find, read and clean a MultiWOZ corpus in ConvLab's unified format."""

import gc
import json
import re
import unicodedata
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path, PurePosixPath
from typing import Any

from multiwoz_agents import extras
from multiwoz_gym import DOMAINS, SYSTEM_ACTS, USER_ACTS, InputError
from multiwoz_gym.cambridge.ontology import BELIEF_SLOTS

CorpusDialogue = dict[str, Any]

HUB_NAME = "multiwoz21"
HUB_REPOSITORY = "ConvLab/multiwoz21"
# The full corpus unpacks to about a fifth of this.
MAX_UNPACKED_BYTES = 2**30
ACT_KINDS = ("categorical", "non-categorical", "binary")

_MEND = (
    f"Give MultiWOZ in ConvLab's unified format: `{HUB_NAME}` downloads it, "
    f"or pass the data.zip or dialogues.json of the Hugging Face data set {HUB_REPOSITORY}."
)
# `offerbooked` is in the ontology, though no bit stands for it.
_INTENTS = {act.intent for act in SYSTEM_ACTS + USER_ACTS} | {"offerbooked"}
_SHORT_TIME = re.compile(r"\d:\d\d")


def locate(source: str | Path) -> Path:
    """Return the file of a corpus. `multiwoz21` is downloaded once, into the Hub's cache."""
    if _name(source) == HUB_NAME:
        return _download()
    path = Path(source).expanduser()
    if not path.is_file():
        problem = "is a folder" if path.is_dir() else "does not exist"
        raise InputError(f"The corpus {path} {problem}. {_MEND}")
    return path


def read_corpus(source: str | Path) -> dict[str, list[CorpusDialogue]]:
    """Return the dialogues of each split, in the unified format and cleaned.

    Names are in lower case, values are strings, and belief states are complete and in
    the observation's order. Equal parts of belief states are shared: don't change them.
    """
    path = locate(source)
    splits: dict[str, list[CorpusDialogue]] = {}
    with collector_paused():
        dialogues = _parse(path)
        for number in range(len(dialogues)):
            try:
                # Replaced in place, so that the corpus is never in memory twice.
                dialogues[number] = dialogue = _clean_dialogue(dialogues[number])
            except (KeyError, TypeError, AttributeError, ValueError) as error:
                cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error)
                raise InputError(
                    f"Dialogue {number + 1} of {path} can't be read: {cause}. {_MEND}"
                ) from error
            splits.setdefault(dialogue["data_split"], []).append(dialogue)
    return splits


def turn_acts(turn: Mapping[str, Any]) -> list[list[str]]:
    return [
        [act["intent"], act["domain"], act["slot"], act.get("value", "")]
        for acts in turn["dialogue_acts"].values()
        for act in acts
    ]


def hold_out_a_tenth(dialogues: list[Any], position: int) -> tuple[list[Any], list[Any]]:
    """Return the dialogues to learn from, and for tuning the one at a position in each ten."""
    kept = [each for number, each in enumerate(dialogues) if number % 10 != position]
    return kept, dialogues[position::10]


def _download() -> Path:
    extras.require("corpus")
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    # Asking the Hub on every run could bring a changed file, and needs a network.
    cached = try_to_load_from_cache(HUB_REPOSITORY, "data.zip", repo_type="dataset")
    if isinstance(cached, str):
        return Path(cached)
    try:
        return Path(hf_hub_download(HUB_REPOSITORY, "data.zip", repo_type="dataset"))
    # The client's errors share no base class across its versions.
    except Exception as error:
        raise InputError(
            f"Can't download data.zip of the Hugging Face data set {HUB_REPOSITORY} "
            f"({type(error).__name__}). Check the connection, or fetch that file yourself "
            "and give its path."
        ) from error


@contextmanager
def collector_paused() -> Iterator[None]:
    """Pause the garbage collector, which millions of new containers would set off in vain."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _parse(path: Path) -> list[Any]:
    try:
        content = json.loads(_read_bytes(path))
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise InputError(f"The corpus {path} is damaged ({error}). Fetch it again.") from error
    except (json.JSONDecodeError, UnicodeDecodeError) as error:
        raise InputError(
            f"The corpus {path} is neither a whole zip archive nor JSON in UTF-8 ({error}). {_MEND}"
        ) from error
    if _is_original_format(content):
        raise InputError(f"{path} is MultiWOZ in its original format. {_MEND}")
    if not isinstance(content, list):
        raise InputError(f"{path} does not hold a list of dialogues. {_MEND}")
    if not content:
        raise InputError(f"The corpus {path} is empty. {_MEND}")
    return content


def _read_bytes(path: Path) -> bytes:
    if not zipfile.is_zipfile(path):
        _check_size(path, path.stat().st_size)
        if content := path.read_bytes():
            return content
        raise InputError(f"The corpus {path} is empty. {_MEND}")
    with zipfile.ZipFile(path) as archive:
        members = {PurePosixPath(item.filename).name.lower(): item for item in archive.infolist()}
        if "dialogues.json" not in members:
            original = "data.json" in members
            problem = "is MultiWOZ in its original format" if original else "has no dialogues.json"
            raise InputError(f"{path} {problem}. {_MEND}")
        member = members["dialogues.json"]
        _check_size(path, member.file_size)
        with archive.open(member) as stream:
            # A bounded read, since an archive may understate its size.
            return stream.read(member.file_size)


def _check_size(path: Path, size: int) -> None:
    if size > MAX_UNPACKED_BYTES:
        raise InputError(
            f"The dialogues in {path} take {size / 2**20:,.0f} MiB, and the limit is "
            f"{MAX_UNPACKED_BYTES / 2**20:,.0f} MiB. Check that it is the right file, or trim it."
        )


def _is_original_format(content: Any) -> bool:
    """Up to version 2.1 a mapping of dialogues with a `log`; in 2.2 a list with `services`."""
    if isinstance(content, dict):
        return any(isinstance(entry, dict) and "log" in entry for entry in content.values())
    first = content[0] if isinstance(content, list) and content else None
    return isinstance(first, dict) and "services" in first


def _name(text: object) -> str:
    return "" if text is None else unicodedata.normalize("NFKC", str(text)).strip().lower()


def _fields(record: Any) -> dict[str, Any]:
    if not isinstance(record, dict):
        raise TypeError(f"{str(record)[:40]!r} stands where an object should")
    return {key.strip().lower(): value for key, value in record.items()}


def _text(value: object) -> str:
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return "" if value is None else str(value)


def _clean_dialogue(record: Any) -> CorpusDialogue:
    dialogue = _fields(record)
    dataset = _name(dialogue.get("dataset", HUB_NAME))
    if "multiwoz" not in dataset:
        raise ValueError(f"it is from the data set {dataset!r}")
    dialogue["data_split"] = _name(dialogue["data_split"])
    dialogue["turns"] = turns = [_clean_turn(turn) for turn in dialogue["turns"]]
    if len(turns) < 2:
        raise ValueError("it has no system turn")
    for index, turn in enumerate(turns):
        expected = "system" if index % 2 else "user"
        if turn["speaker"] != expected:
            raise ValueError(f"turn {index + 1} should be the {expected}'s")
    return dialogue


def _clean_turn(record: Any) -> dict[str, Any]:
    turn = _fields(record)
    turn["speaker"] = _name(turn["speaker"])
    turn["utterance"] = _text(turn.get("utterance"))
    acts = _fields(turn["dialogue_acts"])
    if unknown := acts.keys() - ACT_KINDS:
        raise ValueError(f"{min(unknown)!r} is not a kind of act")
    turn["dialogue_acts"] = {
        kind: [_clean_act(act) for act in acts.get(kind, ())] for kind in ACT_KINDS
    }
    if turn["speaker"] == "user":
        turn["state"] = _clean_state(turn["state"])
    else:
        turn["booked"] = _fields(turn["booked"])
    return turn


def _clean_act(record: Any) -> dict[str, Any]:
    act = _fields(record)
    act["intent"], act["domain"], act["slot"] = _clean_act_names(
        act["intent"], act["domain"], act["slot"]
    )
    if "value" in act:
        # Its case stays, because `start` and `end` find it in the utterance.
        act["value"] = _text(act["value"])
    return act


@lru_cache(maxsize=2**12)
def _clean_act_names(intent: str, domain: str, slot: str) -> tuple[str, str, str]:
    if _name(intent) not in _INTENTS:
        raise ValueError(f"MultiWOZ has no intent {intent!r}")
    if _name(domain) not in (*DOMAINS, "general"):
        raise ValueError(f"MultiWOZ has no domain {domain!r}")
    return _name(intent), _name(domain), _name(slot)


def _clean_state(record: Any) -> dict[str, dict[str, str]]:
    state = _fields(record)
    if unknown := state.keys() - DOMAINS:
        raise ValueError(f"MultiWOZ has no domain {min(unknown)!r}")
    return {
        domain: _clean_constraints(domain, tuple(state.get(domain, {}).items()))
        for domain in BELIEF_SLOTS
    }


@lru_cache(maxsize=2**16)
def _clean_constraints(domain: str, pairs: tuple[tuple[str, Any], ...]) -> dict[str, str]:
    constraints = dict.fromkeys(BELIEF_SLOTS[domain], "")
    for slot, raw in pairs:
        if _name(slot) not in constraints:
            raise ValueError(f"the {domain} state has no slot {slot!r}")
        value = _name(_text(raw))
        constraints[_name(slot)] = f"0{value}" if _SHORT_TIME.fullmatch(value) else value
    return constraints
