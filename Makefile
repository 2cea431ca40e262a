# `make demo` and `make test` install what they need. They assume Debian, Rust, Python and Node.

BIN := build/venv/bin
PYTEST := $(BIN)/python -B -m pytest -p no:cacheprovider --durations=15
NODE_BIN := tests/node_modules/.bin
CARGO_FLAGS := --release --workspace --locked
SUDO := $(if $(filter 0,$(shell id -u)),,sudo -E env "PATH=$(PATH):/usr/sbin")
MUTANTS := build/mutants/bin/cargo-mutants mutants --package uniflake-protocol --output build
NPM_INSTALL := npm install --no-package-lock --no-audit --no-fund --loglevel=error

# The Python tests of `make quick`: the most telling ones that need no SQL server.
QUICK := tests/test_cases.py tests/test_state.py tests/test_clock.py tests/test_docs.py
APPLICATIONS := tests/cli tests/install tests/stored
PHP_INTEGRATIONS := $(wildcard $(patsubst %,tests/frameworks/test_%*.py,laravel symfony php)) tests/test_php_idiom.py
# Which of the Python tests `make suite` runs, by their markers.
MARKED := not slow

# The Debian suite whose PHP, Laravel, Symfony and Doctrine the tests run. sid has the latest.
export PHP_SUITE ?= trixie

# Keeps this machine's /etc/uniflake.toml out of the tests.
export UNIFLAKE_CONFIG :=

.PHONY: demo quick test test-all suite setup compile build kubernetes lint bench
.PHONY: suite-stores suite-frameworks suite-applications suite-machine suite-sid quick-rust quick-python soak mutants broken header dist platforms

demo:
	scripts/setup php-cli gcc
	cargo build $(CARGO_FLAGS)
	scripts/place
	PYTHONPATH="$(CURDIR)/python" python3 examples/demo/demo.py

quick: build
	test -x $(BIN)/pytest || $(MAKE) setup
	$(MAKE) -j2 quick-rust quick-python

quick-rust:
	cargo test $(CARGO_FLAGS) --all-targets --quiet

quick-python:
	$(BIN)/pytest --quiet -m 'not root and not slow' $(QUICK)

test:
	$(MAKE) -j2 setup compile
	scripts/place
	cargo test $(CARGO_FLAGS)
	$(MAKE) -j5 --keep-going --output-sync lint suite

test-all: kubernetes
	$(MAKE) test MARKED='slow or not slow'
	$(MAKE) suite-sid

# The PHP integrations again, on the latest frameworks, and the tests that are marked `sid`.
suite-sid:
	scripts/setup-php sid build/php-sid
	PHP_SUITE=sid scripts/own-machine $(PYTEST) -m 'not root' $(PHP_INTEGRATIONS)

# The tests mostly wait for servers and clocks, so four parts run at once. They meet in the
# machine's table of nodes, so each part needs one of its own.
suite: suite-stores suite-frameworks suite-applications suite-machine

suite-stores:
	scripts/own-machine $(PYTEST) -m 'not root and ($(MARKED))' tests/stores

suite-frameworks:
	scripts/own-machine $(PYTEST) -m 'not root and ($(MARKED))' tests/frameworks

suite-applications:
	scripts/own-machine $(PYTEST) -m 'not root and ($(MARKED))' $(APPLICATIONS)

suite-machine:
	$(PYTEST) -m 'not root and ($(MARKED))' $(addprefix --ignore=,tests/stores tests/frameworks $(APPLICATIONS))
	$(SUDO) $(PYTEST) -m 'root and ($(MARKED))'

setup:
	scripts/setup $$(cat tests/packages.txt)
	scripts/setup-php $(PHP_SUITE) build/php-$(PHP_SUITE)
	test -x $(BIN)/pip || python3 -m venv build/venv
	$(BIN)/pip install -q --disable-pip-version-check -r tests/requirements.txt
	echo "$(CURDIR)/python" > "$$($(BIN)/python -c 'import site; print(site.getsitepackages()[0])')/uniflake.pth"
	cd tests && $(NPM_INSTALL)

# The tests' dependencies change some features, so building without them would compile twice.
compile:
	scripts/setup gcc
	cargo build $(CARGO_FLAGS) --all-targets

build: compile
	scripts/place

# The API server that the slow tests of kubernetes:// run.
kubernetes:
	scripts/setup-kubernetes "$(CURDIR)/build/kubernetes"

lint:
	cargo fmt --all --check
	cargo clippy $(CARGO_FLAGS) --all-targets -- -D warnings
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/python -m mypy.stubtest uniflake._native
	$(NODE_BIN)/eslint --config tests/eslint.config.js .
	$(NODE_BIN)/tsc --project node
	phpcs -q

bench: setup build
	$(BIN)/pip install -q --disable-pip-version-check -r benches/requirements.txt
	cd benches && $(NPM_INSTALL)
	PYTHONPATH=tests $(BIN)/python benches/run.py $(ONLY)

soak: setup build
	UNIFLAKE_TEST_FULL=1 $(BIN)/pytest -s --timeout=0 tests/test_soak.py

# The scenarios catch most mutants in a second, so only what they miss meets the slower checks.
mutants:
	cargo install --locked --root build/mutants cargo-mutants
	-$(MUTANTS) --timeout 5 -- --lib scenarios
	UNIFLAKE_SIM_SEEDS=0..2000 $(MUTANTS) --timeout 60 --iterate --profile release -- --lib

broken: setup build
	$(BIN)/python tests/broken.py

header:
	WRITE_HEADERS=1 cargo test $(CARGO_FLAGS) --test header

dist: setup
	scripts/dist

platforms: setup build
	scripts/platforms
