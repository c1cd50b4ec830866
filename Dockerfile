# The gateway as a small image. docs/guides/containers.md says how to run it.

FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
ENV CARGO_PROFILE_RELEASE_STRIP=symbols
RUN cargo build --release --locked --bin routegate

# It has /bin/sh, which guards child MCP servers, and Bash, which can make the health check's request.
FROM debian:bookworm-slim
RUN useradd --uid 10001 --user-group --no-create-home --home-dir /var/lib/routegate routegate \
    && install -d -o 10001 -g 10001 -m 0700 /var/lib/routegate
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/ca-certificates.crt
COPY --from=build /source/target/release/routegate /usr/local/bin/routegate

# With a number, Kubernetes can check that the user is not root.
USER 10001:10001
WORKDIR /etc/routegate
VOLUME /var/lib/routegate
EXPOSE 8080

ENV HEALTH_PORT=8080 HEALTH_PATH=/api/ready
HEALTHCHECK --interval=10s --timeout=5s --start-period=10s \
    CMD ["bash", "-c", "exec 3<>/dev/tcp/127.0.0.1/$HEALTH_PORT && printf 'GET %s HTTP/1.0\\r\\n\\r\\n' \"$HEALTH_PATH\" >&3 && read -r _ status _ <&3 && [ \"$status\" = 200 ]"]

ENTRYPOINT ["routegate"]
CMD ["serve", "--listen", "0.0.0.0:8080", "--state", "/var/lib/routegate"]
