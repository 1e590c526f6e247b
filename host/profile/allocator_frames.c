#include "host/profile/allocator_frames.h"

#include <fnmatch.h>
#include <string.h>

#include "common/heap_channel.h"
#include "common/util.h"
#include "host/base/escape.h"
#include "host/process/module.h"

/* These only pass a size on. A program's own wrapper may do more, so it stays. */
static const char *const allocator_names[] = {
	"malloc",
	"calloc",
	"realloc",
	"reallocarray",
	"memalign",
	"aligned_alloc",
	"posix_memalign",
	"valloc",
	"pvalloc",
	"__libc_*alloc*",
	"__GI___libc_*alloc*",
	"_mid_memalign",
	"operator new*",
	"__gnu_cxx::new_allocator<*>::allocate*",
	"std::__new_allocator<*>::allocate*",
	"std::*allocator<*>::allocate*",
	"std::*allocator_traits<*>::allocate*",
	"std::*__libcpp_allocate*",
	"std::*__libcpp_operator_new*",
	"__rdl_*alloc*",
	"__rust_*alloc*",
	"alloc::alloc::*",
	"<alloc::alloc::Global as *",
	"std::sys::*::alloc::*",
};

static bool is_allocators(const struct location *location, const struct module *library)
{
	if (library && location->module == library)
		return true;
	const char *name = location->function->name;
	if (!strstr(name, "alloc") && !strstr(name, "new") && !strstr(name, "memalign"))
		return false;
	for (size_t i = 0; i < ARRAY_LEN(allocator_names); i++)
		if (!fnmatch(allocator_names[i], name, 0))
			return true;
	return false;
}

void fold_allocator_frames(frame_list *frames)
{
	size_t count = 0;
	if (!frames->count)
		return;
	const struct module *first = frames->items[0].location->module;
	const struct module *library =
		first && strstr(short_file_name(first->path), HEAP_LIBRARY_STEM) ? first : NULL;
	while (frames->items[count++].location->inlined_into && count < frames->count)
		continue;
	while (count < frames->count && is_allocators(frames->items[count].location, library))
		count++;
	frames->count -= count;
	memmove(frames->items, frames->items + count, frames->count * sizeof(*frames->items));
}
