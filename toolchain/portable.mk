# `make portable`: a static xanalyze for each kind of workstation. See docs/installing.md.

WORKSTATIONS := x86_64 arm64
PORTABLE_PROGRAMS := $(WORKSTATIONS:%=build/portable/xanalyze-%)
PORTABLE_FLAGS := -O2 -g -ffunction-sections -fdata-sections
PORTABLE_SOURCES := $(foreach name,ELFUTILS LIBTRACEEVENT ZYDIS ZYCORE_C LIBIBERTY LZ4 LIBZSTD ZLIB XZ_UTILS LIBMD \
	NCURSES,$($(name)_SOURCE))

# $(call portable_rules,WORKSTATION,FOLDER) builds the libraries in FOLDER, and the program's own objects below it.
define portable_rules
$(2)/libraries/libs: toolchain/build-static-libraries \
		$$(call setting,portable-$(1)-libraries,$($(1)_CC) $(PORTABLE_SOURCES)) | check-portable-tools
	@toolchain/build-static-libraries $(2)/libraries '$($(1)_CC)'

$(foreach arch,$(ALL_ARCHES),$(eval $(call libunwind_rule,$(2)/libunwind,$(arch),$($(1)_CC))))
$(eval $(call host_rules,portable-$(1),$($(1)_CC),$(PORTABLE_FLAGS),$(2)/libraries,$(2)/libunwind))

$(2)/xanalyze: $$(call with_debuginfod_find,$$(call program_objects,portable-$(1))) $(2)/toolchain/portable_libc.o \
		$(HOST_LINK_SETTING)
	$$(call step,LD) $($(1)_CC) -static -Wl,--gc-sections,--build-id,--wrap=__libc_dlopen_mode,--wrap=dlopen \
		$$(filter %.o,$$^) $$(call library_links,$(2)/libraries) -o $$@
endef
ifneq ($(filter portable build/portable%,$(MAKECMDGOALS)),)
$(foreach kind,$(WORKSTATIONS),$(if $($(kind)_CC),,$(error `make portable` needs a compiler for $(kind), with glibc; \
	install one, name it with $(kind)_CC, or leave $(kind) out of WORKSTATIONS)))
$(foreach kind,$(WORKSTATIONS),$(eval $(call portable_rules,$(kind),build/portable-$(kind))))
endif

$(PORTABLE_PROGRAMS): build/portable/xanalyze-%: build/portable-%/xanalyze
	$(call step,STRIP) $(call tool_of,$($*_CC),strip) $< -o $@

# What must go with the programs, if they are passed on.
build/portable/NOTICES: toolchain/write-notices docs/licences.md | $(PORTABLE_PROGRAMS)
	$(call step,NOTICE) toolchain/write-notices portable >$@

.PHONY: portable check-portable-tools

portable: $(PORTABLE_PROGRAMS) build/portable/NOTICES
	@$(say_left_out)

check-portable-tools: BUILD_TOOLS += m4 tic infocmp bzip2 xz
check-portable-tools: BUILD_PACKAGES += $(call package_list,portable)
check-portable-tools:
	@$(check_tools)
