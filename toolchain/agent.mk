# build/xagent-ARCH, xrelay-ARCH and xassist-ARCH: three small static musl programs for each architecture.
# And build/libxheap-ARCH.so, the heap library.

AGENT_SIZE_LIMIT := 131072
RELAYS := $(AGENT_ARCHES:%=build/xrelay-%)
AGENT_TABLES := $(AGENT_ARCHES:%=build/xtables-%)
SYSCALL_LISTS := $(AGENT_ARCHES:%=build/xsyscalls-%)
RELAY_SOURCES := $(wildcard target/relay/*.c) $(addprefix common/,channel.c checksum.c cursor.c io.c packet.c)
ASSISTANTS := $(AGENT_ARCHES:%=build/xassist-%)
HEAP_LIBRARIES := $(AGENT_ARCHES:%=build/libxheap-%.so)
REGISTER_CHECKS := $(patsubst arch/%/check.c,build/agent/%/checked,$(wildcard $(AGENT_ARCHES:%=arch/%/check.c)))

# Some distributions' compilers harden by default, which costs kilobytes.
MUSL_FLAGS := -Os -g -fno-pie -ffunction-sections -fdata-sections -fomit-frame-pointer \
	-fno-asynchronous-unwind-tables -fno-unwind-tables -fno-stack-protector -U_FORTIFY_SOURCE
AGENT_FLAGS := $(MUSL_FLAGS) -flto
# These run for every record, or for every word or bit of a sample, so they are worth their size.
AGENT_HOT_SOURCES := $(addprefix target/,process/address_space.c perf/kernel_record.c perf/ring.c \
	record/drain.c record/reduce.c) \
	$(addprefix common/,buffer.c cursor.c) \
	$(addprefix common/format/,range_coder.c sample_codec.c stack_codec.c value_model.c)
# Separate code and RELRO segments would each be padded to a whole page.
SMALL_LINK_FLAGS := -static -no-pie -Wl,--gc-sections,--build-id,-z,noseparate-code,-z,norelro,-z,noexecstack \
	-Wl,-T,toolchain/agent.ld
# With one thread, fork needs none of the locking that it adds to _Fork.
SMALL_LINK_FLAGS += -Wl,-u,_Fork,--defsym=fork=_Fork
# The linker would pad the file to save a page of memory.
SMALL_LINK_FLAGS += -Wl,-z,common-page-size=16
RELAY_LINK_FLAGS := $(SMALL_LINK_FLAGS) -s
# See target/base/small_libc.h.
AGENT_LINK_FLAGS := $(SMALL_LINK_FLAGS) -Wl,--defsym=__assert_fail=small_assert_fail
AGENT_LINK_FLAGS += $(foreach name,vsnprintf strstr strerror,-Wl,--defsym=$(name)=small_$(name)) $(AGENT_ALLOCATOR)

build/lz4/lz4.c: $(call setting,lz4-source,$(LZ4_SOURCE)) | check-tools
	$(call step,COPY) source=$$(toolchain/source lz4) && cp "$$source"/lib/lz4.[ch] $(@D)

define agent_rules
build/musl/$(1)/lib/libc.a: toolchain/build-musl \
		$$(call setting,musl-$(1),$$(MUSL_SOURCE) $$($(1)_CC) $(MUSL_FLAGS) $$($(1)_AGENT_FLAGS)) | check-tools
	@toolchain/build-musl build/musl/$(1) '$($(1)_CC)' '$(MUSL_FLAGS) $($(1)_AGENT_FLAGS)'

$(1)_AGENT_CC := $($(1)_CC) $(AGENT_FLAGS) $($(1)_AGENT_FLAGS) -Bbuild/musl/$(1)/lib \
	-nostdinc -isystem build/musl/$(1)/include -iwithprefix include -isystem build/lz4
$(1)_AGENT_OBJECTS := build/agent/$(1)/lz4.o $(patsubst %.c,build/agent/$(1)/%.o,$(call agent_sources,$(1)))
$(1)_ASSISTANT_OBJECTS := build/agent/$(1)/lz4.o $(patsubst %.c,build/agent/$(1)/%.o,$(call assistant_sources,$(1)))
$(1)_AGENT_INPUTS := build/musl/$(1)/lib/libc.a build/lz4/lz4.c \
	$$(call setting,agent-$(1)-flags,$$($(1)_AGENT_CC) $$(BASE_FLAGS) $$($(1)_COLD_FLAGS) $(AGENT_HOT_SOURCES))

build/agent/$(1)/%.o: %.c $$($(1)_AGENT_INPUTS)
	$$(call step,CC) $$($(1)_AGENT_CC) $$(if $$(filter $(AGENT_HOT_SOURCES),$$<),-O2,$($(1)_COLD_FLAGS)) \
		$$(BASE_FLAGS) $$(DEPENDENCY_FLAGS) -c $$< -o $$@

# LZ4 would have a copy of its loop for each size of table and kind of limit.
build/agent/$(1)/lz4.o: $$($(1)_AGENT_INPUTS)
	$$(call step,CC) $$($(1)_AGENT_CC) '-DLZ4_FORCE_INLINE=static inline' -c build/lz4/lz4.c -o $$@

build/agent/$(1)/formats-checked: $$($(1)_AGENT_OBJECTS) $$($(1)_ASSISTANT_OBJECTS) toolchain/check_agent_formats.py
	$$(call step,CHECK) $$($(1)_AGENT_CC) $$(BASE_FLAGS) -E $(call agent_sources,$(1)) \
		$(ASSISTANT_OWN_SOURCES) >$$@.i
	$$(QUIET)$(PYTHON) toolchain/check_agent_formats.py <$$@.i && rm $$@.i && touch $$@

build/xagent-$(1).debug: $$($(1)_AGENT_OBJECTS) build/agent/$(1)/formats-checked toolchain/agent.ld \
		$$(call setting,agent-$(1)-link,$$(AGENT_LINK_FLAGS) $$($(1)_AGENT_OBJECTS))
	$$(call step,LD) $$($(1)_AGENT_CC) $(WARNINGS) -flto-partition=one $$(AGENT_LINK_FLAGS) $$(filter %.o,$$^) -o $$@

build/xassist-$(1): $$($(1)_ASSISTANT_OBJECTS) build/agent/$(1)/formats-checked toolchain/agent.ld \
		$$(call setting,assistant-$(1)-link,$$(AGENT_LINK_FLAGS) $$($(1)_ASSISTANT_OBJECTS))
	$$(call step,LD) $$($(1)_AGENT_CC) $(WARNINGS) -flto-partition=one $$(AGENT_LINK_FLAGS) -s $$(filter %.o,$$^) -o $$@

# The relay is typed into a shell, so nothing in it is worth its size.
$(1)_RELAY_OBJECTS := build/relay/$(1)/lz4.o $(RELAY_SOURCES:%.c=build/relay/$(1)/%.o)

build/relay/$(1)/%.o: %.c $$($(1)_AGENT_INPUTS)
	$$(call step,CC) $$($(1)_AGENT_CC) $$(BASE_FLAGS) $$(DEPENDENCY_FLAGS) -c $$< -o $$@

build/relay/$(1)/lz4.o: $$($(1)_AGENT_INPUTS)
	$$(call step,CC) $$($(1)_AGENT_CC) -DLZ4_FAST_DEC_LOOP=0 -c build/lz4/lz4.c -o $$@

build/xrelay-$(1): $$($(1)_RELAY_OBJECTS) toolchain/agent.ld \
		$$(call setting,relay-$(1)-link,$$(RELAY_LINK_FLAGS) $$($(1)_RELAY_OBJECTS))
	$$(call step,LD) $$($(1)_AGENT_CC) $(WARNINGS) -flto-partition=one $$(RELAY_LINK_FLAGS) $$(filter %.o,$$^) -o $$@
endef
$(foreach arch,$(AGENT_ARCHES),$(eval $(call agent_rules,$(arch))))

# For a test: the agent's code, under a program that takes its samples by single-stepping.
STEPPERS := $(AGENT_ARCHES:%=build/stepper-%)

$(STEPPERS): build/stepper-%: build/agent/%/qemu-tests/stepper/stepper.o build/agent/%/qemu-tests/stepper/other_threads.o $$(filter-out $$(addsuffix /main.o,build/agent/$$*/target),$$($$*_AGENT_OBJECTS))
	$(call step,LD) $($*_AGENT_CC) -flto-partition=one $(AGENT_LINK_FLAGS) -s $^ -o $@

