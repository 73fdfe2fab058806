# Any image with Rust 1.95 or later, a C compiler and a static C library will do.
ARG BUILDER_IMAGE=rust:1.95-bookworm

FROM ${BUILDER_IMAGE} AS build
WORKDIR /build
COPY Cargo.toml Cargo.lock ./
COPY src src
# Naming the target keeps the static flag away from procedural macros, which cannot be static.
RUN target="$(rustc --print host-tuple)" \
    && RUSTFLAGS="-C target-feature=+crt-static" \
       cargo build --locked --release --bin rolloutwatch --target "$target" \
    && cp "target/$target/release/rolloutwatch" /rolloutwatch

FROM scratch
COPY --from=build /rolloutwatch /rolloutwatch
# Numeric, so that the kubelet can verify runAsNonRoot.
USER 65532:65532
ENTRYPOINT ["/rolloutwatch"]
