#include "host/board/fetcher.h"

#include <assert.h>
#include <inttypes.h>
#include <string.h>

#include "common/io.h"
#include "host/base/human.h"
#include "host/base/message.h"
#include "host/base/vec.h"
#include "host/board/chunks.h"
#include "host/process/tasks.h"

/* The board's work for a request lies within its round trip, so such a rest bounds its share. */
#define RESTS_PER_ROUND_TRIP 3
/* An answer that was slow for another reason, such as a stalled reader, must not stop the fetch. */
#define LONGEST_REST (3 * NS_PER_S)
#define TIME_FOR_AN_ESTIMATE NS_PER_S

/* A build that the board has, and the one file of it that is wanted next. */
struct wanted_build {
	struct file_request module; /* Owns its path. */
	uint64_t samples;
	bool is_deleted; /* On the board, where only the agent keeps its space in use. */

	struct wanted_file wanted;
	path_list paths; /* Where the board may have that file. */
	size_t tried_count;
	uint64_t size; /* 0 until the board has told it. */
};

struct fetcher {
	struct board *board;
	struct store *store;
	VEC(struct wanted_build *) builds;
	struct tasks tasks;
	struct map builds_by_module;

	enum fetch_pace pace;
	bool awaits_reply;
	uint64_t asked_at, rests_until;
	uint64_t busy_since, time_spent, bytes_done; /* The first is 0 while no file is on its way. */

	struct wanted_build *current;
	struct store_download *download;
	uint64_t offset;
	struct chunks chunks;
};

struct fetcher *fetcher_new(struct board *board, struct store *store)
{
	struct fetcher *fetcher = must_calloc(1, sizeof(*fetcher));
	*fetcher = (struct fetcher){ .board = board, .store = store, .tasks.modules.store = store };
	return fetcher;
}

void fetcher_free(struct fetcher *fetcher)
{
	store_download_abort(fetcher->download);
	vec_for_each(build, &fetcher->builds) {
		free((void *)(*build)->module.path);
		path_list_free(&(*build)->paths);
		free(*build);
	}
	vec_free(&fetcher->builds);
	map_free(&fetcher->builds_by_module);
	tasks_free(&fetcher->tasks);
	free(fetcher);
}

static bool lacks_file(const struct wanted_build *build)
{
	return build->tried_count < build->paths.count;
}

static bool lacks_binary(const struct wanted_build *build)
{
	return lacks_file(build) && build->wanted.role == FILE_BINARY;
}

static const char *path_to_try(const struct wanted_build *build)
{
	assert(lacks_file(build));
	return build->paths.items[build->tried_count];
}

/* Stacks need binaries, so those go before any debug file. */
static bool goes_before(const struct wanted_build *build, const struct wanted_build *other)
{
	if (lacks_binary(build) != lacks_binary(other))
		return lacks_binary(build);
	return build->samples > other->samples;
}

static struct wanted_build *next_build(const struct fetcher *fetcher, bool only_deleted)
{
	struct wanted_build *best = NULL;
	vec_for_each(each, &fetcher->builds) {
		struct wanted_build *build = *each;
		if (!lacks_file(build) || (only_deleted && !(build->is_deleted && lacks_binary(build))))
			continue;
		if (!best || goes_before(build, best))
			best = build;
	}
	return best;
}

static void write_file_request(struct fetcher *fetcher, enum frame_type type, const struct file_request *file)
{
	AUTO_BUFFER struct buffer payload = { 0 };
	file_request_write(&payload, file);
	frame_write(board_outbox(fetcher->board), type, payload.data, payload.size);
}

static void ask_to_open(struct fetcher *fetcher)
{
	const struct wanted_build *build = fetcher->current;
	/* The agent cannot identify every debug file, so those are asked for by path and checked here. */
	struct file_request request = { .path = path_to_try(build) };
	if (lacks_binary(build))
		request = build->module;
	write_file_request(fetcher, FRAME_OPEN_FILE, &request);
}

static void ask_for_chunk(struct fetcher *fetcher)
{
	AUTO_BUFFER struct buffer payload = { 0 };
	chunks_ask(&fetcher->chunks, fetcher->offset, fetcher->current->size - fetcher->offset, &payload);
	frame_write(board_outbox(fetcher->board), FRAME_READ_FILE, payload.data, payload.size);
}

static void ask_if_due(struct fetcher *fetcher)
{
	uint64_t now = monotonic_ns();
	if (fetcher->awaits_reply || now < fetcher->rests_until)
		return;
	if (!fetcher->current)
		fetcher->current = next_build(fetcher, fetcher->pace == FETCH_LATER);
	if (!fetcher->current) {
		if (fetcher->busy_since)
			fetcher->time_spent += now - fetcher->busy_since;
		fetcher->busy_since = 0;
		return;
	}
	if (fetcher->download)
		ask_for_chunk(fetcher);
	else
		ask_to_open(fetcher);
	fetcher->awaits_reply = true;
	fetcher->asked_at = now;
	if (!fetcher->busy_since)
		fetcher->busy_since = now;
}

