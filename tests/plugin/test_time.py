"""What has a date is stored with it, is shown on that day, and then stops being current."""

import pytest

from support import facts


@pytest.mark.parametrize(
    ("said", "word"),
    [
        ("I have an eye test tomorrow at 3pm.", "eye test"),
        ("我明天下午三点要去做体检", "体检"),
        ("Ich habe morgen um 15 Uhr einen Termin beim Augenarzt.", "15 Uhr"),
        ("Mañana tengo cita con el oculista.", "oculista"),
        ("J'ai rendez-vous chez le dentiste demain.", "dentiste"),
        ("明日は歯医者の予約があります。", "歯医者"),
    ],
)
def test_tomorrow_is_stored_with_its_date(alice, clock, said, word):
    alice.record([said])
    clock.advance(days=1)
    (line,) = [each.text for each in alice.explain("Hello").lines]
    assert "about 2026-03-03, which is today" in line
    clock.advance(days=120)
    assert (facts(alice), alice.explain("Hello").text) == ([], "")
    assert [(str(day), word in fact.text) for day, fact in alice.timeline()] == [("2026-03-03", True)]
    assert "about 2026-03-03" in alice.explain(said).text


def test_two_appointments_stay_two(alice, clock):
    for _ in range(2):
        alice.record(["I have a dentist appointment tomorrow."])
        clock.advance(days=1)
    alice.record(["I have a dentist appointment on 20 March."])
    alice.consolidate()
    assert [str(day) for day, _ in alice.timeline()] == ["2026-03-03", "2026-03-04", "2026-03-20"]


@pytest.mark.parametrize(
    ("first", "moved"),
    [
        ("I've got the dentist on 19 March at 2:30pm.", "Dentist moved it, it's now 26 March at 9am."),
        ("3月20号下午三点要去医院复查。", "复查改到26号上午九点了。"),
    ],
)
def test_a_moved_appointment_has_its_coming_date_and_ends_with_it(alice, clock, first, moved):
    for thread, said in enumerate([first, moved]):
        alice.record([said], thread=thread)
    assert "about 2026-03-26" in alice.explain(first).text
    clock.advance(days=30)
    assert facts(alice) == []
