PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/pip install --quiet --only-binary :all: -c constraints.txt

AGENTS := $(CURDIR)/.venv/agents
# The agents report usage by default, so they get only loopback, and nothing of the user's.
OFFLINE = bwrap --dev-bind / / --unshare-net --die-with-parent \
	env -i LANG=C.UTF-8 HOME="$$(mktemp -d)" PATH="$(AGENTS)/node_modules/.bin:$$PATH"

.PHONY: demo test test-thorough test-agents test-floors test-newest lint bench install

demo: install
	$(BIN)/workbench demo

test: install
	$(BIN)/pytest -n auto --dist worksteal -m "smoke or not thorough"

test-thorough: install
	$(PIP) -e '.[ray]'
	$(BIN)/pytest -n auto --dist worksteal -m "thorough and not smoke" --ignore tests/cluster/test_ray.py
	$(BIN)/pytest -n 2 tests/cluster/test_ray.py

test-agents: install
	npm install --prefix "$(AGENTS)" --ignore-scripts --no-audit --no-fund \
		@agentclientprotocol/claude-agent-acp@0.117.1 @agentclientprotocol/codex-acp@2.13.0 \
		@google/gemini-cli@0.72.0 opencode-ai@1.19.5
	$(OFFLINE) npm rebuild --prefix "$(AGENTS)" opencode-ai
	$(OFFLINE) $(BIN)/pytest tests/real_agents/try_agents.py

# Each of these tests the code that uses an SDK, in an environment of its own that it then deletes.
SDKS := litellm agent-client-protocol mcp httpx2
FLOORS = $(foreach sdk,$(SDKS),$(shell sed -n 's/^ *"$(sdk)>=\([0-9.]*\).*/$(sdk)==\1/p' pyproject.toml))
test-floors: PINS = $(FLOORS)
test-floors test-newest:
	venv=$$(mktemp -d) && trap 'rm -rf "$$venv"' EXIT && $(PYTHON) -m venv "$$venv" && \
	"$$venv/bin/pip" install --quiet --only-binary :all: -e '.[dev]' $(PINS) && \
	"$$venv/bin/pytest" tests/models tests/agents/mcp tests/engine/acp

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: install
	$(BIN)/python -m benchmarks

# Where Python is told to write no bytecode, each start would take three times as long.
install: .venv/installed
	@$(BIN)/python -m compileall -q workbench

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(PIP) -e '.[dev]'
	touch $@
