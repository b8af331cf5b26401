# Each target first installs what it lacks (scripts/setup.sh), and needs no network if nothing is lacking.
BUILD := build/release
PYTHON := build/python
JOBS ?= $(shell nproc)

.PHONY: build module demo test bench sanitize lint format clean

build:
	@scripts/setup.sh c
	@cmake -S . -B $(BUILD) -DREAMS_TESTS=ON --log-level=WARNING > /dev/null
	@cmake --build $(BUILD) -j $(JOBS) > $(BUILD)/log || { cat $(BUILD)/log; exit 1; }

demo: build
	$(BUILD)/examples/normals

module:
	@scripts/setup.sh c python
	@cmake -S . -B $(BUILD) -DREAMS_PYTHON=ON -DPython_EXECUTABLE=$$($(PYTHON) -c 'import sys; print(sys.executable)') \
		--log-level=WARNING > /dev/null
	@$(MAKE) --no-print-directory build

test: module
	cd $(BUILD) && ctest -j $(JOBS) --output-on-failure
	scripts/with-gpu.sh $(BUILD) $(PYTHON) -m pytest -q -n $(JOBS) --dist worksteal $(ARGS)
	$(PYTHON) tests/compile_kernels.py $(BUILD)

# For example: make bench ARGS="--op eigh --dtype float32 --n 32 --peers"
bench: module
	PYTHONPATH=$(BUILD)/python $(PYTHON) bench/run.py $(ARGS)

sanitize:
	@scripts/setup.sh c
	@cmake -S . -B build/sanitize -DREAMS_TESTS=ON -DREAMS_SANITIZE=address,undefined --log-level=WARNING > /dev/null
	@cmake --build build/sanitize -j $(JOBS) > build/sanitize/log || { cat build/sanitize/log; exit 1; }
	cd build/sanitize && ctest -j $(JOBS) --output-on-failure

C_FILES = $(shell find include src cli python tests examples bench -name '*.[ch]')

lint: module
	@scripts/setup.sh lint
	@clang-format --dry-run -Werror $(C_FILES)
	$(PYTHON) scripts/tidy.py $(BUILD)
	$(PYTHON) -m ruff check .
	$(PYTHON) -m ruff format --check .
	$(PYTHON) -m mypy

format:
	@scripts/setup.sh lint
	@clang-format -i $(C_FILES)
	$(PYTHON) -m ruff format .

clean:
	rm -rf build
