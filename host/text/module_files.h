/* For `info`: which files were used for a module, or where we looked. Both load the module. */
#pragma once

#include "common/buffer.h"
#include "host/process/module.h"

void describe_module(struct buffer *out, struct module *module);
void describe_module_json(struct buffer *out, struct module *module);
