"""Writes reference_scores.json, what torch makes of the entity model. Needs torch and transformers."""

import json
from pathlib import Path

import torch
from transformers import AutoModelForTokenClassification, AutoTokenizer

MODEL, REVISION = "dslim/distilbert-NER", "dfa2838a127384aabb82ed7719e16dab84c42a2a"
TEXTS = [
    "Please ask Ingrid Halvorsen whether the Lisbon office of Siemens is open.",
    "Yesterday Oluwaseun and Priya argued about French cheese with Dr. Nakamura.",
    "The invoice was paid late, and nobody noticed until the audit.",
]

tokenizer = AutoTokenizer.from_pretrained(MODEL, revision=REVISION)
model = AutoModelForTokenClassification.from_pretrained(MODEL, revision=REVISION).eval()
with torch.no_grad():
    scores = {text: model(tokenizer(text, return_tensors="pt").input_ids).logits[0, 1:-1].softmax(-1) for text in TEXTS}
rounded = {text: rows.double().round(decimals=3).tolist() for text, rows in scores.items()}
Path(__file__).with_name("reference_scores.json").write_text(json.dumps(rounded, separators=(",", ":")) + "\n")
