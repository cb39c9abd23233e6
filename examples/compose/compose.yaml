# Two databases, a worker, a local model and an app:
#   export MEMVEIL_KEY=$(python -c "import secrets; print(secrets.token_urlsafe(32))") DB_PASSWORD=choose-one
#   docker compose run --rm app
x-memveil: &memveil
  build: {context: ../.., dockerfile: examples/compose/Dockerfile}
  environment:
    MEMVEIL_KEY: ${MEMVEIL_KEY:?set MEMVEIL_KEY, and keep it apart from the backups}
    MEMVEIL_STORE: postgresql://postgres:${DB_PASSWORD:?set DB_PASSWORD}@data/postgres
    MEMVEIL_KEYSTORE: postgresql://postgres:${DB_PASSWORD}@keys/postgres
    MEMVEIL_LEDGER: /ledger/memveil.ledger
    OLLAMA_HOST: http://ollama:11434
  volumes: ["ledger:/ledger"]

x-postgres: &postgres
  image: postgres:17
  environment: {POSTGRES_PASSWORD: "${DB_PASSWORD}"}
  healthcheck: {test: "pg_isready -h 127.0.0.1 -U postgres", interval: 2s, retries: 30}

services:
  app:
    <<: *memveil
    command: python app.py
    stdin_open: true
    tty: true
    depends_on: [worker]
  worker:
    <<: *memveil
    command: memveil worker --app app:memory
    stop_grace_period: 30s
    restart: unless-stopped
    depends_on:
      data: {condition: service_healthy}
      keys: {condition: service_healthy}
      pull: {condition: service_completed_successfully}
  data:
    <<: *postgres
    volumes: ["data:/var/lib/postgresql/data"]
  keys:
    <<: *postgres
    volumes: ["keys:/var/lib/postgresql/data"]
  ollama:
    image: ollama/ollama
    environment: {OLLAMA_NO_CLOUD: "1"}
    healthcheck: {test: "ollama list", interval: 2s, retries: 30}
    volumes: ["models:/root/.ollama"]
  pull:
    image: ollama/ollama
    command: pull qwen3:1.7b
    environment: {OLLAMA_HOST: "http://ollama:11434"}
    depends_on: {ollama: {condition: service_healthy}}

volumes: {data: {}, keys: {}, ledger: {}, models: {}}
