"""Which reader and judge serve an app."""

from collections.abc import Mapping
from pathlib import Path

from memveil._models.llm import Llm
from memveil._understanding.by_llm import LlmJudge, LlmReader
from memveil._understanding.learned.judge import LearnedJudge
from memveil._understanding.learned.reader import LearnedReader
from memveil._understanding.protocols import Judge, Reader, Relation


def reader_for(llm: Llm | None) -> Reader:
    return LlmReader(llm) if llm else LearnedReader()


def judge_for(*, is_thorough: bool, verdicts: Mapping[tuple[str, str], Relation] | None = None) -> Judge:
    """`verdicts` are those of `model=`, by the ids of the earlier and the later statement."""
    return LlmJudge(verdicts) if verdicts else LearnedJudge(is_thorough=is_thorough)


def prepare_adapters(folder: Path) -> None:
    """Merge the reader's and the judge's adapters into the sentence model in a folder, ahead of the first turn."""
    from memveil._understanding.learned.networks import JudgeNetwork, ReaderNetwork

    for network in (ReaderNetwork, JudgeNetwork):
        network(folder)
