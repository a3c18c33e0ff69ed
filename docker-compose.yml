# docs/deploy.md says how to use this file. It has no default password or token.
name: topictree

x-image: &image
  build: .
  init: true
  cap_drop: [ALL]
  security_opt: [no-new-privileges:true]
  volumes:
    - models:/models
    # The working folder, where commands write their files.
    - outputs:/data

# Every line of .env, such as HF_TOKEN or a TOPICTREE_ setting. `environment` overrides it.
x-settings: &settings
  env_file:
    - path: .env
      required: false

# Dask runs whatever it is sent, so it is not given the database's password or the API's tokens.
x-dask: &dask
  <<: [*image, *settings]
  profiles: [cluster]
  restart: unless-stopped
  command: []
  networks: [cluster]
  volumes:
    - models:/models
  environment:
    POSTGRES_PASSWORD: ""
    TOPICTREE_DATABASE_URL: ""
    TOPICTREE_API_TOKEN: ""
    TOPICTREE_ADMIN_TOKEN: ""

x-database: &database
  TOPICTREE_DATABASE_URL: postgresql://topictree@postgres/topictree
  # Outside the URL, the password needs no escaping.
  PGPASSWORD: &password ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD to a long random string}

x-builder: &builder
  <<: [*image, *settings]
  environment:
    <<: *database
    TOPICTREE_DASK_SCHEDULER: ${TOPICTREE_DASK_SCHEDULER:-}
  networks: [default, cluster]
  depends_on: &after-postgres
    postgres:
      condition: service_healthy

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: topictree
      POSTGRES_PASSWORD: *password
    volumes:
      - data:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, since the server that sets up a new volume listens on its socket alone.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, topictree]
      interval: 5s
      retries: 12

  api:
    <<: [*image, *settings]
    restart: unless-stopped
    command: [serve, --host, 0.0.0.0, --no-builds]
    environment:
      <<: *database
      TOPICTREE_API_TOKEN: ${TOPICTREE_API_TOKEN:?Set TOPICTREE_API_TOKEN to a long random string}
      TOPICTREE_ADMIN_TOKEN: ${TOPICTREE_ADMIN_TOKEN:-}
    ports:
      - ${API_ADDRESS:-127.0.0.1:8000}:8000
    depends_on: *after-postgres
    stop_grace_period: 30s
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - import urllib.request; urllib.request.urlopen("http://127.0.0.1:8000/readyz")
      interval: 10s
      timeout: 5s
      # A first start may have to download and export the model.
      start_period: 5m

  worker:
    <<: *builder
    restart: unless-stopped
    command: [worker]
    healthcheck:
      # Passes when the database answers and is of this release.
      test: [CMD, topictree, trees]
      interval: 60s
      timeout: 30s
      start_period: 30s

  # For single commands, as in `docker compose run --rm cli migrate`.
  cli:
    <<: *builder
    profiles: [cli]
    command: [--help]

  # Dask runs whatever it is sent, so it has a network of its own and publishes no port.
  dask-scheduler:
    <<: *dask
    entrypoint: [dask, scheduler, --no-dashboard]
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - import urllib.request; urllib.request.urlopen("http://127.0.0.1:8787/health")
      interval: 10s
      timeout: 5s

  dask-worker:
    <<: *dask
    entrypoint: [dask, worker, "tcp://dask-scheduler:8786", --nthreads, "1", --no-dashboard]
    deploy:
      replicas: 2
    depends_on:
      dask-scheduler:
        condition: service_healthy

networks:
  cluster:

volumes:
  data:
  models:
  outputs:
