# Tersa on PostgreSQL. Make the secrets once and keep them: the store cannot be read without its key.
#
#   cd examples
#   for name in TERSA_KEY TERSA_ADMIN_TOKEN POSTGRES_PASSWORD; do echo "$name=$(openssl rand -hex 32)"; done > .env
#   docker compose up --detach
#
# The base URL is http://127.0.0.1:8484/v1 from this machine, and http://tersa:8484/v1 from another service.

name: tersa

services:
  tersa:
    build: ..
    ports:
      - 127.0.0.1:8484:8484
    environment:
      TERSA_KEY: ${TERSA_KEY:?see the top of compose.yaml}
      TERSA_ADMIN_TOKEN: ${TERSA_ADMIN_TOKEN:?see the top of compose.yaml}
      TERSA_STORE__URL: postgres://tersa:${POSTGRES_PASSWORD:?see the top of compose.yaml}@postgres:5432/tersa
      TERSA_SERVER__ALLOWED_HOSTS: tersa
    depends_on:
      postgres:
        condition: service_healthy
    read_only: true
    cap_drop: [ALL]
    restart: unless-stopped
    stop_grace_period: 130s # longer than server.shutdown_timeout

  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: tersa
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?see the top of compose.yaml}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP: while it sets itself up, the server answers on its socket only.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, tersa]
      interval: 2s
      retries: 30
    restart: unless-stopped

volumes:
  postgres:
