# Every target makes .venv if it is missing. Those that draw also see to a graphics adapter.
PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint check-windows bench docs adapter

demo: adapter
	mkdir -p out
	$(BIN)/splatrender render demo -o out/demo.png
	$(BIN)/splatrender turntable demo -o out/demo.mp4

# The page's test needs Chromium, and the shaders' needs Tint. Only in CI is it an error to go without them.
test: .venv/dev-installed adapter
	@command -v ffprobe >/dev/null || .ci/install-packages ffmpeg  # the tests decode our videos with it
	@command -v $${CHROMIUM:-chromium} >/dev/null || .ci/install-packages chromium || [ -z "$$CI" ]
	@.ci/install-tint || [ -z "$$CI" ]
	$(BIN)/python -m pytest --numprocesses auto --maxprocesses 4

lint: .venv/dev-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# The Windows build under Wine, whose Direct3D can compile but not draw. See docs/platforms.md.
check-windows: .venv/installed
	.ci/wine-python tests/platforms/compile_with_fxc.py
	WINEDLLOVERRIDES=d3d12=d .ci/wine-python -m pytest -p no:cacheprovider tests/cli

# make bench SCENES=folder
bench: adapter
	$(BIN)/python tests/benchmarks/bench.py $(SCENES)

# The parts of docs/ that are generated.
docs: .venv/dev-installed adapter
	$(BIN)/python docs/make_options.py
	$(BIN)/python docs/make_pictures.py
	$(BIN)/python docs/make_screenshot.py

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
