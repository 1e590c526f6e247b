# Sources are found by wildcard, and architectures from toolchain/arch/. See docs/building.md.

VERSION := 0.1.0

MAKEFLAGS += --no-builtin-rules --no-print-directory
ifeq ($(MAKELEVEL),0)
MAKEFLAGS += -j$(shell nproc)
endif
.DELETE_ON_ERROR:
.SECONDEXPANSION:
.DEFAULT_GOAL := all

include toolchain/common.mk
include toolchain/heap.mk
SDK_GOALS := agent heap-library
ifneq ($(filter $(SDK_GOALS),$(MAKECMDGOALS)),)
ifneq ($(filter-out $(SDK_GOALS),$(MAKECMDGOALS)),)
$(error `make agent` and `make heap-library` have a compiler of their own, so give them no other target)
endif
include toolchain/sdk.mk
else ifeq ($(and $(SUDO_USER),$(MAKECMDGOALS),$(wildcard $(MANUAL)),built) $(filter-out install uninstall,$(MAKECMDGOALS)),built )
# sudo changes HOME, and so the cache. With the rules, root would build everything again.
AGENTS := $(wildcard $(ALL_ARCHES:%=build/xagent-%))
include toolchain/install.mk
else
include toolchain/packages.mk
include toolchain/compilers.mk
include toolchain/agent.mk
include toolchain/host.mk
include toolchain/portable.mk
include toolchain/unit.mk
include toolchain/fuzz.mk
include toolchain/lint.mk
include toolchain/install.mk
endif

PARALLEL := --numprocesses auto --maxprocesses 4 --dist loadgroup
PYTEST = $(PYTHON) -m pytest qemu-tests $(PARALLEL) $(PYTEST_ARGS)
pytest_in = $(PYTHON) -m pytest $(addprefix qemu-tests/,$(1)) $(PARALLEL) $(PYTEST_ARGS)

.PHONY: all test-programs test test-slow test-architectures test-all test-kernels test-software test-workstations
.PHONY: bench demo clean

all: build/xanalyze $(AGENTS) $(REGISTER_CHECKS) $(MANUAL)
	@$(say_left_out)

# On a new machine, only a make that starts after the packages are installed finds the compilers.
test-programs: build/xanalyze-asan build/xanalyze-find $(TEST_TOOLS) $(STEPPERS)

test: install-test-packages
	@$(MAKE) all lint unit test-programs
	$(PYTEST) -m 'not slow'

# pytest's status is 5 when no test is selected.
test-slow: install-slow-test-packages
	@$(MAKE) all fuzz-replay test-programs
	$(PYTEST) -m 'slow and not further_board' || [ $$? = 5 ]

test-architectures: install-slow-test-packages
	@$(MAKE) all test-programs
	$(PYTEST) -m further_board

test-all: install-slow-test-packages
	@$(MAKE) all lint unit fuzz-replay test-programs
	$(PYTEST)

# The ARMv5 board has no probes or namespaces.
test-kernels: install-kernel-test-packages
	@$(MAKE) all test-programs
	$(call pytest_in,kernels)
	$(call pytest_in,kernels) --board-arch=armv5-no-perf
	$(call pytest_in,stacks probes waits) --board-arch=arm64-5.10 --board-arch=x86_32-5.10
	$(call pytest_in,stacks/test_stacks.py probes/test_trace.py waits) --board-arch=arm64-rt --board-arch=armv6
	$(call pytest_in,system) --board-arch=arm64-rt --board-arch=arm64-5.10
	$(call pytest_in,stacks/test_stacks.py waits) --board-arch=armv5
	$(call pytest_in,crashes memory) --board-arch=armv5-no-perf --board-arch=arm64-5.10
	$(PYTEST) --board-arch=riscv64 -k riscv64

test-software: install-slow-test-packages
	@$(MAKE) all test-programs
	$(call pytest_in,software)

# It makes workstations in folders, which takes root.
test-workstations: install-slow-test-packages
	@$(MAKE) install-workstation-test-packages
	@$(MAKE) all portable dist
	$(PYTHON) -m pytest qemu-tests/workstations $(PYTEST_ARGS)

bench: install-test-packages
	@$(MAKE) all
	@qemu-tests/benchmark $(BENCH_ARGS)

demo: install-board-packages
	@$(MAKE) all
	@qemu-tests/demo

clean:
	rm -rf build

-include $(shell find build -name '*.d' 2>/dev/null)
