"""What runs beneath the detectors: ONNX models, a local Ollama, and forks of the process."""

SENTENCE_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
RERANKING_MODEL = "cross-encoder/ms-marco-MiniLM-L6-v2"
