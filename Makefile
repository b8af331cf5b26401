# Each target first installs what it lacks (scripts/setup.sh). Only `wheel` and `test-install` always need a network.
BUILD := build/release
PYTHON := build/python
JOBS ?= $(shell nproc)
MAKEFLAGS += --no-print-directory

# $(call configure,FOLDER,OPTIONS) and $(call compile,FOLDER,OPTIONS) are silent unless they fail.
configure = cmake -S . -B $(1) -DREAMS_TESTS=ON $(2) --log-level=WARNING > /dev/null
compile = cmake --build $(1) -j $(JOBS) $(2) > $(1)/log || { cat $(1)/log; exit 1; }
ctest = ctest --test-dir $(1) -j $(JOBS) --output-on-failure

.PHONY: build demo module test test-c test-python test-kernels test-frameworks test-install test-aarch64 \
	wheel sanitize races sanitize-gpu bench lint format clean

build:
	@scripts/setup.sh c
	@$(call configure,$(BUILD))
	@$(call compile,$(BUILD))

demo: build
	$(BUILD)/examples/normals

module:
	@scripts/setup.sh c tools python
	@$(call configure,$(BUILD),-DREAMS_PYTHON=ON -DPython_EXECUTABLE=$$($(PYTHON) -c 'import sys; print(sys.executable)'))
	@$(call compile,$(BUILD))

wheel:
	@scripts/setup.sh c packaging
	scripts/wheel.sh

test: test-c test-python test-kernels test-frameworks

test-c: build
	$(call ctest,$(BUILD)) $(CTEST_ARGS)

# For example: make test-python ARGS="-k eigh"
test-python: module
	scripts/with-gpu.sh $(BUILD) $(PYTHON) -m pytest -q -n $(JOBS) --dist worksteal \
		--ignore tests/python/frameworks $(ARGS)

# The kernels that the emulator has run, for the real NVRTC.
test-kernels: module
	$(PYTHON) tests/compile_kernels.py build/*/emulator/cache/sources.log

# PyTorch cannot share a process with the emulator.
test-frameworks: module
	PYTHONPATH=$(abspath $(BUILD))/python $(PYTHON) -m pytest -q tests/python/frameworks $(ARGS)

test-aarch64:
	@scripts/setup.sh c aarch64 packaging
	@scripts/configure-aarch64.sh
	@$(call compile,build/aarch64)
	$(call ctest,build/aarch64) -R '\.cpu$$'

# Builds the library twice more and downloads gigabytes, so it is no part of `test`.
test-install: module wheel
	$(PYTHON) -m pytest -q tests/install $(ARGS)

MEMORY_SANITIZERS := address,undefined

sanitize:
	@scripts/setup.sh c clang
	@$(call configure,build/sanitize,-DCMAKE_C_COMPILER=clang -DREAMS_SANITIZE=$(MEMORY_SANITIZERS) -DREAMS_FUZZ=ON)
	@$(call compile,build/sanitize)
	$(call ctest,build/sanitize) $(CTEST_ARGS)

# test_crowds uses OpenBLAS's threads. ThreadSanitizer cannot see them wait, so their memsets would seem to race.
races:
	@scripts/setup.sh c clang
	@$(call configure,build/races,-DCMAKE_C_COMPILER=clang -DREAMS_SANITIZE=thread)
	@$(call compile,build/races,--target test_threads test_crowds test_core emulator_cache)
	$(call ctest,build/races) -R 'test_(threads|core)'
	TSAN_OPTIONS=intercept_intrin=0 $(call ctest,build/races) -R test_crowds

sanitize-gpu: module
	PYTHONPATH=$(BUILD)/python $(PYTHON) tests/python/sanitize_gpu.py

# For example: make bench ARGS="--op eigh --dtype float32 --n 32 --peers"
bench: module
	@scripts/setup.sh eigen
	PYTHONPATH=$(BUILD)/python $(PYTHON) bench/run.py $(ARGS)

C_FILES = $(shell find include src cli python tests examples bench -name '*.[ch]' -o -name '*.cpp' -o -name '*.cu' \
	-o -name '*.cuh' | grep -v third_party)

lint: module
	@scripts/setup.sh clang
	@clang-format --dry-run -Werror $(C_FILES)
	$(PYTHON) scripts/structure.py
	$(PYTHON) scripts/tidy.py $(BUILD)
	$(PYTHON) -m ruff check .
	$(PYTHON) -m ruff format --check .
	$(PYTHON) -m mypy

format:
	@scripts/setup.sh clang tools python
	@clang-format -i $(C_FILES)
	$(PYTHON) -m ruff format .

clean:
	rm -rf build dist