int fetcher_tend(struct fetcher *fetcher, int longest_ms)
{
	ask_if_due(fetcher);
	uint64_t now = monotonic_ns();
	if (fetcher->awaits_reply || !fetcher->rests_until)
		return longest_ms;
	if (now >= fetcher->rests_until) {
		fetcher->rests_until = 0;
		return 0;
	}
	return (int)MIN_OF((fetcher->rests_until - now) / NS_PER_MS + 1, (uint64_t)longest_ms);
}

void fetcher_set_pace(struct fetcher *fetcher, enum fetch_pace pace)
{
	fetcher->pace = pace;
	fetcher->rests_until = fetcher->time_spent = fetcher->bytes_done = 0;
	if (fetcher->busy_since)
		fetcher->busy_since = monotonic_ns();
	ask_if_due(fetcher);
}

static void drop_current(struct fetcher *fetcher)
{
	store_download_abort(pointer_take((void *)&fetcher->download));
	fetcher->current = NULL;
	fetcher->offset = 0;
}

void fetcher_start_over(struct fetcher *fetcher)
{
	drop_current(fetcher);
	fetcher->awaits_reply = false;
	fetcher_set_pace(fetcher, FETCH_AT_FULL_SPEED);
}

static void find_lacking_file(struct fetcher *fetcher, struct wanted_build *build, enum file_role first)
{
	path_list_free(&build->paths);
	build->paths = store_lacks(fetcher->store, build->module.path, &build->module.identity, first,
	                           &build->wanted);
	build->tried_count = 0;
}

static struct wanted_build *find_build(const struct fetcher *fetcher, const struct identity *identity)
{
	vec_for_each(build, &fetcher->builds)
		if (identity_equal(&(*build)->module.identity, identity))
			return *build;
	return NULL;
}

/* NULL for what is no file, or cannot be told from another. */
static struct wanted_build *want_build(struct fetcher *fetcher, const struct file_request *file)
{
	if (file->path[0] == '[' || file->identity.kind == IDENTITY_NONE)
		return NULL;
	struct wanted_build *build = find_build(fetcher, &file->identity);
	if (build)
		return build;
	build = must_calloc(1, sizeof(*build));
	build->module = *file;
	build->module.path = must_strdup(file->path);
	vec_push(&fetcher->builds, build);
	find_lacking_file(fetcher, build, FILE_BINARY);
	if (lacks_binary(build) && fetcher->pace != FETCH_AT_FULL_SPEED)
		write_file_request(fetcher, FRAME_HOLD_FILE, file);
	return build;
}

void fetcher_want(struct fetcher *fetcher, const struct file_request *file)
{
	want_build(fetcher, file);
	ask_if_due(fetcher);
}

static void take_mapping(struct fetcher *fetcher, const struct mapping_entry *mapping)
{
	const struct file_request file = { mapping->path, mapping->identity, mapping->pid, mapping->start };
	struct wanted_build *build = want_build(fetcher, &file);
	if (!build)
		return;
	const struct module *module = module_set_get(&fetcher->tasks.modules, file.path, &file.identity);
	map_put(&fetcher->builds_by_module, key_of(module), 0, build);
	/* The newest process is the likeliest to have it still. */
	if (!strcmp(build->module.path, file.path)) {
		build->module.pid = file.pid;
		build->module.address = file.address;
	}
}

static void count_sample(struct fetcher *fetcher, const struct sample *sample)
{
	const struct mapping *mapping =
		address_space_find(tasks_space_of_sample(&fetcher->tasks, sample), sample->user_pc);
	if (!sample->word_size || !mapping)
		return;
	struct wanted_build *build = map_get(&fetcher->builds_by_module, key_of(mapping->module), 0);
	if (build)
		build->samples++;
}

void fetcher_take_entry(struct fetcher *fetcher, const struct entry *entry)
{
	tasks_apply(&fetcher->tasks, entry);
	if (entry->kind == ENTRY_MAPPING)
		take_mapping(fetcher, &entry->mapping);
	else if (entry->kind == ENTRY_SAMPLE)
		count_sample(fetcher, entry->sample);
}

static bool begin_file(struct fetcher *fetcher, struct cursor *reply, struct error *err)
{
	struct wanted_build *build = fetcher->current;
	build->size = cursor_varint_max(reply, MAX_STORED_FILE_SIZE);
	if (reply->failed || fetcher->download)
		return error_set(err, "it is larger than 4 GiB");
	return store_download_begin(fetcher->store, &build->wanted, path_to_try(build), &fetcher->download,
	                            err);
}

