# docs/server.md says how to start this. Settings are read from .env.
services:
  threadkeep:
    build: .
    command: ["serve", "--host", "0.0.0.0", "--no-open", "--workers", "2"]
    ports: ["127.0.0.1:8765:8765"]
    environment:
      THREADKEEP_DB: postgresql://postgres@postgres/postgres
      PGPASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD in .env}
      THREADKEEP_MODEL: ${THREADKEEP_MODEL:-}
      THREADKEEP_API_KEY: ${THREADKEEP_API_KEY:-}
      GROQ_API_KEY: ${GROQ_API_KEY:-}
    volumes: ["threadkeep:/data"]
    depends_on:
      postgres: { condition: service_healthy }
    stop_grace_period: 70s # running turns have 60 s to finish
    restart: unless-stopped

  postgres:
    image: pgvector/pgvector:pg18
    environment:
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD in .env}
    volumes: ["postgres:/var/lib/postgresql"]
    healthcheck:
      test: ["CMD", "pg_isready", "--host", "127.0.0.1", "--username", "postgres"]
      interval: 2s
      retries: 30
    restart: unless-stopped

volumes:
  threadkeep:
  postgres:
