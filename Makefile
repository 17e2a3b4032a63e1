# The front door: each target first installs what it needs. CMakeLists.txt describes the build.
#
#   make            build/bin/warpmeter
#   make demo       profile the bundled example
#   make install    into PREFIX (default: /usr/local), under DESTDIR; make uninstall removes it
#   make dist       tarballs and wheels for x86-64 and aarch64, in dist/
#   make test       every test that needs no GPU and no release
#   make test-dist  the tests of the releases, and of each way to install
#   make test-tsan  the end-to-end tests under ThreadSanitizer
#   make test-gpu   the tests that need a GPU
#   make fuzz       each parser under libFuzzer, for 10 minutes
#   make bench      slowdown, on a GPU
#   make lint       formatting, static analysis and the rule for includes
#
#   BUILD=DIR       build somewhere else; DIST=DIR does the same for dist/
#   PREBUILT=1      for demo, install, test-gpu and bench: use BUILD as it is, and build nothing
#   ARGS=...        passed to pytest, or to the runner of test-gpu, fuzz or bench

BUILD ?= build
JOBS ?= $(shell nproc)
WERROR ?= OFF
DIST ?= dist
export PREFIX ?= /usr/local
export DESTDIR ?=
export WARPMETER_BUILD := $(abspath $(BUILD))
export WARPMETER_DIST := $(abspath $(DIST))
MAKEFLAGS += --no-print-directory

CONFIGURE = cmake -S . -B $(BUILD) -Wno-dev -DWARPMETER_WERROR=$(WERROR)
COMPILE = cmake --build $(BUILD) --parallel $(JOBS)
CONFIGURE_FUZZERS = cmake -S . -B $(BUILD)/fuzz -Wno-dev -DCMAKE_C_COMPILER=clang \
    -DCMAKE_BUILD_TYPE=None -DCMAKE_C_FLAGS="-O1 -gline-tables-only" \
    -DWARPMETER_SANITIZE=address,undefined,fuzzer-no-link
COMPILE_FUZZERS = cmake --build $(BUILD)/fuzz --parallel $(JOBS) --target fuzzers
# A file's tests stay together, since they share what their fixtures compile.
PYTEST = python3 -m pytest --numprocesses $(JOBS) --dist loadfile

.PHONY: all demo install uninstall dist test test-dist test-tsan test-gpu fuzz bench lint clean
.NOTPARALLEL:

all:
ifndef PREBUILT
	@tools/with-deps build sh -c '$(CONFIGURE) -DWARPMETER_TESTS=OFF >/dev/null && $(COMPILE)'
endif

demo: all
	@examples/run-demo

install: all

install uninstall:
	@tools/with-deps install python3 -B packaging/install.py $@

dist:
	@tools/with-deps dist python3 -B packaging/release.py $(BUILD) $(DIST) \
	    --jobs $(JOBS) --werror $(WERROR) --tests $(if $(filter test-dist,$(MAKECMDGOALS)),ON,OFF)

test:
	@tools/with-deps test sh -c '$(CONFIGURE) -DWARPMETER_TESTS=ON >/dev/null && $(COMPILE)'
	@cd $(BUILD) && "$(CURDIR)/tools/with-deps" test ctest --output-on-failure
	@tools/with-deps test $(PYTEST) $(ARGS)

test-dist: all dist
	@tools/with-deps test-dist $(PYTEST) tests/dist $(ARGS)

test-tsan: all
	@tools/with-deps test tests/tsan/run $(BUILD) $(ARGS)

test-gpu: all
	@tools/with-deps gpu python3 tests/gpu/run.py $(ARGS)

fuzz:
	@tools/with-deps fuzz sh -c '$(CONFIGURE) -DWARPMETER_TESTS=ON >/dev/null && $(COMPILE) && \
	    $(CONFIGURE_FUZZERS) >/dev/null && $(COMPILE_FUZZERS) && python3 tests/fuzz/run.py "$$@"' - $(ARGS)

bench: all
	@tools/with-deps gpu python3 bench/run.py $(ARGS)

lint:
	@tools/with-deps lint sh -c '$(CONFIGURE) -DWARPMETER_TESTS=ON >/dev/null && tools/lint'

clean:
	rm -rf $(BUILD)
