PYTHON ?= python3
VENV ?= .venv
BUILD_OPTIONS ?=
TEST_OPTIONS ?=
FUZZ_SECONDS ?= 60

BIN := $(VENV)/bin
SOURCES := pyproject.toml CMakeLists.txt $(shell find cmake csrc python -not -path '*/__pycache__*')
NATIVE_FILES = $(shell find benchmarks csrc examples tests -name '*.[ch]' -o -name '*.[ch]pp' -o -name '*.cu')

.PHONY: demo tools test test-all test-lowest test-pythons test-pytorch lint format bench fuzz

demo: $(VENV)/installed
	$(BIN)/python examples/numpy_decoder/generate.py
	$(BIN)/scopeline run examples/slow_script/count_words.py

tools: $(VENV)/installed $(VENV)/group-test $(VENV)/group-lint node_modules

test: SELECTION := -m 'not slow_build'
test test-all: $(VENV)/installed $(VENV)/group-test
	$(BIN)/python -m pytest --numprocesses=auto --maxprocesses=8 --dist=loadfile \
		--no-loadscope-reorder $(SELECTION) $(TEST_OPTIONS)

# With the oldest dependencies that pyproject.toml allows. Needs Python 3.11, which they have wheels for.
test-lowest:
	tests/platforms/check lowest python3.11

# With every supported Python. Needs them on PATH.
test-pythons:
	tests/platforms/check python

# With the oldest supported PyTorch, one between and the newest. Needs micromamba.
test-pytorch:
	tests/platforms/check pytorch

lint: tools
	$(BIN)/ruff check . tests/platforms/check
	$(BIN)/ruff format --check .
	@echo clang-format; $(BIN)/clang-format --dry-run --Werror $(NATIVE_FILES)
	$(BIN)/mypy
	npm run --silent lint

format: $(VENV)/group-lint node_modules
	$(BIN)/ruff format .
	$(BIN)/clang-format -i $(NATIVE_FILES)
	npm run --silent format

bench: $(VENV)/installed $(VENV)/group-test $(VENV)/group-peers
	$(BIN)/python benchmarks/run.py $(BENCH)

# Fuzzes the trace reader. Needs clang.
fuzz: $(VENV)/installed $(VENV)/group-test
	FUZZ_SECONDS=$(FUZZ_SECONDS) $(BIN)/python -m pytest tests/native/test_fuzz.py

node_modules: package-lock.json
	npm ci --silent
	@touch $@

# Dependency groups need a recent pip.
$(VENV)/created:
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet 'pip>=25.1'
	@touch $@

$(VENV)/group-%: pyproject.toml | $(VENV)/created
	$(BIN)/python -m pip install --quiet --no-compile --group $*
	@touch $@

# Tests and examples use the installed wheel. The kept build folder makes rebuilds quick.
$(VENV)/installed: $(SOURCES) $(VENV)/group-build
	PATH="$(abspath $(BIN)):$$PATH" $(BIN)/python -m pip install --quiet --no-build-isolation \
		-C build-dir=$(VENV)/build $(BUILD_OPTIONS) .
	@touch $@

.PRECIOUS: $(VENV)/group-%
