# Any image with Rust 1.95 or later, a C compiler and a static C library will do.
ARG BUILDER_IMAGE=rust:1.95-bookworm

FROM ${BUILDER_IMAGE} AS build
WORKDIR /build
COPY Cargo.toml Cargo.lock ./
COPY src src
COPY packaging/static-binary.sh ./
RUN sh static-binary.sh /rolloutwatch

FROM scratch
COPY --from=build /rolloutwatch /rolloutwatch
# Numeric, so that the kubelet can verify runAsNonRoot.
USER 65532:65532
ENTRYPOINT ["/rolloutwatch"]
