/*
 * What the code itself says of a site. A rule is NULL where the code leaves any doubt, or the
 * architecture has no instruction set; otherwise the caller frees it.
 */
#pragma once

#include "host/unwind/engine.h"
#include "host/unwind/rule.h"

/* From a short path to the return that assumes nothing about any call. It is surer than CFI. */
struct rule *prove_rule(const struct arch *arch, const struct code_site *site);
/* From the function's start alone, where the CFI claims that there is no frame yet. */
struct rule *prove_prologue(const struct arch *arch, const struct code_site *site);
/* From every path to a return, and from the function's start. Where both give a rule they must agree. */
struct rule *guess_rule(const struct arch *arch, const struct code_site *site);
/* A root, for the C library's exit(main(...)): musl on arm64 gets there with a null return address. */
struct rule *guess_root(const struct arch *arch, const struct code_site *site);

/* Whether the function may have made a call by now without saving the link register. */
bool link_is_lost(const struct arch *arch, const struct code_site *site);
/* Whether the code at the file's entry point runs straight on to this site, which is no return address. */
bool follows_entry_point(const struct arch *arch, const struct code_site *site);
/*
 * Whether the site lies part of the way through a conditional epilogue. A sample lacks the flags, so no rule
 * can say how much of the frame is left, not even the CFI's.
 */
bool frame_depends_on_flags(const struct arch *arch, const struct code_site *site);