check_size = @size=$$(stat -c %s $@); [ $$size -le $(1) ] || \
	{ echo "$@ is $$size bytes, over its limit of $(1)" >&2; $(if $(WERROR),exit 1;) }

$(AGENTS): build/xagent-%: build/xagent-%.debug
	$(call step,STRIP) $(call tool_of,$($*_CC),strip) $< -o $@
	$(call check_size,$(AGENT_SIZE_LIMIT))

heap_cc = $($*_CC) $(BASE_FLAGS) $(HEAP_FLAGS) $($*_HEAP_FLAGS) -flto -flto-partition=one -nostdinc \
	-isystem build/musl/$*/include -iwithprefix include

$(HEAP_LIBRARIES): build/libxheap-%.so: $$(call heap_sources,$$*) $(wildcard target/heap/*.h) arch/heap.h common/atomic.h \
		common/heap_channel.h toolchain/heap.ld toolchain/heap.mk toolchain/arch/%.mk build/musl/%/lib/libc.a
	$(call build_heap_library,$*,$(heap_cc),-s)
	$(call check_size,$(HEAP_SIZE_LIMIT))

# What the host needs to name the agent's frames and to walk them.
$(AGENT_TABLES): build/xtables-%: build/xagent-%.debug
	$(call step,STRIP) $(call tool_of,$($*_CC),objcopy) --only-keep-debug -R '.debug_*' -R '!.debug_frame' $< $@

$(SYSCALL_LISTS): build/xsyscalls-%: toolchain/list_syscalls.py build/musl/%/lib/libc.a
	$(call step,LIST) $(PYTHON) $< $($*_AGENT_CC) >$@

# Compiling check.c compares a register table with that architecture's kernel headers.
build/agent/%/checked: arch/%/check.c build/musl/%/lib/libc.a
	$(call step,CHECK) $($*_AGENT_CC) $(BASE_FLAGS) $(DEPENDENCY_FLAGS) -fsyntax-only $< && touch $@
