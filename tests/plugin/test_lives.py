"""A floor on whole conversations, by the writer whose work the models were not trained on."""

from statistics import mean

import examples


def test_what_a_question_needs_is_in_the_block_after_the_journal_has_expired(memory, clock):
    right, misled, letters = [], [], []
    sample = [person for path in examples.files("lives", held_out=True) for person in examples.people(path)[:1]]
    for number, person in enumerate(sample):
        user, words = memory.user(number), {}
        for message in (each for each in person if not each.needs):
            clock.advance(days=2 * (not message.before))
            user.record([message.text, ("assistant", message.reply or "OK.")], thread=message.thread)
            words |= {span.number: message.text[span.start : span.end][2:-2] for span in message.spans}
        user.consolidate()
        clock.advance(days=110)
        changes = [
            (words[old], words[s.number])
            for m in person
            for s in m.spans
            for old, how in s.links.items()
            if how != "same"
        ]
        for question in (each for each in person if each.needs):
            block = "\n".join(line.text for line in user.explain(question.text).lines)
            right.append(words[question.needs[-1]] in block)
            misled += [old in block and new not in block for old, new in changes]
            letters.append(len(block))
    assert mean(right) >= 0.8
    assert mean(misled) <= 0.1
    assert mean(letters) <= 1800
