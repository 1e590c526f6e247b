# What every part of the build shares: architectures, flags, packages and the cache.

ARCHES := $(sort $(basename $(notdir $(wildcard toolchain/arch/*.mk))))
include $(ARCHES:%=toolchain/arch/%.mk)

# Debian's Python packages are not visible to another python3 that may come first on PATH.
PYTHON := /usr/bin/python3
OBJCOPY ?= objcopy

CACHE := $(or $(XANALYZE_BUILD_CACHE),$(or $(XDG_CACHE_HOME),$(HOME)/.cache)/xanalyze-build)
export XANALYZE_BUILD_CACHE := $(abspath $(CACHE))

WARNINGS := -Wall -Wextra -Wconversion -Wshadow -Werror
BASE_FLAGS := -std=gnu11 -I. -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -DXANALYZE_VERSION='"$(VERSION)"' $(WARNINGS)
DEPENDENCY_FLAGS = -MMD -MP -MT $@ -MF $@.d

COMMON_SOURCES := $(wildcard common/*.c common/format/*.c)
TARGET_SOURCES := $(wildcard target/*.c target/*/*.c)
agent_sources = $(COMMON_SOURCES) $(TARGET_SOURCES) $(wildcard arch/registers.c arch/$(1)/registers.c arch/$(1)/agent.c)
# The agent's limit on its memory is in its own allocator. glibc and musl both let a program replace theirs.
AGENT_ALLOCATOR := $(foreach name,malloc calloc realloc free,-Wl,--defsym=$(name)=small_$(name))

AGENTS := $(ARCHES:%=build/xagent-%)
# It stands for all the man pages and the completion.
MANUAL := build/manual/xanalyze.1

# $(call step,VERB) starts a recipe line: it makes the target's folder and prints one short line.
# V=1 prints the commands too.
QUIET := $(if $(V),,@)
step = $(QUIET)mkdir -p $(@D) && printf '  %-7s %s\n' $(1) $@ &&

# $(call setting,NAME,TEXT) is a file that changes when TEXT does, so that a changed flag or a removed
# source rebuilds what depends on it.
same = $(and $(findstring $(1),$(2)),$(findstring $(2),$(1)))
setting = build/settings/$(1)$(if $(call same,$(strip $(file <build/settings/$(1))),$(strip $(2))),,$(shell \
	mkdir -p build/settings)$(file >build/settings/$(1),$(2)))
build/settings/%: ;

package_list = $(shell sed 's/#.*//' toolchain/$(1)-packages.txt)
# For this machine's own architecture, the native compiler stands in for the cross one.
NATIVE_DEBIAN_ARCH := $(shell dpkg --print-architecture 2>/dev/null)
as_native = $(patsubst gcc-%,gcc,$(patsubst g++-%,g++,$(patsubst libc6-dev-%-cross,libc6-dev,$(1))))
arch_packages = $(foreach arch,$(ARCHES),$(if $(filter $(NATIVE_DEBIAN_ARCH),$($(arch)_DEBIAN_ARCH)),$(call \
	as_native,$($(arch)_$(1)_PACKAGES)),$($(arch)_$(1)_PACKAGES)))
BUILD_PACKAGES = $(call package_list,build) $(call arch_packages,BUILD)
BOARD_PACKAGES = $(BUILD_PACKAGES) $(call package_list,board) $(call arch_packages,TEST)
TEST_PACKAGES = $(BOARD_PACKAGES) $(call package_list,test)
# A Node.js from elsewhere brings its own npm, and conflicts with Debian's.
SLOW_TEST_PACKAGES = $(TEST_PACKAGES) $(call package_list,slow-test) $(if $(shell command -v npm),,npm)

.PHONY: check-build-packages check-test-packages install-board-packages install-test-packages \
	install-slow-test-packages

check-build-packages:
	@toolchain/packages check $(BUILD_PACKAGES)

check-test-packages:
	@toolchain/packages check $(TEST_PACKAGES)

install-board-packages:
	@toolchain/packages install $(BOARD_PACKAGES)

install-test-packages:
	@toolchain/packages install $(TEST_PACKAGES)

install-slow-test-packages:
	@toolchain/packages install $(SLOW_TEST_PACKAGES)