static bool add_chunk(struct fetcher *fetcher, struct cursor *reply, struct error *err)
{
	struct cursor chunk = chunks_take(&fetcher->chunks, reply);
	if (chunk.failed || !fetcher->download)
		return error_set(err, "the board sent something else");
	fetcher->offset += chunk.size;
	fetcher->bytes_done += chunk.size;
	return store_download_write(fetcher->download, chunk.data, chunk.size, err);
}

static bool take_reply(struct fetcher *fetcher, struct link_frame *frame, struct error *err)
{
	if (frame->type == FRAME_FILE_OPENED)
		return begin_file(fetcher, &frame->payload, err);
	if (frame->type == FRAME_FILE_CHUNK)
		return add_chunk(fetcher, &frame->payload, err);
	return error_set(err, "%s", cursor_string(&frame->payload));
}

static void handle_reply(struct fetcher *fetcher, struct link_frame *frame)
{
	struct wanted_build *build = fetcher->current;
	assert(build);
	struct error err;
	bool ok = take_reply(fetcher, frame, &err);
	if (ok && fetcher->offset < build->size)
		return;
	if (ok && store_download_finish(pointer_take((void *)&fetcher->download), &err)) {
		find_lacking_file(fetcher, build, build->wanted.role + 1);
	} else {
		/* Most boards have no debug files. */
		if (lacks_binary(build) || build->size)
			message_warning(
				"cannot fetch %s from the board: %s. Give it with --sysroot or --debug-dir.",
				path_to_try(build), err.text);
		build->tried_count++;
	}
	build->size = 0;
	drop_current(fetcher);
}

static void take_status(struct fetcher *fetcher, struct cursor *status)
{
	struct identity identity = identity_read(status);
	uint64_t size = cursor_varint_max(status, MAX_STORED_FILE_SIZE);
	bool is_deleted = cursor_varint(status);
	struct wanted_build *build = find_build(fetcher, &identity);
	if (status->failed || !build || !lacks_binary(build) || build == fetcher->current)
		return;
	build->size = size;
	build->is_deleted = is_deleted;
}

void fetcher_handle(struct fetcher *fetcher, struct link_frame *frame)
{
	if (frame->type == FRAME_FILE_STATUS)
		take_status(fetcher, &frame->payload);
	bool is_reply = frame->type == FRAME_FILE_OPENED || frame->type == FRAME_FILE_CHUNK ||
	                frame->type == FRAME_FILE_ERROR;
	if (!is_reply || !fetcher->awaits_reply)
		return;
	uint64_t now = monotonic_ns();
	fetcher->awaits_reply = false;
	if (fetcher->pace != FETCH_AT_FULL_SPEED)
		fetcher->rests_until =
			now + MIN_OF((now - fetcher->asked_at) * RESTS_PER_ROUND_TRIP, LONGEST_REST);
	handle_reply(fetcher, frame);
	ask_if_due(fetcher);
}

bool fetcher_is_in_a_file(const struct fetcher *fetcher)
{
	return fetcher->current != NULL;
}

const char *fetcher_current(const struct fetcher *fetcher)
{
	const struct wanted_build *build = fetcher->current ?: next_build(fetcher, false);
	return build ? path_to_try(build) : NULL;
}

unsigned fetcher_percent(const struct fetcher *fetcher)
{
	const struct wanted_build *build = fetcher->current;
	return build && build->size ? (unsigned)(100 * fetcher->offset / build->size) : 0;
}

struct fetch_progress fetcher_progress(const struct fetcher *fetcher)
{
	struct fetch_progress progress = { .bytes_done = fetcher->bytes_done,
		                           .time_spent = fetcher->time_spent };
	vec_for_each(build, &fetcher->builds) {
		progress.binaries_left += lacks_binary(*build);
		progress.bytes_left += (*build)->size;
	}
	assert(fetcher->offset <= progress.bytes_left);
	progress.bytes_left -= fetcher->offset;
	if (fetcher->busy_since)
		progress.time_spent += monotonic_ns() - fetcher->busy_since;
	if (progress.bytes_done && progress.time_spent >= TIME_FOR_AN_ESTIMATE)
		progress.time_left = (uint64_t)((double)progress.time_spent * (double)progress.bytes_left /
		                                (double)progress.bytes_done);
	return progress;
}

void fetcher_show_progress(const struct fetcher *fetcher)
{
	struct fetch_progress progress = fetcher_progress(fetcher);
	uint64_t total = progress.bytes_done + progress.bytes_left;
	AUTO_BUFFER struct buffer line = { 0 };
	buffer_printf(&line, "Fetching files: %s of %s", human_share(progress.bytes_done, total).text,
	              human_size(total).text);
	if (progress.time_left)
		buffer_printf(&line, ", %" PRIu64 " s left", progress.time_left / NS_PER_S + 1);
	if (progress.time_spent + progress.time_left > LONG_FETCH)
		buffer_printf(&line, ". Ctrl-C stops; --sysroot skips.");
	else
		buffer_printf(&line, ". Ctrl-C skips the rest.");
	message_progress("%s", buffer_text(&line));
}
