"""Fetches BERT-family models, and runs them on ONNX Runtime in 8 bits."""

ENTITY_MODEL = "dslim/distilbert-NER"
