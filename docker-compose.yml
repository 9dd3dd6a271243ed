# Callbox for a team. Start it with `docker compose up -d --wait`; docs/deployment.md has the rest.
name: callbox

x-callbox: &callbox
  build: .
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: [no-new-privileges:true]
  environment:
    CALLBOX_DATA_DIR: /data
    CALLBOX_SECRETS_DIR: /secrets
    CALLBOX_PUBLIC_URL: ${CALLBOX_PUBLIC_URL:-http://127.0.0.1:${CALLBOX_PORT:-8000}}
    CALLBOX_PUBLISH_ON: ${CALLBOX_PUBLISH_ON:-127.0.0.1}
    CALLBOX_ALLOWED_HOSTS: ${CALLBOX_ALLOWED_HOSTS:-}
    CALLBOX_BIRDNET_URL: ${CALLBOX_BIRDNET_URL:-}
    CALLBOX_SILERO_URL: ${CALLBOX_SILERO_URL:-}
    CALLBOX_SILERO_PATH: ${CALLBOX_SILERO_PATH:-}
    CALLBOX_EMBED_THREADS: ${CALLBOX_EMBED_THREADS:-}
    CALLBOX_LOG_FORMAT: ${CALLBOX_LOG_FORMAT:-}
    CALLBOX_LOG_LEVEL: ${CALLBOX_LOG_LEVEL:-}
    FORWARDED_ALLOW_IPS: ${FORWARDED_ALLOW_IPS:-}
  volumes:
    - data:/data
    - secrets:/secrets:ro
  depends_on:
    migrate: { condition: service_completed_successfully }
    redis: { condition: service_healthy }

x-checks: &checks
  interval: 10s
  timeout: 5s
  retries: 3
  start_period: 60s

x-worker: &worker
  <<: *callbox
  # Time to finish the slice of work in hand.
  stop_grace_period: 90s
  healthcheck:
    <<: *checks
    test: [CMD-SHELL, "find /tmp/alive -mmin -1 | grep -q ."]

services:
  # Makes the passwords on the first start, and keeps them ever after.
  secrets:
    build: .
    network_mode: none
    cap_drop: [ALL]
    volumes:
      - secrets:/secrets
    command:
      - sh
      - -euc
      - |
        cd /secrets
        for name in postgres redis; do
          [ -s $$name-password ] || od -An -N24 -tx1 /dev/urandom | tr -d ' \n' > $$name-password
        done
        save() { [ -s "$$1" ] || echo "$$2" > "$$1"; }
        save callbox_database_url "postgresql://callbox:$$(cat postgres-password)@postgres:5432/callbox"
        save callbox_broker_url "redis://:$$(cat redis-password)@redis:6379/0"
        save redis.conf "requirepass $$(cat redis-password)"

  postgres:
    image: postgres:17
    restart: unless-stopped
    shm_size: 256mb
    # Audio is stored here, so the log must take long uploads without constant checkpoints.
    command: [postgres, -c, max_connections=200, -c, shared_buffers=256MB, -c, max_wal_size=4GB]
    environment:
      PGDATA: /var/lib/postgresql/data
      POSTGRES_USER: callbox
      POSTGRES_DB: callbox
      POSTGRES_PASSWORD_FILE: /secrets/postgres-password
    volumes:
      - postgres:/var/lib/postgresql/data
      - secrets:/secrets:ro
    depends_on:
      secrets: { condition: service_completed_successfully }
    healthcheck:
      <<: *checks
      test: [CMD, pg_isready, --host=127.0.0.1, --port=5432, --username=callbox]

  # Saves nothing: jobs live in Postgres, and Redis only wakes the workers.
  redis:
    image: redis:7
    restart: unless-stopped
    command: [redis-server, /secrets/redis.conf, --port, "6379", --save, ""]
    volumes:
      - secrets:/secrets:ro
    depends_on:
      secrets: { condition: service_completed_successfully }
    healthcheck:
      <<: *checks
      test: [CMD-SHELL, "REDISCLI_AUTH=$$(cat /secrets/redis-password) redis-cli -p 6379 ping | grep -q PONG"]

  migrate:
    <<: *callbox
    restart: "no"
    command: [callbox, admin, migrate]
    depends_on:
      postgres: { condition: service_healthy }

  web:
    <<: *callbox
    command: [callbox, serve, --host=0.0.0.0, --port=8000]
    ports:
      - ${CALLBOX_PUBLISH_ON:-127.0.0.1}:${CALLBOX_PORT:-8000}:8000
    healthcheck:
      <<: *checks
      test:
        - CMD
        - python
        - -c
        - from http.client import HTTPConnection as C; c = C("127.0.0.1:8000"); c.request("GET", "/healthz"); exit(c.getresponse().status != 200)

  worker-embed:
    <<: *worker
    command: [callbox, worker, --queue=embed, --alive-file=/tmp/alive]
    # When the cores are short, pages (1024) go before retraining, and retraining before bulk work.
    cpu_shares: 36

  worker-learn:
    <<: *worker
    command: [callbox, worker, --queue=learn, --alive-file=/tmp/alive]
    cpu_shares: 110

volumes:
  postgres:
  secrets:
  # BirdNET and caches. All of it can be made again.
  data:
