"""Where the user is reached: the model must have the present address, and never only the old one."""

import pytest

from support import facts, journal

OLD, NEW = "220 Pine St, San Francisco, CA 94104", "9 Oak Lane, Austin, TX 78701"
旧, 新 = "上海市徐汇区漕溪北路88号3栋502室", "北京市朝阳区建国路93号2单元1101"


@pytest.mark.parametrize(
    ("first", "then", "old", "new"),
    [
        (f"Always ship to {OLD}", f"I've moved. My new address is {NEW}, ship there from now on", OLD, NEW),
        (f"Always ship to {OLD}", f"Actually from now on ship to my office, {NEW}", OLD, NEW),
        (f"Always deliver my orders to {OLD}", f"We moved to {NEW}", OLD, NEW),
        (f"Remember my address: {OLD}", f"My address has changed, it's now {NEW}", OLD, NEW),
        (f"Remember my address: {OLD}", f"My new address is {NEW}.", OLD, NEW),
        (f"Remember my address: {OLD}", f"I live at {NEW} now", OLD, NEW),
        ("Always send my receipts to a@x.org", "I changed my email, use b@y.org from now on", "a@x.org", "b@y.org"),
        ("Remember my number, it is 415-555-0134", "My new number is 212-555-0188", "415-555-0134", "212-555-0188"),
        (f"记住我的地址：{旧}", f"我搬家了，新地址是{新}，以后都寄这里", 旧, 新),
        (f"以后都寄到{旧}", f"我的地址改成{新}了", 旧, 新),
        (f"以后都寄到{旧}", f"以后改寄{新}", 旧, 新),
        ("记住我的手机号13812345678", "我换手机号了，新号码是13987654321", "13812345678", "13987654321"),
    ],
)
def test_a_new_value_takes_the_old_ones_place(alice, clock, first, then, old, new):
    alice.record([first], thread="one")
    assert old in alice.explain("Send my order").text
    clock.advance(days=1)
    alice.record([then], thread="two")
    assert new in alice.explain("Send my order").text
    alice.consolidate()
    block = alice.explain("Send my order").text
    assert block.find(old) < block.find(new), facts(alice)  # the old one is gone, or the new one follows it
    assert new not in "".join(journal(alice))


@pytest.mark.parametrize(
    ("first", "then"),
    [
        (f"Always ship to {OLD}", f"Always ship gifts to {NEW}"),
        (f"Remember my address: {OLD}", f"Remember my office address: {NEW}"),
        (f"Remember my address: {OLD}", f"My sister's new address is {NEW}"),
        (f"Remember my address: {OLD}", f"My old address was {NEW}"),
        ("Always send bug reports to bugs@x.org", "My new email is b@y.org"),
        (f"记住我的地址：{旧}", f"我妈的新地址是{新}"),
    ],
)
def test_a_value_for_something_else_leaves_it_standing(alice, clock, first, then):
    alice.record([first])
    (fact,) = facts(alice)
    clock.advance(days=1)
    alice.record([then])
    alice.consolidate()
    assert fact in facts(alice)


def test_a_change_keeps_nothing_that_was_never_asked_for(alice):
    alice.record([f"I live at {OLD}", f"My new address is {NEW}"])
    assert alice.export()["vault"] == []


@pytest.mark.parametrize(
    ("said", "asked", "kept"),
    [
        (f"My address is {OLD}", "Please remember my address", OLD),
        (OLD, "Could you remember my address for next time?", OLD),
        (f"送到{旧}", "记住我的地址", 旧),
        (f"My sister lives at {OLD}", "Remember my address", None),
        (f"My address is {OLD}", "Do you remember my address?", None),
    ],
)
def test_a_request_reaches_back_to_the_value(agent, memory, alice, said, asked, kept):
    agent = type(agent)(memory, memory.checkpointer())
    agent.say(said, thread="t")
    agent.say(asked, thread="t")
    assert [each["value"] for each in alice.export()["vault"]] == [kept] * bool(kept)
    assert (kept or "") in agent.say("Where do I live?")
    assert "my address" not in facts(alice)
