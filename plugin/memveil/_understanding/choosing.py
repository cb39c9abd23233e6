"""Which reader and judge serve an app."""

from collections.abc import Mapping

from memveil._models.llm import Llm
from memveil._models.similarity import Similarity
from memveil._understanding.by_llm import LlmJudge, LlmReader
from memveil._understanding.cues.judge import CueJudge
from memveil._understanding.cues.reader import CueReader
from memveil._understanding.protocols import Finding, Judge, Reader


def reader_for(llm: Llm | None) -> Reader:
    return LlmReader(llm) if llm else CueReader()


def judge_for(similarity: Similarity, findings: Mapping[str, Finding]) -> Judge:
    """`findings` are by the id of the statement that each became."""
    verdicts = {id_: each.about for id_, each in findings.items() if each.about}
    return LlmJudge(similarity, verdicts) if verdicts else CueJudge(similarity)
