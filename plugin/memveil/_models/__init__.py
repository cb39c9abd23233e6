"""The embedder, the reranker and the client of the app's LLM."""
