"""Writes reference.json: what torch makes of one text with each adapter. Run it whenever the weights change."""

import json
from pathlib import Path

import torch
from safetensors.torch import load_file

import judge
import reader
import tagger
from encoder import WEIGHTS, Adapted, pieces
from memveil._understanding.learned.inputs import Inputs

ids, _ = Inputs(pieces()).pair("I keep bees on the roof.", "蜂箱已经搬到郊区了")
reference = {"ids": ids}
for module, path, layers in [
    (reader, WEIGHTS / "reader.safetensors", 12),
    (judge, WEIGHTS / "judge.safetensors", 12),
    (tagger, tagger.WEIGHTS, tagger.LAYERS),
]:
    model = Adapted(module.head(), layers)
    model.load_state_dict(load_file(path))
    with torch.no_grad():
        reference[module.__name__] = model([ids])[0].mean(0).double().round(decimals=3).tolist()
Path(__file__).with_suffix(".json").write_text(json.dumps(reference, separators=(",", ":")) + "\n")
