import pytest

pytest.importorskip("accelerate")
pytest.importorskip("transformers")


@pytest.fixture
def goal_corpus(dialogues, write_corpus):
    """The made-up corpus, with the goals that rewards need."""
    for dialogue in dialogues:
        wishes = dialogue["turns"][2]["state"]["train"]
        inform = {slot: value for slot, value in wishes.items() if value}
        dialogue["goal"] = {"inform": {"train": inform}, "request": {"train": {}}}
    return write_corpus(dialogues)
