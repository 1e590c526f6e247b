# Fuzzers: each tests/fuzz_NAME.c is one libFuzzer program, under ASan and UBSan. See docs/internals/testing.md.
# `make fuzz [T=NAME] [SECONDS=600]` searches, and `make fuzz-replay` repeats one short search.

FUZZ_SOURCES := $(wildcard $(addsuffix /tests/fuzz_*.c,common host/*))
FUZZ_NAMES := $(patsubst fuzz_%.c,%,$(notdir $(FUZZ_SOURCES)))
FUZZ_CHOSEN := $(if $(T),$(filter $(T),$(FUZZ_NAMES)),$(FUZZ_NAMES))
FUZZ_FLAGS := -O1 -gline-tables-only -fno-omit-frame-pointer -fsanitize=fuzzer-no-link,address,undefined \
	-fno-sanitize-recover=all
SECONDS := 600

$(eval $(call host_rules,fuzz,clang,$$(FUZZ_FLAGS),$(LIBRARIES),$(LIBUNWIND_DIR)))

# These compare for each byte or bit, and tracing that teaches the fuzzer nothing. Their edges still count.
FUZZ_UNTRACED := $(addprefix common/,buffer checksum cursor format/range_coder) $(addprefix host/base/,escape json map) \
	$(addprefix host/cli/tests/,fuzz_recording fuzzing_blocks fuzzing_views)
$(FUZZ_UNTRACED:%=build/fuzz/%.o): private FUZZ_FLAGS += -fno-sanitize=fuzzer-no-link \
	-fsanitize-coverage=inline-8bit-counters,pc-table

build/fuzz/libhost.a: $(fuzz_OBJECTS) $(HOST_LINK_SETTING)
	$(call step,AR) rm -f $@ && $(AR) rcsT $@ $(filter %.o,$^)

fuzz_folder = $(dir $(filter %/fuzz_$(1).c,$(FUZZ_SOURCES)))
# A folder's fuzzing_*.c files are shared by its fuzzers.
fuzz_objects = $(patsubst %.c,build/fuzz/%.o,$(wildcard $(addprefix $(call fuzz_folder,$(1)),fuzz_$(1).c fuzzing_*.c)))
fuzz_seeds = $(wildcard $(call fuzz_folder,$(1))seeds/$(1)/*) $($(1)_FUZZ_FIXTURES)
recording_FUZZ_FIXTURES := host/recording/tests/fixtures/*.xrec host/recording/tests/fixtures/*.xpack

ELF_SEED_STAMPS := $(ARCHES:%=build/fuzz/seeds/elf/%.done)
elf_FUZZ_FIXTURES := build/fuzz/seeds/elf/*/*
build/fuzz/fuzz-elf: | $(ELF_SEED_STAMPS)

$(ELF_SEED_STAMPS): build/fuzz/seeds/elf/%.done: toolchain/build-elf-seeds $(wildcard qemu-tests/programs/*)
	$(call step,SEEDS) $< $(basename $@) $($*_TRIPLET) && touch $@

$(FUZZ_NAMES:%=build/fuzz/fuzz-%): build/fuzz/fuzz-%: $$(call fuzz_objects,$$*) $(fuzz_AGENTS) build/fuzz/libhost.a
	$(call step,LD) clang $(FUZZ_FLAGS) -fsanitize=fuzzer -fuse-ld=lld $^ $(HOST_LIBS) -o $@

REPLAY_RUNS := 20000
fuzz-replay/recording: REPLAY_RUNS := 10000
fuzz-replay/perf_data: REPLAY_RUNS := 5000
fuzz-replay/elf: REPLAY_RUNS := 5000

# The room in which a section can move to the end of the file.
fuzz/elf fuzz-replay/elf: FUZZ_OPTIONS := -max_len=24000

.PHONY: fuzz fuzz-replay $(FUZZ_NAMES:%=fuzz/%) $(FUZZ_NAMES:%=fuzz-replay/%)

fuzz: $(FUZZ_CHOSEN:%=fuzz/%)
	$(if $(FUZZ_CHOSEN),,$(error No fuzzer is named "$(T)"; there are $(FUZZ_NAMES)))

fuzz-replay: $(FUZZ_CHOSEN:%=fuzz-replay/%)

$(FUZZ_NAMES:%=fuzz/%): fuzz/%: build/fuzz/fuzz-%
	@toolchain/run-fuzzer $< build/fuzz/runs/$* \
		'-max_total_time=$(SECONDS) -timeout=20 -entropic_scale_per_exec_time=1 $(FUZZ_OPTIONS)' \
		$(call fuzz_seeds,$*)

$(FUZZ_NAMES:%=fuzz-replay/%): fuzz-replay/%: build/fuzz/fuzz-%
	@rm -rf build/fuzz/replays/$*
	@toolchain/run-fuzzer $< build/fuzz/replays/$* \
		'-seed=1 -runs=$(REPLAY_RUNS) -reload=0 -timeout=300 $(FUZZ_OPTIONS)' $(call fuzz_seeds,$*)
