#include "host/board/hazard_search.h"

#include <inttypes.h>
#include <libgen.h>
#include <string.h>

#include "host/base/intern.h"
#include "host/board/assistant.h"
#include "host/probe/hazards.h"

#define COMMAND_FOLDERS "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
#define LIBRARY_FOLDERS "/lib:/usr/lib:/lib64:/usr/lib64:/usr/local/lib"

/* The search for one probed file. Each step returns false once there is an answer. */
struct inquiry {
	struct hazard_search *search;
	const struct probed_file *probed;
	const char *probed_name; /* By which programs ask for it. */
	struct interner seen;    /* Paths, and names of libraries. */
	bool is_needed;          /* By the program that is being looked at. */
	char *answer;
	struct buffer reply;
	bool has_users;
};

static bool is_new(struct inquiry *inquiry, const char *text)
{
	size_t count = inquiry->seen.strings.count;
	intern(&inquiry->seen, text);
	return inquiry->seen.strings.count > count;
}

/* They do none of those things unless another file calls them. */
static bool is_c_library(const char *name)
{
	return !strncmp(name, "libc.", strlen("libc.")) || !strncmp(name, "ld-", strlen("ld-"));
}

/* NULL if the board has no such ELF file. */
static struct image *fetch_image(struct inquiry *inquiry, const char *path, const char *process)
{
	struct file_request file;
	struct error ignored;
	if (!board_locate_file(inquiry->search->board, inquiry->search->store, path, process, &file,
	                       &ignored))
		return NULL;
	struct stored_files found = store_find(inquiry->search->store, path, &file.identity);
	struct image *image = NULL;
	if (found.binary.path)
		image_open(found.binary.path, &image, &ignored);
	stored_files_free(&found);
	return image;
}

/* `folders` is a list with colons, in which $ORIGIN stands for `origin`. The caller frees `*path`. */
static struct image *fetch_from(struct inquiry *inquiry, const char *folders, const char *origin,
                                const char *name, char **path)
{
	if (strchr(name, '/')) {
		*path = must_strdup(name);
		return fetch_image(inquiry, name, NULL);
	}
	AUTO_FREE char *list = must_strdup(folders);
	for (char *rest = list, *folder; (folder = strsep(&rest, ":"));) {
		bool is_relative = !strncmp(folder, "$ORIGIN", strlen("$ORIGIN"));
		free(*path);
		*path = must_asprintf("%s%s/%s", is_relative ? origin : "",
		                      folder + (is_relative ? strlen("$ORIGIN") : 0), name);
		struct image *image = *folder ? fetch_image(inquiry, *path, NULL) : NULL;
		if (image)
			return image;
	}
	return NULL;
}

static bool look_at(struct inquiry *inquiry, const char *path, const struct image *binary,
                    const struct image *debug)
{
	const char *hazard = return_hazard_in(binary, debug, !inquiry->search->is_for_allocator);
	if (hazard)
		inquiry->answer = must_asprintf("%s %s", path, hazard);
	return !hazard;
}

static bool look_at_libraries(struct inquiry *inquiry, const char *path, const struct image *binary)
{
	struct needed_libraries needed = needed_libraries_of(binary);
	AUTO_FREE char *path_copy = must_strdup(path), *probed_copy = must_strdup(inquiry->probed->path);
	const char *origin = dirname(path_copy), *multiarch = inquiry->probed->arch->library_folder ?: ".";
	AUTO_FREE char *folders = must_asprintf("%s:/lib/%s:/usr/lib/%s:" LIBRARY_FOLDERS ":%s",
	                                        needed.folders, multiarch, multiarch, dirname(probed_copy));
	vec_for_each(name, &needed.names) {
		bool is_probed = !strcmp(*name, inquiry->probed_name);
		inquiry->is_needed |= is_probed;
		if (inquiry->answer || is_probed || is_c_library(*name) || !is_new(inquiry, *name))
			continue;
		AUTO_FREE char *found = NULL;
		AUTO_IMAGE struct image *library = fetch_from(inquiry, folders, origin, *name, &found);
		if (!library)
			inquiry->answer = must_asprintf("%s needs %s, which was not found and so not checked",
			                                path, *name);
		else if (look_at(inquiry, found, library, NULL))
			look_at_libraries(inquiry, found, library);
	}
	vec_free(&needed.names);
	return !inquiry->answer;
}

static bool look_at_command(struct inquiry *inquiry, const char *command)
{
	AUTO_FREE char *path = NULL;
	AUTO_IMAGE struct image *program = fetch_from(inquiry, COMMAND_FOLDERS, "", command, &path);
	return !program ||
	       (look_at(inquiry, path, program, NULL) && look_at_libraries(inquiry, path, program));
}

static bool ask_for_users(struct inquiry *inquiry, struct error *err)
{
	struct hazard_search *search = inquiry->search;
	const char *process = *search->plan->processes ?: *search->plan->threads;
	struct file_request file;
	if (!board_locate_file(search->board, search->store, inquiry->probed->path, process, &file, err))
		return false;
	AUTO_BUFFER struct buffer request = { 0 };
	buffer_varint(&request, QUESTION_FILE_USERS);
	file_request_write(&request, &file);
	return assistant_answer(search->board, &request, &inquiry->reply, err);
}

static bool look_at_users(struct inquiry *inquiry)
{
	struct error err;
	if (!ask_for_users(inquiry, &err))
		inquiry->answer = must_asprintf("the processes that run %s were not checked: %s",
		                                inquiry->probed->path, err.text);
	struct cursor reply = cursor_over(inquiry->reply.data, inquiry->reply.size);
	/* A filter may also be inherited, or set later through prctl. */
	if (!inquiry->answer && cursor_varint(&reply))
		inquiry->answer = must_strdup(
			"on this kernel a return probe makes a system call. Any seccomp filter may kill the program for it (fixed in Linux 6.12.14 and 6.13.3)");
	inquiry->has_users = cursor_left(&reply) > 0;
	while (!inquiry->answer && cursor_left(&reply) && !reply.failed) {
		AUTO_FREE char *pid = must_asprintf("%" PRIu32, cursor_varint32(&reply));
		if (cursor_varint(&reply))
			inquiry->answer = must_asprintf(
				"process %s has a seccomp filter, which may kill it for a return probe's system call",
				pid);
		for (const char *path; !inquiry->answer && *(path = cursor_string(&reply));) {
			const char *slash = strrchr(path, '/');
			if (!slash || is_c_library(slash + 1) || !strcmp(path, inquiry->probed->path) ||
			    !is_new(inquiry, path))
				continue;
			AUTO_IMAGE struct image *image = fetch_image(inquiry, path, pid);
			if (image)
				look_at(inquiry, path, image, NULL);
		}
	}
	return !inquiry->answer;
}

static void inquire(struct inquiry *inquiry)
{
	const struct probed_file *probed = inquiry->probed;
	const char *const *command = inquiry->search->plan->command;
	struct needed_libraries own = needed_libraries_of(probed->binary);
	vec_free(&own.names);
	const char *slash = strrchr(probed->path, '/');
	inquiry->probed_name = own.own_name;
	if (!*own.own_name)
		inquiry->probed_name = slash ? slash + 1 : probed->path;
	bool is_program = image_entry_point(probed->binary) && !*own.own_name;
	if (!look_at(inquiry, probed->path, probed->binary, probed->debug) || !look_at_users(inquiry) ||
	    !look_at_libraries(inquiry, probed->path, probed->binary) || is_program)
		return;
	if (!list_is_empty(command) && !look_at_command(inquiry, *command))
		return;
	bool is_seen = list_is_empty(command) ? inquiry->has_users : inquiry->is_needed;
	if (!is_seen)
		inquiry->answer = must_asprintf("it cannot be seen which program will load %s", probed->path);
}

const char *find_return_hazard(void *context, struct probed_file *file)
{
	struct hazard_search *search = context;
	char *answer = map_get(&search->answers, key_of(file), 0);
	if (!answer) {
		struct inquiry inquiry = { .search = search, .probed = file };
		inquire(&inquiry);
		interner_free(&inquiry.seen);
		buffer_free(&inquiry.reply);
		answer = inquiry.answer ?: must_strdup("");
		map_put(&search->answers, key_of(file), 0, answer);
	}
	return *answer ? answer : NULL;
}

void hazard_search_free(struct hazard_search *search)
{
	map_free_with_values(&search->answers);
}
