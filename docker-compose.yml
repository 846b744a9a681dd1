# memvet on one host: Kafka, Qdrant, PostgreSQL, a worker and the API.
#
# Set POSTGRES_PASSWORD, MEMVET_KAFKA_PASSWORD, MEMVET_QDRANT_API_KEY and MEMVET_METRICS_TOKEN in the
# environment or in .env, and keep them for later starts (`openssl rand -hex 24` makes one).
# Then: docker compose up --build --detach. docs/guides/fleet.md has the rest.
name: memvet

x-memvet: &memvet
  build: .
  restart: unless-stopped
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  environment:
    MEMVET_DATA: /data
    MEMVET_MASTER_KEY: /keys/master.key
    MEMVET_JOURNAL: /journal/removals.jsonl
    MEMVET_METRICS_TOKEN: ${MEMVET_METRICS_TOKEN:?choose a token for /metrics}
    MEMVET_KAFKA: kafka:19092
    MEMVET_KAFKA_USERNAME: memvet
    MEMVET_KAFKA_PASSWORD: ${MEMVET_KAFKA_PASSWORD:?choose a password for Kafka}
    MEMVET_LEDGER: postgresql://memvet@postgres:5432/memvet
    # Kept out of the URL, where some characters would need escaping.
    PGPASSWORD: &postgres-password ${POSTGRES_PASSWORD:?choose a password for the ledger}
    MEMVET_QDRANT: http://qdrant:6333
    MEMVET_QDRANT_API_KEY: &qdrant-key ${MEMVET_QDRANT_API_KEY:?choose an API key for Qdrant}
  volumes:
    - data:/data
    - keys:/keys
    - journal:/journal
    - models:/models
  depends_on:
    migrate: {condition: service_completed_successfully}

x-health: &health
  interval: 10s
  timeout: 10s
  retries: 6
  start_period: 60s

services:
  migrate:
    <<: *memvet
    command: [migrate]
    restart: "no"
    depends_on:
      kafka: {condition: service_healthy}
      postgres: {condition: service_healthy}
      qdrant: {condition: service_healthy}

  worker:
    <<: *memvet
    # The port is not published, so that `--scale worker=N` works.
    command: [worker, --metrics-host, 0.0.0.0, --metrics-port, "8471"]
    # Time to finish the batch in hand.
    stop_grace_period: 60s
    healthcheck:
      <<: *health
      test:
        - CMD
        - python
        - -c
        - from urllib.request import urlopen; urlopen("http://127.0.0.1:8471/readyz", timeout=5)

  api:
    <<: *memvet
    # With MEMVET_KAFKA set it runs a worker too. Only this host's loopback reaches it, so it has no TLS.
    command: [serve, --host, 0.0.0.0, --port, "8470", --behind-proxy]
    stop_grace_period: 60s
    ports: ["127.0.0.1:8470:8470"]
    healthcheck:
      <<: *health
      test:
        - CMD
        - python
        - -c
        - from urllib.request import urlopen; urlopen("http://127.0.0.1:8470/readyz", timeout=5)

  kafka:
    image: apache/kafka:4.4.0
    restart: unless-stopped
    ports: ["127.0.0.1:9092:9092"]
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@127.0.0.1:9093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_LISTENERS: INTERNAL://:19092,HOST://:9092,CONTROLLER://127.0.0.1:9093
      KAFKA_ADVERTISED_LISTENERS: INTERNAL://kafka:19092,HOST://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INTERNAL:SASL_PLAINTEXT,HOST:SASL_PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INTERNAL
      KAFKA_SASL_ENABLED_MECHANISMS: PLAIN
      KAFKA_SASL_MECHANISM_INTER_BROKER_PROTOCOL: PLAIN
      # Whoever has this one login can read candidates before they are screened.
      KAFKA_LISTENER_NAME_INTERNAL_PLAIN_SASL_JAAS_CONFIG: &kafka-login >-
        org.apache.kafka.common.security.plain.PlainLoginModule required
        username="memvet" password="${MEMVET_KAFKA_PASSWORD}" user_memvet="${MEMVET_KAFKA_PASSWORD}";
      KAFKA_LISTENER_NAME_HOST_PLAIN_SASL_JAAS_CONFIG: *kafka-login
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      # memvet creates its topics itself, each with its TTL.
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
    volumes: ["kafka:/var/lib/kafka/data"]
    healthcheck:
      <<: *health
      test:
        - CMD
        - bash
        - -c
        - >-
          /opt/kafka/bin/kafka-topics.sh --bootstrap-server kafka:19092 --list --command-config
          <(printf 'security.protocol=SASL_PLAINTEXT\nsasl.mechanism=PLAIN\nsasl.jaas.config=%s\n'
          "$$KAFKA_LISTENER_NAME_INTERNAL_PLAIN_SASL_JAAS_CONFIG")

  postgres:
    image: postgres:17
    # A batch locks each of its ids, subjects and budget accounts.
    command: [postgres, -c, max_locks_per_transaction=1024]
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
    # Word rarity within a filter needs 1.19.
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
  # Without the key file the ledger cannot be read. Keep a copy, apart from the ledger's backups.
  keys:
  # Never roll this one back: it is what keeps a restore from undoing an erasure.
  journal:
  data:
  models:
  kafka:
  postgres:
  qdrant:
