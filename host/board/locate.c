#include "host/board/locate.h"

#include "host/base/interrupt.h"
#include "host/base/message.h"
#include "host/board/fetcher.h"

struct file_search {
	struct file_request *file;
	struct fetcher *fetcher;
	bool is_found;
};

static bool handle_frame(void *context, struct link_frame *frame, struct error *err)
{
	struct file_search *search = context;
	const char *path = search->file->path;
	if (frame->type == FRAME_ERROR || (frame->type == FRAME_FILE_ERROR && !search->is_found))
		return error_set(err, "cannot probe %s on the board: %s", path,
		                 cursor_string(&frame->payload));
	if (frame->type == FRAME_FILE_FOUND) {
		*search->file = file_request_read(&frame->payload);
		search->file->path = path;
		search->is_found = true;
		if (search->fetcher)
			fetcher_want(search->fetcher, search->file);
	} else if (search->fetcher) {
		fetcher_handle(search->fetcher, frame);
	}
	return true;
}

static void ask_for_file(struct board *board, const char *path, const char *process)
{
	AUTO_BUFFER struct buffer request = { 0 };
	buffer_string(&request, path);
	buffer_string(&request, process ? process : "");
	frame_write(board_outbox(board), FRAME_FIND_FILE, request.data, request.size);
}

bool board_has_build(struct board *board, const char *path, const struct identity *build)
{
	struct file_request file = { .path = path };
	struct file_search search = { .file = &file };
	struct error absent;
	ask_for_file(board, path, NULL);
	while (!search.is_found && !interrupt_count())
		if (!board_exchange(board, 100, handle_frame, &search, &absent))
			return false;
	return identity_equal(&file.identity, build);
}

bool board_locate_file(struct board *board, struct store *store, const char *path, const char *process,
                       struct file_request *out, struct error *err)
{
	ask_for_file(board, path, process);
	*out = (struct file_request){ .path = path };
	struct file_search search = { .file = out, .fetcher = fetcher_new(board, store) };
	bool ok = true;
	while (ok && (!search.is_found || fetcher_current(search.fetcher))) {
		message_progress("Fetching %.50s, %u%%", path, fetcher_percent(search.fetcher));
		ok = board_exchange(board, 100, handle_frame, &search, err) &&
		     (!interrupt_count() || error_set(err, "interrupted"));
	}
	message_clear_progress();
	fetcher_free(search.fetcher);
	return ok;
}
