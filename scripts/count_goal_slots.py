"""Count which slots the corpus's goals constrain together.

ConvLab's goal generator needs these counts, and its release lacks them. They are part of
`MultiWOZ-v0`, and come from the `validation` split of MultiWOZ 2.1:

    python scripts/count_goal_slots.py data.zip > multiwoz_gym/cambridge/goal_slot_counts.json
"""

import json
import sys
import zipfile
from collections import Counter, defaultdict

from multiwoz_gym.cambridge.ontology import goal_name


def count_goal_slots(corpus: str) -> dict[str, dict[str, int]]:
    """Return, for each domain, how many goals constrain each set of slots.

    :param corpus: The path of the unified corpus's `data.zip`.
    """
    with zipfile.ZipFile(corpus) as archive:
        dialogues = json.loads(archive.read("data/dialogues.json"))
    counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for dialogue in dialogues:
        if dialogue["data_split"] == "validation":
            for domain, slots in dialogue["goal"]["inform"].items():
                names = (goal_name(domain, slot) for slot in slots if not slot.startswith("book "))
                counts[domain][",".join(sorted(names))] += 1
    # The split has no hospital dialogue; a hospital goal always names a department.
    counts["hospital"] = Counter(department=1)
    return {domain: dict(sorted(counts[domain].items())) for domain in sorted(counts)}


if __name__ == "__main__":
    print(json.dumps(count_goal_slots(sys.argv[1]), indent=2))
