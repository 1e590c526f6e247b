# `make lint` and `make format`. clang-tidy leaves a stamp for each file, so only changes are checked again.

SOURCE_DIRS := $(wildcard arch common host target toolchain qemu-tests)
find_sources = $(sort $(shell find $(SOURCE_DIRS) .ci -type f \( $(1) \)))
scripts_run_by = $(shell find $(SOURCE_DIRS) .ci -type f -perm -u+x -exec awk 'FNR == 1 && /^#!.*$(1)/ { print FILENAME } { nextfile }' {} +)

C_FILES := $(call find_sources,-name '*.c' -o -name '*.h' -o -name '*.cpp')
SHELL_FILES = $(sort $(call find_sources,-name '*.sh') $(call scripts_run_by,sh$$))
PYTHON_FILES = $(sort $(call find_sources,-name '*.py') $(call scripts_run_by,python))
JAVASCRIPT_FILES := $(wildcard host/*/assets/*.js)
TYPED_PYTHON_FILES = $(foreach file,$(PYTHON_FILES),$(if $(filter test_%,$(notdir $(file))),,$(file)))

# Each version lays code out a little differently. Debian 12 and 13 both have this one.
CLANG_FORMAT := clang-format-19

TIDY_STAMPS := $(patsubst %,build/lint/%.ok,$(filter %.c,$(C_FILES)))
TIDY_FLAGS = $(HOST_FLAGS) $(call library_flags,$(LIBRARIES))
# The analyzer's default of 225,000 states a function costs minutes over the whole tree.
TIDY_BUDGET := -Xclang -analyzer-config -Xclang max-nodes=10000

FIRST_ARCH := $(firstword $(ALL_ARCHES))
LIBUNWIND_STAMPS := $(patsubst %,build/lint/%.ok,$(ADAPTER) toolchain/libunwind_remote.c)
$(LIBUNWIND_STAMPS): TIDY_FLAGS += $(call adapter_flags,$(LIBUNWIND_DIR),$(FIRST_ARCH))
$(LIBUNWIND_STAMPS): $(call libunwind_library,$(LIBUNWIND_DIR),$(FIRST_ARCH))
$(foreach arch,$(ALL_ARCHES),$(eval \
	$(patsubst %,build/lint/arch/$(arch)/%.c.ok,agent check heap atomics): TIDY_FLAGS += --target=$($(arch)_TRIPLET)))

$(TIDY_STAMPS): build/lint/%.ok: % .clang-tidy $(LIBRARIES)/libs \
		$(call setting,lint-flags,$(HOST_FLAGS) $(TIDY_BUDGET)) | check-test-packages
	$(call step,TIDY) clang $(TIDY_FLAGS) -MM -MP -MT $@ -MF $@.d $<
	@clang-tidy --quiet $< -- $(TIDY_FLAGS) $(TIDY_BUDGET) >$@.log 2>&1 || { cat $@.log; exit 1; }
	@mv $@.log $@

LINTERS := lint-format lint-includes lint-headers lint-links lint-shell lint-python lint-javascript lint-tidy
.PHONY: lint format $(LINTERS)

lint: $(LINTERS)
$(LINTERS): | check-test-packages

lint-tidy: $(TIDY_STAMPS)

lint-format:
	@$(CLANG_FORMAT) --dry-run --Werror $(C_FILES)

lint-includes:
	@$(PYTHON) toolchain/check_includes.py

# Any of a program's headers can be included together. Each port has headers of its own with the same names.
SHARED_HEADERS := $(wildcard common/*.h common/format/*.h) arch/registers.h
headers_compile = printf '\043include "%s"\n' $(SHARED_HEADERS) $(1) | \
	$(CC) $(TIDY_FLAGS) -fsyntax-only -xc -

lint-headers: $(LIBRARIES)/libs
	@$(PYTHON) -B toolchain/check_tags.py
	@$(call headers_compile,$(wildcard arch/*.h host/*/*.h))
	@$(call headers_compile,$(filter-out target/heap/%,$(wildcard target/*.h target/*/*.h)))
	@$(call headers_compile,$(wildcard target/heap/*.h))

lint-links:
	@$(PYTHON) toolchain/check_links.py

lint-shell:
	@shellcheck $(SHELL_FILES)

lint-python:
	@$(PYTHON) -m flake8 $(PYTHON_FILES)
	@MYPYPATH=qemu-tests $(PYTHON) -m mypy --strict --scripts-are-modules --no-error-summary \
		--cache-dir build/lint/mypy $(TYPED_PYTHON_FILES)

# The page's scripts share one scope, so tsc and not eslint finds undefined names. Only Debian's own node looks for
# Debian's modules unasked.
build/lint/javascript.ok: $(JAVASCRIPT_FILES) toolchain/eslint.json | check-test-packages
	$(call step,LINT) NODE_PATH=/usr/share/nodejs eslint --no-eslintrc -c toolchain/eslint.json -f unix $(JAVASCRIPT_FILES)
	@tsc --allowJs --checkJs --noEmit --strict --skipLibCheck --typeRoots none --target es2020 \
		--lib es2020,dom,dom.iterable $(JAVASCRIPT_FILES)
	@touch $@

lint-javascript: build/lint/javascript.ok

format:
	@$(CLANG_FORMAT) -i $(C_FILES)
