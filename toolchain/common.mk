# What every part of the build shares: architectures, flags and the cache.

# The host program reads recordings of them all, whichever agents it carries.
ALL_ARCHES := $(sort $(basename $(notdir $(wildcard toolchain/arch/*.mk))))
include $(ALL_ARCHES:%=toolchain/arch/%.mk)

# A distribution's Python packages are not visible to another python3 that may come first on PATH.
PYTHON := $(or $(wildcard /usr/bin/python3),python3)

CACHE := $(or $(XANALYZE_BUILD_CACHE),$(or $(XDG_CACHE_HOME),$(HOME)/.cache)/xanalyze-build)
export XANALYZE_BUILD_CACHE := $(abspath $(CACHE))

# A newer compiler's warning, or its larger agent, fails our own checks and never a user's build.
export WERROR ?= $(if $(filter test test-% lint lint-% unit fuzz fuzz-%,$(MAKECMDGOALS)),1)
WARNINGS := -Wall -Wextra -Wconversion -Wshadow $(if $(WERROR),-Werror)
BASE_FLAGS := -std=gnu11 -I. -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -DXANALYZE_VERSION='"$(VERSION)"' $(WARNINGS)
DEPENDENCY_FLAGS = -MMD -MP -MT $@ -MF $@.d

COMMON_SOURCES := $(wildcard common/*.c common/format/*.c)
ASSISTANT_OWN_SOURCES := $(wildcard $(patsubst %,target/%/*.c,assistant dump crash memory))
TARGET_SOURCES := $(filter-out target/relay/% target/heap/% $(ASSISTANT_OWN_SOURCES),$(wildcard target/*.c target/*/*.c))
# A 64-bit kernel also runs its family's 32-bit programs.
arm64_COMPAT := arm32
x86_64_COMPAT := x86_32
board_arch_sources = arch/registers.c $(wildcard $(foreach each,$(1) $($(1)_COMPAT),arch/$(each)/registers.c) \
	arch/$(1)/agent.c arch/$(1)/atomics.c)
agent_sources = $(COMMON_SOURCES) $(TARGET_SOURCES) $(call board_arch_sources,$(1))
assistant_sources = $(ASSISTANT_OWN_SOURCES) $(call board_arch_sources,$(1)) \
	$(addprefix common/,buffer.c checksum.c child.c core_notes.c cursor.c error.c event_kind.c identity.c io.c lines.c \
		parse.c plan.c signal_stack.c) \
	$(addprefix target/,base/cpus.c base/notice.c base/procfs.c base/small_libc.c base/small_malloc.c base/text_file.c \
		perf/event_attr.c perf/perf_call.c perf/tracefs.c process/file_routes.c process/kept_files.c process/vdso.c)
# The agent's limit on its memory is in its own allocator. glibc and musl both let a program replace theirs.
AGENT_ALLOCATOR := $(foreach name,malloc calloc realloc free,-Wl,--defsym=$(name)=small_$(name))

# It stands for all the man pages and the completion.
MANUAL := build/manual/xanalyze.1

# $(call step,VERB) starts a recipe line: it makes the target's folder and prints one short line.
# V=1 prints the commands too.
QUIET := $(if $(V),,@)
step = $(QUIET)mkdir -p $(@D) && printf '  %-7s %s\n' $(1) $@ &&

# $(call tool_of,CC,NAME) is the binutils program that goes with a compiler, for a recipe.
tool_of = "$$($(1) -print-prog-name=$(2))"

# $(call setting,NAME,TEXT) is a file that changes when TEXT does, so that a changed flag or a removed
# source rebuilds what depends on it. The = is there because `same` cannot compare empty texts.
same = $(and $(findstring $(1),$(2)),$(findstring $(2),$(1)))
setting = build/settings/$(1)$(if $(call same,$(strip $(file <build/settings/$(1))),$(strip = $(2))),,$(shell \
	mkdir -p build/settings)$(file >build/settings/$(1),= $(2)))
build/settings/%: ;
