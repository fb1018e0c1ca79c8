# FENGXIANG_HTTP_TOKEN=$(openssl rand -hex 16) docker compose -f docker/compose.yaml up --build
name: fengxiang

x-serve: &serve
  build: { context: .., dockerfile: docker/Dockerfile, target: serve }
  environment:
    FENGXIANG_KAFKA_BROKER: kafka:19092
    FENGXIANG_BUNDLE: /bundle
    SAMPLE: /sample
    # Inside its container a worker listens beyond loopback, which takes a token.
    FENGXIANG_HTTP_TOKEN: ${FENGXIANG_HTTP_TOKEN:?Set FENGXIANG_HTTP_TOKEN to a secret of your own}

x-worker: &worker
  <<: *serve
  command: [worker, --host, 0.0.0.0, --port, "8400"]
  restart: unless-stopped
  stop_grace_period: 30s
  depends_on:
    kafka: { condition: service_healthy }
    bundle: { condition: service_completed_successfully }
  healthcheck:
    test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8400/healthz')"]
    interval: 10s
    start_period: 30s

services:
  kafka:
    image: apache/kafka:4.1.0
    ports: ["127.0.0.1:9092:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: HOST://:9092,INSIDE://:19092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: HOST://127.0.0.1:9092,INSIDE://kafka:19092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: HOST:PLAINTEXT,INSIDE:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-topics.sh, --bootstrap-server, "kafka:19092", --list]
      interval: 15s
      timeout: 15s
      start_period: 30s

  # Puts the starter's models in the shared bundle, the first time.
  bundle:
    <<: *serve
    entrypoint: [sh, -c]
    command: ["test -e /bundle/manifest.json || fengxiang export starter --out /bundle"]
    volumes: ["bundle:/bundle"]

  worker-1:
    <<: *worker
    ports: ["127.0.0.1:8400:8400"]
    volumes: ["state-1:/state", "bundle:/bundle:ro"]

  worker-2:
    <<: *worker
    ports: ["127.0.0.1:8401:8400"]
    volumes: ["state-2:/state", "bundle:/bundle:ro"]

  feed:
    <<: *serve
    entrypoint: [sh, -c]
    command: ["for kind in microblog finance; do fengxiang publish /sample/$$kind.jsonl --topic $$kind || exit; done"]
    depends_on:
      kafka: { condition: service_healthy }

  # From cron: docker compose -f docker/compose.yaml run --rm retrain
  retrain:
    <<: *serve
    build: { context: .., dockerfile: docker/Dockerfile, target: train }
    profiles: [retrain]
    command: [retrain, /recipe.toml]
    volumes: ["bundle:/bundle", "./recipe.toml:/recipe.toml:ro"]
    depends_on:
      kafka: { condition: service_healthy }
      bundle: { condition: service_completed_successfully }

volumes:
  kafka:
  bundle:
  state-1:
  state-2:
