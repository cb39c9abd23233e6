"""Runs the two adapters of the sentence model, each with its head."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from memveil._models.embedding import Column
from memveil._models.encoders import SentenceModel
from memveil._understanding.learned.inputs import Inputs
from memveil_redaction._interface.models import Adapted
from memveil_redaction._interface.redacting import SENTENCE_MODEL

_WEIGHTS = Path(__file__).with_name("weights")


class _Network(Adapted):
    most_threads = 1  # a second gains little on one sentence


class ReaderNetwork(_Network):
    adapter = _WEIGHTS / "reader.safetensors"

    def scores(self, ids: Sequence[int]) -> Column:
        """A row for each token, with the columns of `labels`."""
        return self._dense(self._run(ids=list(ids)))


class JudgeNetwork(_Network):
    adapter = _WEIGHTS / "judge.safetensors"

    def scores(self, ids: Sequence[int], second: int) -> Column:
        """One for each of `labels.RELATIONS`. The later statement begins at `second`."""
        states = self._run(ids=list(ids))
        earlier, later = states[:second].mean(0), states[second:].mean(0)
        both = np.concatenate([earlier, later, np.abs(earlier - later), earlier * later])
        return self._dense(np.maximum(self._dense(both, "0."), 0), "2.")


def reader_network() -> ReaderNetwork:
    return ReaderNetwork.load(SENTENCE_MODEL)


def judge_network() -> JudgeNetwork:
    return JudgeNetwork.load(SENTENCE_MODEL)


def new_inputs() -> Inputs:
    return Inputs(SentenceModel.load(SENTENCE_MODEL).pieces)
