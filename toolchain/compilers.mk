# Which agents are built: those of ARCHES that have a compiler. ARCH_CC names one; otherwise it is searched for.

comma := ,
ARCHES := $(ALL_ARCHES)
override ARCHES := $(sort $(subst $(comma), ,$(ARCHES)))
ifneq ($(filter-out $(ALL_ARCHES),$(ARCHES))$(if $(ARCHES),,none),)
$(error ARCHES takes one or more of: $(ALL_ARCHES). It was given "$(ARCHES)")
endif

define find_compiler
$(1)_GIVEN_CC := $($(1)_CC)
override $(1)_CC := $(shell toolchain/find-compiler $($(1)_MACRO) $(if $($(1)_CC),'$($(1)_CC)',$($(1)_COMPILERS)))
$$(if $$($(1)_GIVEN_CC),$$(if $$($(1)_CC),,$$(error $(1)_CC: "$$($(1)_GIVEN_CC)" is not a compiler for $(1) \
	with the kernel's headers and libgcc)))
endef
$(foreach arch,$(ALL_ARCHES),$(eval $(call find_compiler,$(arch))))

AGENT_ARCHES := $(foreach arch,$(ARCHES),$(if $($(arch)_CC),$(arch)))
LEFT_OUT := $(filter-out $(AGENT_ARCHES),$(ARCHES))
AGENTS := $(AGENT_ARCHES:%=build/xagent-%)

# For the end of a build, where it is not lost among the build's own lines.
say_left_out = $(foreach arch,$(AGENT_ARCHES),$(if $($(arch)_NOTICE),echo "$($(arch)_NOTICE)" >&2;)) \
	$(foreach arch,$(LEFT_OUT),echo "Left out the $(arch) agent: there is no compiler for it." \
	"Install one, or name it with $(arch)_CC." >&2;) \
	$(if $(LEFT_OUT),toolchain/packages suggest $(call arch_packages,BUILD,$(LEFT_OUT)) >&2)
