# The ID service. Build it in a folder that holds the release's archive of the command.
#
#     docker build --file service.Dockerfile --tag uniflake .
#     docker run --publish 127.0.0.1:8080:8080 --env UNIFLAKE_STORE --env UNIFLAKE_POOL=0-999 uniflake
FROM debian:13-slim

# The certificates are for a store that is reached over TLS.
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates \
    && rm -rf /var/lib/apt/lists/* \
    && install -d -m 700 -o 65532 -g 65532 /var/lib/uniflake
RUN --mount=type=bind,target=/release mkdir /opt/uniflake \
    && tar xf /release/uniflake-cli-*-"$(uname -m)"-unknown-linux-gnu.tar.gz --strip-components=1 -C /opt/uniflake

ENV PATH=/opt/uniflake:$PATH UNIFLAKE_LISTEN=0.0.0.0:8080 UNIFLAKE_STATE_DIR=/var/lib/uniflake UNIFLAKE_STRICT=true
USER 65532:65532
EXPOSE 8080
ENTRYPOINT ["uniflake"]
CMD ["serve"]
