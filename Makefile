PYTHON ?= python3
BIN := .venv/bin

.PHONY: test quick test-shared test-agents lint bench demo format gold plugins prices screenshot

test: lint
	$(BIN)/pytest -n auto -m "not shared and not agents"

quick: .venv/.dev
	$(BIN)/pytest -n auto -q -m "not slow and not shared and not agents"

test-shared: .venv/.dev
	$(BIN)/pytest -n auto -m "shared and not agents"

# Needs Linux, Node 24 and ../shared. To use an install of your own, name the folders that hold
# the agents and node: make test-agents AGENTS_PATH=/opt/agents/node_modules/.bin:/opt/node/bin
test-agents: .venv/.dev $(if $(AGENTS_PATH),,.agents-under-test)
	AGENTS_PATH="$(or $(AGENTS_PATH),$(CURDIR)/.agents-under-test/node_modules/.bin:$$(dirname "$$(command -v node)"))" \
		CI=1 $(BIN)/pytest -m agents tests/test_real_agents.py tests/test_real_loop.py tests/test_real_transcripts.py

.agents-under-test:
	npm install --prefix $@ @anthropic-ai/claude-code @openai/codex @google/gemini-cli opencode-ai \
		@github/copilot || { rm -rf $@; false; }

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# For example: make bench BENCH="listing --runs 9"
bench: .venv/.installed
	$(BIN)/python -m benchmarks $(BENCH)

demo: .venv/.installed
	$(BIN)/reflect-build demo

# The README's picture: the demo's home page, with some proposals still waiting.
screenshot: .venv/.dev
	root=$$(mktemp -d)/tidewatch && \
	$(BIN)/reflect-build demo --yes --root $$root && \
	$(BIN)/reflect-build undo --root $$root && \
	$(BIN)/reflect-build apply "2 and 4, defer the rest" --root $$root && \
	chromium --headless $$([ $$(id -u) = 0 ] && echo --no-sandbox) --disable-background-networking \
		--hide-scrollbars --window-size=1240,1280 --screenshot=docs/site.png $$root/reflect-site/index.html

# After upgrading genai-prices, or changing how its table is read.
prices: .venv/.installed
	$(BIN)/python -c "from reflect_build.accounts.tariffs import write_extract; write_extract()"

# After a change to the hooks that `connect` installs, or to the skill.
plugins: .venv/.installed
	$(BIN)/python -c "from reflect_build.delivery.connecting.plugins import write_plugins; write_plugins()"

# After a change to what the demo prints, writes or renders. Read the diff before committing it.
gold: .venv/.dev
	ACCEPT_GOLD=1 $(BIN)/pytest tests/test_gold.py

format: .venv/.dev
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

.venv/.installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/.dev: .venv/.installed
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@
