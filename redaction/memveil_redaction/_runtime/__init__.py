"""What runs beneath the detectors: ONNX models, a local Ollama, and forks of the process."""

ENTITY_MODEL = "dslim/distilbert-NER"
SENTENCE_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
RERANKING_MODEL = "cross-encoder/ms-marco-MiniLM-L6-v2"
