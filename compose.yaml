# Two replicas behind nginx, with PostgreSQL and Redis. docs/guides/containers.md explains it.
#
#   docker compose up --build --wait
#   docker compose exec gateway routegate token create agent
name: routegate

services:
  proxy:
    image: nginx:1.28-alpine
    ports:
      - "127.0.0.1:${PORT:-8080}:8080"
    volumes:
      - ./examples/compose/nginx.conf:/etc/nginx/conf.d/default.conf:ro
    depends_on:
      gateway:
        condition: service_healthy
        # nginx looks up the replicas' addresses only when it starts.
        restart: true
    restart: unless-stopped

  gateway:
    build: .
    command: [serve, --listen, "0.0.0.0:8080", --log-format, json]
    deploy:
      replicas: 2
    environment:
      HEALTH_PATH: /api/ready
      STATE_URL: postgres://routegate:${STATE_PASSWORD:-state-example}@postgres:5432/routegate
      SHOP_URL: postgres://shop:${SHOP_PASSWORD:-shop-example}@postgres:5432/shop
      REDIS_URL: redis://redis:6379
    volumes:
      # With a folder, and not a single file, the replicas see each saved edit.
      - ./examples/compose/map:/etc/routegate:ro
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    # Running requests get 30 seconds, and then the journal is stored.
    stop_grace_period: 60s
    networks: [default, data]
    depends_on:
      postgres:
        condition: service_healthy
      redis:
        condition: service_healthy
    restart: unless-stopped

  postgres:
    image: postgres:17-alpine
    environment:
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-admin-example}
      STATE_PASSWORD: ${STATE_PASSWORD:-state-example}
      SHOP_PASSWORD: ${SHOP_PASSWORD:-shop-example}
    volumes:
      - postgres:/var/lib/postgresql/data
      - ./examples/compose/databases.sql:/docker-entrypoint-initdb.d/databases.sql:ro
    healthcheck:
      # While the databases are being created, the server does not listen on TCP.
      test: [CMD, pg_isready, --host, 127.0.0.1]
      interval: 2s
      retries: 30
    networks: [data]
    restart: unless-stopped

  redis:
    image: redis:7-alpine
    command: [redis-server, --save, ""]
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 2s
    networks: [data]
    restart: unless-stopped

networks:
  # Only the replicas can reach the databases, which publish no port.
  data:
    internal: true

volumes:
  postgres:
