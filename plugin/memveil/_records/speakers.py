"""Which human messages are the user's own word. Pure."""

from collections.abc import Collection, Sequence

from langchain_core.messages import BaseMessage

from memveil._records.messages import as_relayed, role_of, text_of


def attributed(
    messages: Sequence[BaseMessage],
    user: str | None,
    user_name: str | None = None,
    handed: Collection[tuple[str | None, str]] | None = None,
    *,
    is_a_group: bool = False,
) -> list[BaseMessage]:
    """The messages, with those of anyone else marked as relayed.

    In a run that a tool started, `handed` has the id and text of the user's own messages in the graph that called it.
    `is_a_group` tells of speakers whose messages are no longer there.
    """
    speakers = speakers_in(messages)
    names = set(filter(None, speakers))
    given = {each for each in (user, user_name) if each}
    theirs = names & given or {name for name in names if str(name).casefold() in {each.casefold() for each in given}}

    def is_theirs(message: BaseMessage) -> bool:
        if message.name in theirs:
            return True
        if handed is not None:
            return (message.id, text_of(message)) in handed
        if message.name:  # a lone speaker is the user, under whichever name, unless the app has said what theirs is
            return len(speakers) == 1 and not user_name and not is_a_group
        return len(names) < 2 or (speakers[0] is None and not theirs)  # as when a supervisor's workers have names

    return [each if role_of(each) != "user" or is_theirs(each) else as_relayed(each) for each in messages]


def speakers_in(messages: Sequence[BaseMessage]) -> list[str | None]:
    """The names on the human messages, in order of appearance. None stands for those with no name."""
    return list(dict.fromkeys(message.name or None for message in messages if role_of(message) == "user"))
