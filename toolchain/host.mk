# build/xanalyze, and build/xanalyze-asan: the same program under ASan and UBSan.

ifneq ($(word 2,$(CACHE)),)
$(error libunwind cannot be built in "$(CACHE)", which has a blank; name another folder with XANALYZE_BUILD_CACHE)
endif

CFLAGS ?= -O2 -g
SANITIZER_FLAGS := -O1 -g -fno-omit-frame-pointer -fsanitize=address,undefined -fno-sanitize-recover=all
# The last two keep results the same on every kind of workstation.
HOST_FLAGS := $(BASE_FLAGS) -D'XANALYZE_ARCHES(X)=$(foreach arch,$(ALL_ARCHES),X($(arch)))' -pthread $(CPPFLAGS) \
	-fsigned-char -ffp-contract=off

# A folder of libraries has the files `cflags` and `libs`. These two are for recipes, which run once it is made.
# make 4.3 at times keeps a file's last newline, hence the strip.
library_flags = $(strip $(file <$(1)/cflags))
library_links = -pthread -Wl,--as-needed $(strip $(file <$(1)/libs)) -lm
LIBRARIES := build/libraries
HOST_LIBS = $(call library_links,$(LIBRARIES))

$(LIBRARIES)/libs: toolchain/find-libraries toolchain/libraries.txt \
		$(call setting,libraries,$(CC) $(CPPFLAGS) $(LDFLAGS) $(PKG_CONFIG_PATH)) | check-tools
	$(call step,FIND) toolchain/find-libraries $(@D) $(CC) -D_GNU_SOURCE $(CPPFLAGS) $(LDFLAGS)

