"""The files in which `multiwoz-gym evaluate` keeps its dialogues."""

import json
from collections.abc import Sequence
from pathlib import Path

from multiwoz_gym import Transcript
from multiwoz_gym.files import write_atomically


def write_transcripts(transcripts: Sequence[Transcript], path: Path) -> None:
    """Write dialogues in the format that the suffix picks: `.jsonl`, `.html`, or else as text."""
    match path.suffix.lower():
        case ".jsonl":
            text = "".join(json.dumps(each.to_dict()) + "\n" for each in transcripts)
        case ".html":
            head = '<!doctype html>\n<meta charset="utf-8">\n<title>Transcripts</title>\n'
            text = head + "\n<hr>\n".join(each._repr_html_() for each in transcripts)
        case _:
            text = "".join(f"{each}\n\n" for each in transcripts)
    write_atomically(path, text.encode())
