# memvet on one host: Kafka, Qdrant, PostgreSQL, a worker and the API.
#
# Set POSTGRES_PASSWORD and MEMVET_QDRANT_API_KEY in the environment or in .env, and keep them for
# later starts (`openssl rand -hex 24` makes one). Then: docker compose up --build --detach
name: memvet

x-memvet: &memvet
  build: .
  restart: unless-stopped
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  environment:
    MEMVET_DATA: /data
    MEMVET_KAFKA: kafka:19092
    MEMVET_LEDGER: postgresql://memvet@postgres:5432/memvet
    # Kept out of the URL, where some characters would need escaping.
    PGPASSWORD: &postgres-password ${POSTGRES_PASSWORD:?choose a password for the ledger}
    MEMVET_QDRANT: http://qdrant:6333
    MEMVET_QDRANT_API_KEY: &qdrant-key ${MEMVET_QDRANT_API_KEY:?choose an API key for Qdrant}
  volumes:
    - data:/data
    - models:/models
  depends_on:
    kafka: {condition: service_healthy}
    postgres: {condition: service_healthy}
    qdrant: {condition: service_healthy}

x-health: &health
  interval: 10s
  timeout: 10s
  retries: 6
  start_period: 60s

services:
  worker:
    <<: *memvet
    command: [worker]
    # Time to finish the batch in hand.
    stop_grace_period: 60s

  api:
    <<: *memvet
    command: [serve, --host, 0.0.0.0, --port, "8470", --behind-proxy]
    ports: ["127.0.0.1:8470:8470"]
    healthcheck:
      <<: *health
      test:
        - CMD
        - python
        - -c
        - from urllib.request import urlopen; urlopen("http://127.0.0.1:8470/healthz", timeout=5)

  kafka:
    image: apache/kafka:4.4.0
    restart: unless-stopped
    # This listener has no login: anyone on this host can read candidates before they are screened.
    ports: ["127.0.0.1:9092:9092"]
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@127.0.0.1:9093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_LISTENERS: INTERNAL://:19092,HOST://:9092,CONTROLLER://127.0.0.1:9093
      KAFKA_ADVERTISED_LISTENERS: INTERNAL://kafka:19092,HOST://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INTERNAL:PLAINTEXT,HOST:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INTERNAL
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      # memvet creates its topics itself, each with its TTL.
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
    volumes: ["kafka:/var/lib/kafka/data"]
    healthcheck:
      <<: *health
      test: [CMD, /opt/kafka/bin/kafka-topics.sh, --bootstrap-server, "kafka:19092", --list]

  postgres:
    image: postgres:17
    restart: unless-stopped
    user: postgres
    environment:
      POSTGRES_USER: memvet
      POSTGRES_DB: memvet
      POSTGRES_PASSWORD: *postgres-password
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      <<: *health
      # Over TCP: during first set-up a temporary server answers on the Unix socket.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, memvet]

  qdrant:
    image: qdrant/qdrant:v1.19.0-unprivileged
    restart: unless-stopped
    environment:
      QDRANT__SERVICE__API_KEY: *qdrant-key
      QDRANT__TELEMETRY_DISABLED: "true"
    volumes: ["qdrant:/qdrant/storage"]
    healthcheck:
      <<: *health
      # The image has no HTTP client.
      test: [CMD, bash, -c, ": < /dev/tcp/127.0.0.1/6333"]

volumes:
  # The master key and the removal journal. Without this volume the ledger cannot be read.
  data:
  models:
  kafka:
  postgres:
  qdrant:
