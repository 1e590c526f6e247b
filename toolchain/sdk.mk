# `make agent heap-library ARCH=NAME CC=...`: the board's files alone, with the user's own compiler and C library.

SDK_AGENT := build/sdk/$(ARCH)/xagent
SDK_HEAP_LIBRARY := build/sdk/$(ARCH)/libxheap.so
CFLAGS ?= -O2 -g
# Another compiler has other warnings, which must not stop an image's build.
SDK_FLAGS := $(filter-out $(WARNINGS),$(BASE_FLAGS)) -Wall -ffunction-sections -fdata-sections
SDK_LZ4 := $(if $(LZ4_DIR),-isystem $(LZ4_DIR) $(LZ4_DIR)/lz4.c,-llz4)

ifneq ($(words $(ARCH)) $(filter $(ALL_ARCHES),$(ARCH)),1 $(or $(ARCH),none))
$(error give ARCH=NAME, one of: $(ALL_ARCHES))
endif

.PHONY: agent heap-library check-sdk $(SDK_AGENT) $(SDK_HEAP_LIBRARY)
agent: $(SDK_AGENT)
heap-library: $(SDK_HEAP_LIBRARY)

# check.c fails if CC is for another architecture.
check-sdk:
	@$(CC) $(SDK_FLAGS) $(CPPFLAGS) $(CFLAGS) -Wfatal-errors -fsyntax-only arch/$(ARCH)/check.c || \
		{ echo "CC must be a compiler for $(ARCH), with the kernel's headers." >&2; exit 1; }

# The SDK chooses the CPU. LDFLAGS are for programs that have a C library.
SDK_HEAP_FLAGS := $(HEAP_FLAGS) $(filter-out -march=% -mtune=% -mabi=% -mthumb,$($(ARCH)_HEAP_FLAGS))

# Make cannot see an SDK change, so these always build.
$(SDK_HEAP_LIBRARY): check-sdk
	$(call build_heap_library,$(ARCH),$(CC) $(SDK_FLAGS) $(CPPFLAGS) $(CFLAGS) $(SDK_HEAP_FLAGS))

$(SDK_AGENT): check-sdk
	@$(if $(LZ4_DIR),test -f $(LZ4_DIR)/lz4.c,mkdir -p $(@D) && echo 'int main(void) { return 0; }' | \
		$(CC) $(CPPFLAGS) $(CFLAGS) -include lz4.h -xc - $(LDFLAGS) -llz4 -o $@.check && rm $@.check) || \
		{ echo "Add LZ4 to the SDK, or give LZ4_DIR=DIR, the folder of lz4.c and lz4.h." >&2; exit 1; }
	$(call step,CC) $(CC) $(SDK_FLAGS) $(CPPFLAGS) $(CFLAGS) $(call agent_sources,$(ARCH)) \
		-Wl,--gc-sections $(AGENT_ALLOCATOR) $(LDFLAGS) $(SDK_LZ4) -o $@
	$(QUIET)$(CC) $(SDK_FLAGS) $(CPPFLAGS) $(CFLAGS) $(call assistant_sources,$(ARCH)) \
		-Wl,--gc-sections $(LDFLAGS) $(SDK_LZ4) -pthread -o $(@D)/xassist
