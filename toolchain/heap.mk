# How the heap library is built. It is linked with no C library, so one file serves glibc and musl.

HEAP_SIZE_LIMIT := 16384
heap_sources = $(wildcard target/heap/*.c arch/$(1)/heap.c arch/$(1)/atomics.c)
# A picked stack, or an exception, passes only through the functions of the other files.
HEAP_SOURCES_WITHOUT_TABLES := $(addprefix target/heap/,link.c next.c ring.c)
HEAP_FLAGS := -Os -fPIC -fno-plt -fvisibility=hidden -fomit-frame-pointer -fno-stack-protector -U_FORTIFY_SOURCE \
	-U_TIME_BITS
HEAP_LINK_FLAGS := -fasynchronous-unwind-tables -shared -nostdlib \
	-Wl,--gc-sections,--build-id=none,--eh-frame-hdr,--hash-style=gnu,-e,doorbell,-T,toolchain/heap.ld \
	-Wl,-z,now,-z,noseparate-code,-z,norelro,-z,noexecstack,-z,common-page-size=16,--spare-dynamic-tags=0

# $(call build_heap_library,ARCH,CC,LINK FLAGS) is a recipe.
define build_heap_library
$(call step,CC) $(2) -fno-asynchronous-unwind-tables -fno-unwind-tables -fno-lto -nostdlib -r \
	$(HEAP_SOURCES_WITHOUT_TABLES) -o $@.o
$(QUIET)$(2) $(HEAP_LINK_FLAGS) $(3) $(filter-out $(HEAP_SOURCES_WITHOUT_TABLES),$(call heap_sources,$(1))) $@.o \
	-lgcc -o $@ && rm $@.o
$(QUIET)$(or $($(1)_HEAP_FINISH),:)
endef
