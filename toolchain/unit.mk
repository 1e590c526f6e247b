# Unit tests: each tests/test_NAME.c is one cmocka program, under ASan and UBSan.
# `make unit T=TEXT` runs those with TEXT in their path.

UNIT_SOURCES := $(wildcard $(addsuffix /tests/test_*.c,common target/* arch host/*))
UNIT_PROGRAMS := $(UNIT_SOURCES:%.c=build/unit/%)
UNIT_RUNS := $(foreach test,$(UNIT_SOURCES:.c=),$(if $(T),$(if $(findstring $(T),$(test)),run/$(test)),run/$(test)))
UNIT_DEADLINE_SECONDS := 600

TARGET_TEST_OBJECTS := $(patsubst %.c,build/asan/%.o,$(COMMON_SOURCES) \
	$(filter-out target/main.c,$(TARGET_SOURCES) $(wildcard arch/registers.c arch/*/registers.c)))

build/asan/libhost.a: $(asan_OBJECTS) $(HOST_LINK_SETTING)
build/asan/libtarget.a: $(TARGET_TEST_OBJECTS) $(call setting,target-test-link,$(TARGET_TEST_OBJECTS))
build/asan/libhost.a build/asan/libtarget.a:
	$(call step,AR) rm -f $@ && $(AR) rcsT $@ $(filter %.o,$^)

# What the test at $(1) links: its folder's other files, the agents that the architecture tables hold, a library.
unit_support = $(patsubst %.c,build/asan/%.o,$(filter-out $(dir $(1))test_% $(dir $(1))fuzz%,$(wildcard $(dir $(1))*.c)))
unit_agents = $(if $(filter host/% arch/%,$(1)),$(asan_AGENTS))
unit_library = build/asan/lib$(if $(filter target/%,$(1)),target,host).a
unit_inputs = $(call unit_support,$(1)) $(call unit_agents,$(1)) $(call unit_library,$(1))

$(UNIT_PROGRAMS): build/unit/%: build/asan/%.o $$(call unit_inputs,$$*)
	$(call step,LD) $(CC) $(SANITIZER_FLAGS) $(LDFLAGS) $^ $(HOST_LIBS) -lcmocka -o $@

# Programs that the board tests run on this machine. They may use both halves of the product.
TEST_TOOLS := $(patsubst qemu-tests/tools/%.c,build/tools/%,$(wildcard qemu-tests/tools/*.c))

$(TEST_TOOLS): build/tools/%: build/asan/qemu-tests/tools/%.o $(asan_AGENTS) build/asan/libtarget.a \
		build/asan/libhost.a
	$(call step,LD) $(CC) $(SANITIZER_FLAGS) $(LDFLAGS) $^ $(HOST_LIBS) -o $@

.PHONY: unit $(UNIT_RUNS)

unit: $(UNIT_RUNS)
	$(if $(UNIT_RUNS),,$(error No unit test has "$(T)" in its path))

$(UNIT_RUNS): run/%: build/unit/%
	@UBSAN_OPTIONS=print_stacktrace=1 timeout --foreground --verbose $(UNIT_DEADLINE_SECONDS) $< >$<.log 2>&1 || \
		{ cat $<.log; echo "  FAIL    $*"; exit 1; }
	@echo "  PASS    $* ($$(grep -c '^\[ *OK \]' $<.log) tests)"