HOST_MAIN := host/cli/main.c
ADAPTER := arch/libunwind_adapter.c
ARCH_SOURCES := $(filter-out arch/tests/% %/agent.c %/check.c %/heap.c %/atomics.c $(ADAPTER),$(wildcard arch/*.c arch/*/*.c))
# A program has one of these two clients.
DEBUGINFOD_BY_LIBRARY := host/store/debuginfod_library.c
DEBUGINFOD_BY_PROGRAM := host/store/debuginfod_program.c
HOST_SOURCES := $(COMMON_SOURCES) $(ARCH_SOURCES) \
	$(filter-out $(HOST_MAIN) $(DEBUGINFOD_BY_PROGRAM),$(wildcard host/*/*.c))
ASSETS := $(wildcard host/*/assets/*.*)

# A folder of libunwinds has ARCH/include and ARCH/lib.
LIBUNWIND_DIR ?= build/libunwind
libunwind_library = $(1)/$(2)/lib/libunwind-$($(2)_LIBUNWIND).a
adapter_flags = -isystem $(1)/$(2)/include -Iarch/$(2) -DUNW_REMOTE_ONLY= -DADAPTER_SYMBOL=libunwind_adapter_$(2) \
	$($(2)_LIBUNWIND_FLAGS)

# $(call libunwind_rule,FOLDER,ARCH,CC)
define libunwind_rule
$(call libunwind_library,$(1),$(2)): toolchain/build-libunwind \
		$$(call setting,$(subst /,-,$(1)),$(LIBUNWIND_SOURCE) $(3)) | check-tools
	@toolchain/build-libunwind $(1)/$(2) '$(strip $(3) $($(2)_LIBUNWIND_FLAGS))' $($(2)_TRIPLET)
endef
$(foreach arch,$(ALL_ARCHES),$(eval $(call libunwind_rule,build/libunwind,$(arch),$(CC))))

# $(call embed,CC,SYMBOL,FILE) makes the file's bytes SYMBOL_start up to SYMBOL_end.
embed = $(call step,EMBED) $(1) $(if $(3),-DFILE='"$(3)"') -DSTART=$(2)_start -DEND=$(2)_end \
	-c toolchain/embed.S -o $@
# By the names of their files, such as xagent-arm64. One that is not built is embedded as no bytes.
BOARD_PROGRAMS := $(foreach name,xagent xtables xrelay xassist xsyscalls libxheap,$(ALL_ARCHES:%=$(name)-%))
board_program_file = $(filter build/$(1) build/$(1).so,\
	$(AGENTS) $(AGENT_TABLES) $(RELAYS) $(ASSISTANTS) $(SYSCALL_LISTS) $(HEAP_LIBRARIES))

# $(call host_rules,FLAVOUR,CC,FLAGS,LIBRARIES,LIBUNWIND_DIR) compiles into build/FLAVOUR/. The libunwind builds
# define the same symbols, so each is joined to its adapter, and everything but the adapter's table is made local.
define host_rules
$(1)_INPUTS := $(4)/libs $$(call setting,$(1)-flags,$(2) $$(HOST_FLAGS) $(3) $(5))
$(1)_ADAPTERS := $(ALL_ARCHES:%=build/$(1)/libunwind-%.o)
$(1)_ASSETS := $(ASSETS:%=build/$(1)/%.o)
$(1)_AGENTS := $(BOARD_PROGRAMS:%=build/$(1)/%.o)
$(1)_OBJECTS := $(HOST_SOURCES:%.c=build/$(1)/%.o) $$($(1)_ADAPTERS) $$($(1)_ASSETS)

build/$(1)/%.o: %.c $$($(1)_INPUTS)
	$$(call step,CC) $(2) $$(HOST_FLAGS) $$(call library_flags,$(4)) $(3) $$(DEPENDENCY_FLAGS) -c $$< -o $$@

$$($(1)_ADAPTERS): build/$(1)/libunwind-%.o: $(ADAPTER) toolchain/libunwind_remote.c \
		$$$$(call libunwind_library,$(5),$$$$*) $$($(1)_INPUTS)
	$$(call step,CC) $(2) $$(HOST_FLAGS) $(3) -fno-lto $$(call adapter_flags,$(5),$$*) $$(DEPENDENCY_FLAGS) \
		-c $$< -o $$@.adapter
	$$(QUIET)$(2) $$(HOST_FLAGS) $$(call adapter_flags,$(5),$$*) -c toolchain/libunwind_remote.c -o $$@.remote
	$$(QUIET)$$(call tool_of,$(2),ld) -r $$@.adapter $$@.remote $$(call libunwind_library,$(5),$$*) -o $$@
	$$(QUIET)$$(call tool_of,$(2),objcopy) --keep-global-symbol=libunwind_adapter_$$* $$@

$$($(1)_AGENTS): build/$(1)/%.o: $$$$(call board_program_file,$$$$*) toolchain/embed.S \
		$$(call setting,agents,$(AGENTS)) | check-tools
	$$(call embed,$(2),$$(subst -,_,$$*),$$(call board_program_file,$$*))

$$($(1)_ASSETS): build/$(1)/%.o: % toolchain/embed.S | check-tools
	$$(call embed,$(2),asset_$$(subst -,_,$$(subst .,_,$$(notdir $$*))),$$<)
endef
$(eval $(call host_rules,release,$(CC),$$(CFLAGS),$(LIBRARIES),$(LIBUNWIND_DIR)))
$(eval $(call host_rules,asan,$(CC),$$(SANITIZER_FLAGS),$(LIBRARIES),$(LIBUNWIND_DIR)))

HOST_LINK_SETTING := $(call setting,host-link,$(release_OBJECTS) $(LDFLAGS))
program_objects = build/$(1)/$(HOST_MAIN:.c=.o) $($(1)_OBJECTS) $($(1)_AGENTS)
with_debuginfod_find = $(subst $(DEBUGINFOD_BY_LIBRARY:.c=),$(DEBUGINFOD_BY_PROGRAM:.c=),$(1))

build/xanalyze: $(call program_objects,release) $(HOST_LINK_SETTING)
	$(call step,LD) $(CC) $(CFLAGS) $(LDFLAGS) $(filter %.o,$^) $(HOST_LIBS) -o $@

build/xanalyze-asan: $(call program_objects,asan)
# For the tests of the client that the portable program has.
build/xanalyze-find: $(call with_debuginfod_find,$(call program_objects,asan))
build/xanalyze-asan build/xanalyze-find: $(HOST_LINK_SETTING)
	$(call step,LD) $(CC) $(SANITIZER_FLAGS) $(LDFLAGS) $(filter %.o,$^) $(HOST_LIBS) -o $@

$(MANUAL): build/xanalyze $(firstword $(AGENTS)) $(wildcard toolchain/manual/*.py)
	$(call step,MAN) rm -f $(@D)/* && $(PYTHON) -B toolchain/manual/generate.py $(@D) $< $(firstword $(AGENTS))
