"""What programs rely on stays. A line of surface.txt is never removed."""

import reference
from memveil import User

REMEDY = "Run python scripts/reference.py."


def gone():
    return set(reference.PROMISED.read_text().splitlines()) - set(reference.surface())


def test_no_public_name_argument_command_or_flag_has_gone():
    assert gone() == set()


def test_control_a_renamed_argument_is_seen(monkeypatch):
    monkeypatch.setattr(User, "history", lambda self, id_: [])
    assert gone() == {"User.history(fact_id)", "User.history(fact_id) at 0"}


def test_the_reference_and_the_promises_are_up_to_date():
    assert set(reference.surface()) <= set(reference.PROMISED.read_text().splitlines()), REMEDY
    assert reference.PAGE.read_text() == reference.page(), REMEDY
