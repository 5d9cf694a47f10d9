# Every target makes .venv if it is missing. Those that draw also see to a graphics adapter.
PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint bench docs adapter

demo: adapter
	mkdir -p out
	$(BIN)/splatrender render demo -o out/demo.png
	$(BIN)/splatrender turntable demo -o out/demo.mp4

test: .venv/dev-installed adapter
	@command -v ffprobe >/dev/null || .ci/install-packages ffmpeg  # the tests decode our videos with it
	$(BIN)/python -m pytest

lint: .venv/dev-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# make bench SCENES=folder
bench: adapter
	$(BIN)/python tests/benchmarks/bench.py $(SCENES)

# The parts of docs/ that are generated.
docs: .venv/dev-installed adapter
	$(BIN)/python docs/make_options.py
	$(BIN)/python docs/make_pictures.py

adapter: .venv/installed
	@$(BIN)/splatrender devices >/dev/null 2>&1 || { \
	    echo "No graphics adapter was found. Mesa's software Vulkan driver can stand in for one."; \
	    .ci/install-packages mesa-vulkan-drivers libvulkan1 && $(BIN)/splatrender devices; }

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/dev-installed: .venv/installed
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@
