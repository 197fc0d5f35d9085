"""What stands as told in a dialogue, and which of it is false."""

from collections import defaultdict
from collections.abc import Iterable

from multiwoz_gym.text.hearing.claims import NO_ROW, Claim


class Ledger:
    """Values by domain, row and slot. Those of a booking have `NO_ROW`."""

    def __init__(self) -> None:
        self.told: dict[tuple[str, int], dict[str, str]] = defaultdict(dict)
        """What the user believes."""
        self.falsehoods: dict[tuple[str, int, str], str] = {}
        """What was false or contradictory, and has been neither corrected nor taken back."""

    def note(self, claims: Iterable[Claim], asked: set[tuple[str, str]]) -> list[Claim]:
        """Take in a reply's claims, and return those that leave the user unsure."""
        doubts = []
        for claim in claims:
            key, told = claim[:3], self.told[claim.domain, claim.row]
            if claim.is_mere_guess or (claim.verdict == "faint" and claim.slot in told):
                continue
            if claim.verdict == "unclear":  # It is not told, and nor does it correct anything.
                if told.pop(claim.slot, None) or key[::2] in asked or claim.row == NO_ROW:
                    doubts.append(claim)
                continue
            told.pop(claim.slot, None)
            self.falsehoods.pop(key, None)
            if claim.verdict in ("true", "false") and claim.value:
                told[claim.slot] = claim.value
            if claim.verdict not in ("true", "void"):
                self.falsehoods[key] = claim.value
            if claim.verdict in ("unsure", "faint"):
                doubts.append(claim)
        return doubts

    def forget_booking(self, domain: str) -> None:
        """Drop all that was said of a booking that has just been made, replaced or cancelled."""
        self.told.pop((domain, NO_ROW), None)
        self.falsehoods = {k: v for k, v in self.falsehoods.items() if k[:2] != (domain, NO_ROW)}
