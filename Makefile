# Each target installs what it needs. CMAKE_OPTIONS adds to the configuration, and PYTEST_OPTIONS
# and BENCH_OPTIONS to those commands.

JOBS ?= $(shell nproc)
PYTHON ?= python3
VENV := .venv
CONFIGURE = cmake -S . -G Ninja --log-level=WARNING $(CMAKE_OPTIONS)
WITH_PACKAGE := PYTHONPATH=$(CURDIR)/build/python $(VENV)/bin/python
PYTEST = $(WITH_PACKAGE) -m pytest -n $(JOBS) --dist loadfile $(PYTEST_OPTIONS)
SOURCES = $(shell git ls-files '*.c' '*.h' '*.cl' '*.cpp')

.PHONY: all demo develop test bench lint format clean
.NOTPARALLEL:

all:
	@scripts/install-packages build
	$(CONFIGURE) -B build
	cmake --build build -j $(JOBS)

demo: all
	@scripts/demo build/tercel build/demo

$(VENV)/ready: pyproject.toml
	@scripts/install-packages python
	$(PYTHON) -m venv $(VENV)
	$(VENV)/bin/pip install --quiet 'pip>=25.1'
	$(VENV)/bin/pip install --quiet --group dev
	command -v nvcc /usr/local/cuda/bin/nvcc || $(VENV)/bin/pip install --quiet --group nvcc
	touch $@

develop: $(VENV)/ready
	@scripts/install-packages build test
	$(CONFIGURE) -B build -DTERCEL_PYTHON=ON -DTERCEL_TESTS=ON -DCMAKE_EXPORT_COMPILE_COMMANDS=ON \
		-DPython_EXECUTABLE=$(CURDIR)/$(VENV)/bin/python \
		-DCMAKE_PROJECT_tercel_INCLUDE=python/PinnedNvcc.cmake
	cmake --build build -j $(JOBS)

test: develop
	$(PYTEST)

bench: develop
	$(WITH_PACKAGE) -m bench --json build/bench.json $(BENCH_OPTIONS)

lint: develop
	@scripts/install-packages lint
	clang-format-22 --dry-run -Werror $(SOURCES)
	$(VENV)/bin/ruff format --check --quiet
	$(VENV)/bin/ruff check --quiet
	$(VENV)/bin/mypy
	$(VENV)/bin/python scripts/tidy.py build $(JOBS)

format: $(VENV)/ready
	@scripts/install-packages lint
	clang-format-22 -i $(SOURCES)
	$(VENV)/bin/ruff format --quiet

clean:
	rm -rf build build-*

include tests/checks.mk
