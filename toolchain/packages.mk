# The Debian packages that each kind of target needs. `make` only names them; the demo and the tests install them.

package_list = $(shell sed 's/#.*//' toolchain/$(1)-packages.txt)
# For this machine's own architecture, the native compiler stands in for the cross one.
NATIVE_DEBIAN_ARCH := $(shell dpkg --print-architecture 2>/dev/null)
as_native = $(patsubst gcc-%,gcc,$(patsubst g++-%,g++,$(patsubst libc6-dev-%-cross,libc6-dev,$(1))))
# $(call arch_packages,BUILD|TEST,ARCH...)
arch_packages = $(foreach arch,$(2),$(if $(filter $(NATIVE_DEBIAN_ARCH),$($(arch)_DEBIAN_ARCH)),$(call \
	as_native,$($(arch)_$(1)_PACKAGES)),$($(arch)_$(1)_PACKAGES)))
HOST_PACKAGES = $(call package_list,build) $(shell awk '/^[a-z]/ { print $$2 }' toolchain/libraries.txt)
BUILD_PACKAGES = $(HOST_PACKAGES) $(call arch_packages,BUILD,$(ARCHES))
BOARD_PACKAGES = $(BUILD_PACKAGES) $(call package_list,board) $(call arch_packages,TEST,$(ARCHES))
# After Debian 12, gold is not part of binutils. It cannot link for RISC-V.
GOLD_PACKAGES = $(if $(filter bookworm,$(shell toolchain/debian suite)),,$(foreach arch,$(filter-out \
	riscv64,$(ARCHES)),binutils-gold-$(subst _,-,$($(arch)_TRIPLET))))
TEST_PACKAGES = $(BOARD_PACKAGES) $(call package_list,test) $(GOLD_PACKAGES)
# A Node.js from elsewhere brings its own npm, and conflicts with Debian's.
SLOW_TEST_PACKAGES = $(TEST_PACKAGES) $(call package_list,slow-test) $(if $(shell command -v npm),,npm)
KERNEL_TEST_PACKAGES = $(SLOW_TEST_PACKAGES) $(call package_list,kernel-test)
WORKSTATION_TEST_PACKAGES = $(TEST_PACKAGES) $(call package_list,portable) $(call package_list,workstation-test)

.PHONY: check-tools check-test-packages install-board-packages install-test-packages install-slow-test-packages \
	install-kernel-test-packages install-workstation-test-packages

BUILD_TOOLS = $(firstword $(CC)) $(PYTHON) pkg-config objcopy

check_tools = for tool in $(BUILD_TOOLS); do command -v $$tool >/dev/null || missing="$$missing $$tool"; done; \
	[ -z "$$missing" ] || { echo "The build needs these programs:$$missing"; \
	toolchain/packages suggest $(BUILD_PACKAGES); exit 1; } >&2

check-tools:
	@$(check_tools)

check-test-packages:
	@toolchain/packages check $(TEST_PACKAGES)

install-board-packages:
	@toolchain/packages install $(BOARD_PACKAGES)

install-test-packages:
	@toolchain/packages install $(TEST_PACKAGES)

install-slow-test-packages:
	@toolchain/packages install $(SLOW_TEST_PACKAGES)

install-kernel-test-packages:
	@toolchain/packages install $(KERNEL_TEST_PACKAGES)

install-workstation-test-packages:
	@toolchain/packages install $(WORKSTATION_TEST_PACKAGES)
