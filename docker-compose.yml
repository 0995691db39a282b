# Needs SPINPOOL_TOKEN and SPINPOOL_REDIS_PASSWORD, in the environment or in .env. See docs/reference/deployment.md.
name: spinpool

x-logging: &logging
  driver: json-file
  options:
    max-size: 20m
    max-file: "5"

x-spinpool: &spinpool
  build: .
  init: true
  restart: unless-stopped
  logging: *logging
  depends_on:
    redis:
      condition: service_healthy

# A variable with no value is passed on from .env, if it is there.
x-settings: &settings
  SPINPOOL_REDIS_URL: redis://:${SPINPOOL_REDIS_PASSWORD:?make one with openssl rand -hex 24}@redis:6379/0
  SPINPOOL_LEASE_SECONDS:
  SPINPOOL_LOG_LEVEL:

x-worker-settings: &worker-settings
  <<: *settings
  SPINPOOL_THREADS:
  SPINPOOL_WORKER_BYTES:
  SPINPOOL_DRAIN_SECONDS:
  SPINPOOL_WARM_UP:

services:
  redis:
    image: valkey/valkey:8.1-alpine
    user: valkey
    restart: unless-stopped
    logging: *logging
    stop_grace_period: 1m
    command:
      - valkey-server
      - --requirepass
      - ${SPINPOOL_REDIS_PASSWORD:?make one with openssl rand -hex 24}
      - --port
      - "6379"
      - --dir
      - /data
      - --appendonly
      - "yes"
      - --aof-use-rdb-preamble
      - "no"
      - --save
      - ""
      - --maxmemory
      - ${SPINPOOL_REDIS_MEMORY:-4gb}
      - --maxmemory-policy
      - noeviction
    environment:
      REDISCLI_AUTH: ${SPINPOOL_REDIS_PASSWORD:?make one with openssl rand -hex 24}
    volumes:
      - data:/data
    healthcheck:
      test: ["CMD-SHELL", "valkey-cli -p 6379 ping | grep -q PONG"]
      interval: 2s
      timeout: 3s
      retries: 30
      start_period: 30m # while it loads its data

  server:
    <<: *spinpool
    command: ["spinpool", "server", "--host", "0.0.0.0", "--port", "8765"]
    environment:
      <<: *settings
      SPINPOOL_TOKEN: ${SPINPOOL_TOKEN:?make one with openssl rand -hex 24}
      SPINPOOL_REDIS_DIR: /data # only to watch its free space
      SPINPOOL_MIN_FREE_BYTES:
      SPINPOOL_USER_BYTES:
      SPINPOOL_USER_JOBS:
      SPINPOOL_USER_RATE:
      SPINPOOL_JOB_TIMEOUT_SECONDS:
    volumes:
      - data:/data:ro
    ports:
      # Loopback unless asked: tokens travel in the clear until TLS is put in front.
      - ${SPINPOOL_BIND:-127.0.0.1}:${SPINPOOL_PORT:-8765}:8765
    healthcheck:
      test: ["CMD", "python", "-c", "import httpx; httpx.get('http://127.0.0.1:8765/healthz', trust_env=False).raise_for_status()"]
      interval: 5s
      timeout: 5s
      retries: 12
      start_period: 1m

  worker:
    <<: *spinpool
    command: ["spinpool", "worker"]
    environment: *worker-settings
    volumes:
      - kernels:/home/spinpool/.cache
    deploy:
      replicas: ${SPINPOOL_WORKERS:-2}
    stop_grace_period: 5m # the most that SPINPOOL_DRAIN_SECONDS can usefully be
    healthcheck: &worker-health
      test: ["CMD", "spinpool", "worker", "--check"]
      interval: 15s
      timeout: 10s
      start_period: 120s

  # Runs with COMPOSE_PROFILES=qpu in .env. No other service gets the D-Wave token.
  qpu:
    <<: *spinpool
    profiles: [qpu]
    build:
      context: .
      args:
        EXTRAS: qpu
    command: ["spinpool", "worker", "--qpu"]
    environment:
      <<: *worker-settings
      SPINPOOL_QPU_BETA:
      DWAVE_API_TOKEN:
      DWAVE_API_SOLVER:
      DWAVE_API_REGION:
    stop_grace_period: 5m
    healthcheck: *worker-health

volumes:
  data:
  kernels:
