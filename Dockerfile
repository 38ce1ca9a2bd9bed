FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN --mount=type=cache,target=/usr/local/cargo/registry --mount=type=cache,target=/source/target \
    cargo install --locked --profile dist --features post-quantum --path . --root /out

FROM debian:bookworm-slim
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates \
    && rm -rf /var/lib/apt/lists/* \
    && install --directory --owner 10001 --group 10001 --mode 700 /data
COPY --from=build /out/bin/tersa /usr/local/bin/tersa
# A number, so that Kubernetes can tell that it is not root.
USER 10001:10001
# A published port does not reach the container's loopback.
ENV TERSA_SERVER__LISTEN=0.0.0.0:8484 TERSA_STORE__DIR=/data
VOLUME /data
EXPOSE 8484
HEALTHCHECK --interval=15s --timeout=10s --start-period=10s CMD ["tersa", "health"]
ENTRYPOINT ["tersa"]
CMD ["serve"]
