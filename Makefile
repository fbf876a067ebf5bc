PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/pip install --quiet --disable-pip-version-check --constraint requirements.lock
# On Linux, PyPI's torch brings several gigabytes of CUDA, which Kernet does not use.
TORCH_INDEX ?= https://download.pytorch.org/whl/cpu
DEPENDENCIES := requirements.txt requirements.lock pyproject.toml

.PHONY: run test check setup browser lock

run: setup
	$(BIN)/streamlit run app.py

test: check browser
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile

check: .venv/dev-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

setup: .venv/installed

.venv/installed: $(DEPENDENCIES)
	$(PYTHON) -m venv .venv
	@echo "Installing into .venv. The first time takes a few minutes."
	$(PIP) --no-deps --retries 1 --extra-index-url $(TORCH_INDEX) torch
	$(PIP) --editable .
	touch $@

.venv/dev-installed: .venv/installed
	$(PIP) --editable '.[dev]'
	touch $@

# Any Chromium on PATH serves. Without one, root takes Debian's and other users take Playwright's.
browser: .venv/dev-installed
	@command -v chromium || command -v chromium-browser || command -v google-chrome \
	|| { [ "$$(id -u)" = 0 ] && apt-get update -qq \
		&& apt-get install -qq --no-install-recommends chromium fonts-dejavu-core >/dev/null; } \
	|| $(BIN)/playwright install chromium

# Records the versions in .venv, once the tests pass with them.
lock:
	$(BIN)/pip freeze --exclude-editable | sed 's/+cpu$$//' > requirements.lock
