# Set the three passwords in deploy/.env, each to the output of `openssl rand -hex 24`.
name: headwater

services:
  hub:
    build: { context: .., dockerfile: deploy/Dockerfile }
    image: headwater
    command: [serve, --no-worker, --listen, "0.0.0.0:7878"]
    ports: ["127.0.0.1:7878:7878"]
    environment:
      HEADWATER_PUBLIC_URL: ${HEADWATER_PUBLIC_URL:-http://localhost:7878}
      HEADWATER_WORKER_KEY: ${HEADWATER_WORKER_KEY:?}
      HEADWATER_OIDC_CLIENT_SECRET: ${HEADWATER_OIDC_CLIENT_SECRET:-}
      HEADWATER_DATABASE_URL: postgres://headwater:${POSTGRES_PASSWORD:?}@postgres/headwater
      HEADWATER_OBJECTS_URL: s3://headwater
      AWS_ENDPOINT_URL: http://minio:9000
      AWS_ACCESS_KEY_ID: headwater
      AWS_SECRET_ACCESS_KEY: ${MINIO_PASSWORD:?}
    depends_on:
      postgres: { condition: service_healthy }
      minio: { condition: service_started }
    restart: unless-stopped

  worker:
    image: headwater
    pull_policy: never
    command: [worker, --hub, "http://hub:7878", --disk-budget, 1500MiB, --repository-budget, 1GiB]
    environment:
      HEADWATER_WORKER_KEY: ${HEADWATER_WORKER_KEY:?}
      GITHUB_TOKEN: ${GITHUB_TOKEN:-}
    tmpfs: ["/workspace:size=2g,uid=10001"]
    depends_on: [hub]
    restart: unless-stopped

  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: headwater
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, headwater]
      interval: 2s
      retries: 30
    restart: unless-stopped

  minio:
    image: minio/minio:RELEASE.2025-04-22T22-12-26Z
    # On one drive, a folder is a bucket.
    entrypoint: [sh, -c, mkdir -p /data/headwater && exec minio server /data]
    environment:
      MINIO_ROOT_USER: headwater
      MINIO_ROOT_PASSWORD: ${MINIO_PASSWORD:?}
    volumes: ["minio:/data"]
    restart: unless-stopped

volumes:
  postgres:
  minio:
