"""Stands in for a chat model, so that the examples need no API key. Use any LangChain chat model instead."""

from langchain_core.language_models import GenericFakeChatModel


class ScriptedModel(GenericFakeChatModel):
    def bind_tools(self, tools, **options):
        return self


def scripted(*replies):
    return ScriptedModel(messages=iter(replies))
