"""Writes reference_scores.json, what torch makes of the embedded models. Needs torch and transformers."""

import json
from pathlib import Path

import torch
from transformers import AutoModel, AutoModelForSequenceClassification, AutoModelForTokenClassification, AutoTokenizer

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
reference = {"scores": scores}

NAME = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
tokenizer, model = AutoTokenizer.from_pretrained(NAME), AutoModel.from_pretrained(NAME).eval()
texts = [TEXTS[2], "周末想去爬山，Ｗｉ－Ｆｉ 坏了 🙂"]
reference["meaning"] = {text: model(**tokenizer(text, return_tensors="pt"))[0][0].mean(0) for text in texts}

NAME = "cross-encoder/ms-marco-MiniLM-L6-v2"
tokenizer, model = AutoTokenizer.from_pretrained(NAME), AutoModelForSequenceClassification.from_pretrained(NAME).eval()
reference["relevance"] = {
    t: model(**tokenizer("When was it paid?", t, return_tensors="pt")).logits[0, 0] for t in TEXTS
}

rounded = {
    job: {text: output.double().round(decimals=3).tolist() for text, output in outputs.items()}
    for job, outputs in reference.items()
}
Path(__file__).with_name("reference_scores.json").write_text(json.dumps(rounded, separators=(",", ":")) + "\n")
