# An image that takes the place of Google's emulator image. docs/install.md shows its use.

FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo build --release --locked

# Compose files run their commands with bash and check health with curl, as Google's image allows.
FROM debian:bookworm-slim
RUN apt-get update \
    && apt-get install -y --no-install-recommends curl \
    && rm -rf /var/lib/apt/lists/*
COPY --from=build /source/target/release/dslens /usr/local/bin/dslens
COPY container/gcloud /usr/local/bin/gcloud

EXPOSE 8081
# There is no ENTRYPOINT, because harnesses give a whole command that starts with sh or gcloud.
CMD ["dslens", "serve", "--host-port", "0.0.0.0:8081"]
