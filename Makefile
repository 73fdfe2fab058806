# Cluster tests often wait, so more can run at once than there are cores. This many keep two cores busy.
TEST_THREADS ?= 16
SIZE ?= full
PROFILE ?= release
SCRIPTS = .ci/run $(shell find . -name target -prune -o -name .git -prune -o -name '*.sh' -print)

.PHONY: help test test-monitoring test-node test-install test-dist test-library test-planted-bugs
.PHONY: soak bench bench-engine lint generate dist dev-programs demo cluster

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "make %-18s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

test: ## Run the tests, on a real control plane; TEST_ARGS='--test cluster NAME' runs fewer
	cargo test --locked $(TEST_ARGS) -- --test-threads=$(TEST_THREADS) $(TEST_FILTER)

test-install: ## Install from a packaged crate and from git, and try both
	tests/install.sh

test-dist: dist ## Try the files of a release outside the checkout, on a real control plane
	cargo test --locked --test cluster dist:: -- --ignored --test-threads=$(TEST_THREADS)

test-library: ## Check the library and its documentation without the default features
	tests/library-alone.sh

test-planted-bugs: ## Plant bugs in a copy of the engine, and check that the simulation catches each
	tests/planted-bugs.sh

test-monitoring: ## Check the metrics, alerts and dashboard; needs promtool
	cargo test --locked --test cluster promtool -- --ignored

test-node: ## Build the image, and test it and the chart on a real kubelet; needs root
	tests/node/run.sh

soak: ## Play 100,000 simulated histories, then ten minutes of real ones; SOAK_ARGS='--minutes 2' plays fewer
	SIMULATION_SEED=2000 SIMULATION_RUNS=100000 cargo test --locked --release --lib every_history -- --nocapture
	cargo build --locked --release --bins --example dev
	cargo run --locked --release --example dev -- soak $(SOAK_ARGS)

bench: $(if $(findstring --only,$(BENCH_ARGS)),,bench-engine) ## Measure speed and cost; SIZE=quick or smallest measures less
	cargo build --locked --profile $(PROFILE) --bins --example dev
	cargo run --locked --profile $(PROFILE) --example dev -- bench $(SIZE) $(BENCH_ARGS)

bench-engine: ## Measure the engine alone, with simulated inputs; a whole make bench includes this
	BENCH_SIZE=$(SIZE) cargo test --locked --profile $(PROFILE) --lib the_engine_alone -- --ignored --nocapture --quiet

lint: ## Check formatting, Rust, scripts, workflows, the chart, and that generated files are current
	cargo fmt --check
	cargo clippy --locked --all-targets -- -D warnings
	cargo clippy --locked --no-default-features --features cli -- -D warnings
	tests/planted-bugs.sh --check
	shellcheck $(SCRIPTS)
	tools=$$(tests/tools.sh actionlint) && "$$tools/actionlint" .github/workflows/*.yaml examples/github-deploy.yaml
	tools=$$(tests/tools.sh helm) && "$$tools/helm" lint --strict charts/rolloutwatch
	charts/generate.sh --check

generate: ## Write crds/, the chart's copies of the CRDs, and deploy/
	charts/generate.sh

dist: ## Write the files of a release to target/dist; takes IMAGE_REPOSITORY, DOWNLOAD_URL and STATIC_BINARY
	packaging/dist.sh

# The example's dependencies turn on more features. Built apart from it, the binary would compile tokio and kube again.
dev-programs:
	cargo build --locked --bins --example dev

demo: dev-programs ## Gate a good release and a bad one on a throwaway cluster, then ask the operator
	cargo run --locked --example dev -- demo

cluster: dev-programs ## Start a throwaway cluster with the operator, to experiment with
	cargo run --locked --example dev -- cluster
