# The front door: each target first installs what it needs. CMakeLists.txt describes the build.
#
#   make            build/bin/warpmeter
#   make demo       profile the bundled example
#   make test       every test that needs no GPU
#   make test-gpu   the tests that need one
#   make bench      slowdown, on a GPU
#   make lint       formatting, static analysis and the rule for includes
#
#   BUILD=DIR       build somewhere else
#   PREBUILT=1      for demo, test-gpu and bench: use BUILD as it is, and build nothing
#   ARGS=...        passed to pytest, or to the runner of test-gpu or bench

BUILD ?= build
JOBS ?= $(shell nproc)
WERROR ?= OFF
export WARPMETER_BUILD := $(abspath $(BUILD))
MAKEFLAGS += --no-print-directory

CONFIGURE = cmake -S . -B $(BUILD) -Wno-dev -DWARPMETER_WERROR=$(WERROR)
COMPILE = cmake --build $(BUILD) --parallel $(JOBS)

.PHONY: all demo test test-gpu bench lint clean
.NOTPARALLEL:

all:
ifndef PREBUILT
	@tools/with-deps build sh -c '$(CONFIGURE) -DWARPMETER_TESTS=OFF >/dev/null && $(COMPILE)'
endif

demo: all
	@examples/run-demo

test:
	@tools/with-deps test sh -c '$(CONFIGURE) -DWARPMETER_TESTS=ON >/dev/null && $(COMPILE)'
	@cd $(BUILD) && "$(CURDIR)/tools/with-deps" test ctest --output-on-failure
	@tools/with-deps test python3 -m pytest $(ARGS)

test-gpu: all
	@tools/with-deps gpu python3 tests/gpu/run.py $(ARGS)

bench: all
	@tools/with-deps gpu python3 bench/run.py $(ARGS)

lint:
	@tools/with-deps lint sh -c '$(CONFIGURE) -DWARPMETER_TESTS=ON >/dev/null && tools/lint'

clean:
	rm -rf $(BUILD)
