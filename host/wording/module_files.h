/* For `info`: which files were used for a module, or where we looked. Both load the module. */
#pragma once

#include "host/base/json.h"
#include "host/process/module.h"

void describe_module(struct buffer *out, struct module *module);
void write_module(struct json *json, struct module *module);
