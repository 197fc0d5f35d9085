"""The file of a fitted user reads as it was saved, or is refused with the cause."""

import codecs
import json
import re

import numpy as np
import pytest

from multiwoz_gym import InputError
from multiwoz_gym.domain.user_model import SHIPPED_USER, load_user_model, shipped_user_model

TEXT = SHIPPED_USER.read_text("utf-8")


def changed(*path, to):
    content = inner = json.loads(TEXT)
    for key in path[:-1]:
        inner = inner[key]
    if to is ...:
        del inner[path[-1]]
    else:
        inner[path[-1]] = to
    return json.dumps(content)


DAMAGE = {
    "cut off": TEXT[:900],
    "must hold a JSON object, not [1]": "[1]",
    "lacks 'patience'": changed("patience", to=...),
    "'patience' must be a whole number": changed("patience", to=True),
    "gives 'patience' twice": TEXT.replace('"patience"', '"patience": 90, "patience"'),
    "'costs' lacks 'ignored'": changed("costs", "ignored", to=...),
    "'no_offer' must be a whole number from 0 to 99": changed("costs", "no_offer", to=-1),
    "'weights' lacks 'ask'": changed("weights", "ask", to=...),
    "'ask' must hold a JSON object": changed("weights", "ask", to=None),
    "'ask' has the unknown entry 'never'": changed("weights", "ask", "never", to=1),
    "to 1,000, not 1000000": changed("weights", "ask", "always: yes", to=10**400),
    "to 1,000, not nan": changed("weights", "ask", "always: yes", to=np.nan),
    "to 1,000, not '1,5'": changed("weights", "ask", "always: yes", to="1,5"),
    "its format version is 2": changed("format_version", to=2),
}


@pytest.mark.parametrize("cause", DAMAGE)
def test_a_damaged_file_is_refused_with_the_cause(cause, tmp_path):
    (file := tmp_path / "user.json").write_text(DAMAGE[cause], "utf-8")
    with pytest.raises(InputError, match=f"user.json is no fitted user: .*{re.escape(cause)}"):
        load_user_model(file)


@pytest.mark.parametrize(
    "content",
    [codecs.BOM_UTF8 + TEXT.encode(), TEXT.encode("utf-16"), changed("notes", to="mine").encode()],
    ids=len,
)
def test_a_file_that_was_saved_again_reads_the_same(content, tmp_path):
    (file := tmp_path / "user.json").write_bytes(content)
    np.testing.assert_array_equal(load_user_model(file).weights, shipped_user_model().weights)
