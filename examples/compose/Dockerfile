FROM python:3.13-slim
COPY pyproject.toml README.md /memveil/
COPY plugin /memveil/plugin
COPY redaction /memveil/redaction
COPY retention /memveil/retention
RUN pip install --no-cache-dir "/memveil[postgres]" langchain-ollama && memveil models --to /models && rm -r ~/.cache
ENV MEMVEIL_MODELS=/models
WORKDIR /app
COPY examples/compose/app.py .
