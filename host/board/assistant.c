#include "host/board/assistant.h"

#include "host/base/alloc.h"
#include "host/base/interrupt.h"
#include "host/board/locate.h"
#include "host/board/programs.h"

struct awaited_answer {
	struct buffer *answer;
	bool has_come;
};

void assistant_send(struct board *board)
{
	if (!board_lacks_assistant(board))
		return;
	struct cursor program = assistant_program.file(board_deployment(board)->arch);
	frame_write(board_outbox(board), FRAME_ASSISTANT, program.data, program.size);
	board_note_assistant(board);
}

static bool take_answer(void *context, struct link_frame *frame, struct error *err)
{
	struct awaited_answer *awaited = context;
	struct cursor *payload = &frame->payload;
	if (frame->type == FRAME_ERROR || frame->type == FRAME_FILE_ERROR)
		return error_set(err, "%s", cursor_string(payload));
	if (frame->type != FRAME_REPLY)
		return true;
	awaited->has_come = true;
	if (!payload->size)
		return error_set(err, "xassist ended on the board with no answer");
	if (!cursor_varint(payload))
		return error_set(err, "%s", cursor_string(payload));
	size_t size = cursor_left(payload);
	buffer_bytes(awaited->answer, cursor_bytes(payload, size), size);
	return true;
}

bool assistant_answer(struct board *board, const struct buffer *question, struct buffer *answer,
                      struct error *err)
{
	if (question->size > FRAME_MAX_SIZE)
		return error_set(err, "the request is too long for the agent");
	assistant_send(board);
	frame_write(board_outbox(board), FRAME_QUESTION, question->data, question->size);
	for (struct awaited_answer awaited = { .answer = answer }; !awaited.has_come;) {
		if (interrupt_count())
			return error_set(err, "interrupted");
		if (!board_exchange(board, 100, take_answer, &awaited, err))
			return false;
	}
	return true;
}

bool assistant_install(struct board *board, struct error *err)
{
	const struct deployment *deployment = board_deployment(board);
	AUTO_FREE char *path = board_path_beside_agent(board, assistant_program.file_name);
	struct cursor program = assistant_program.file(deployment->arch);
	struct identity build;
	if (deployment->was_there && identity_of_memory(program.data, program.size, &build) &&
	    board_has_build(board, path, &build))
		return true;
	AUTO_BUFFER struct buffer question = { 0 };
	AUTO_BUFFER struct buffer answer = { 0 };
	buffer_varint(&question, QUESTION_INSTALL);
	buffer_string(&question, path);
	return assistant_answer(board, &question, &answer, err);
}

char *board_install_heap_library(struct board *board, const struct arch *arch, struct error *err)
{
	bool is_native = arch == board_deployment(board)->arch;
	AUTO_FREE char *name =
		is_native ? must_strdup(heap_library.file_name) : must_asprintf("libxheap-%s.so", arch->name);
	AUTO_FREE char *path = board_path_beside_agent(board, name);
	struct cursor library = heap_library.file(arch);
	if (!library.size) {
		error_format(err, ERROR_FAILED, "this xanalyze was built without the heap library for %s",
		             arch->name);
		return NULL;
	}
	AUTO_BUFFER struct buffer question = { 0 };
	AUTO_BUFFER struct buffer answer = { 0 };
	buffer_varint(&question, QUESTION_INSTALL);
	buffer_string(&question, path);
	buffer_blob(&question, library.data, library.size);
	return assistant_answer(board, &question, &answer, err) ? pointer_take(&path) : NULL;
}

bool board_describe_program(struct board *board, const char *process, const char *command,
                            struct program_facts *out, struct error *err)
{
	AUTO_BUFFER struct buffer question = { 0 };
	AUTO_BUFFER struct buffer answer = { 0 };
	buffer_varint(&question, QUESTION_PROGRAM);
	buffer_string(&question, process ?: "");
	buffer_string(&question, command ?: "");
	if (!assistant_answer(board, &question, &answer, err))
		return false;
	struct cursor facts = cursor_over(answer.data, answer.size);
	out->path = must_strdup(cursor_string(&facts));
	out->allocator = must_strdup(cursor_string(&facts));
	out->word_size = cursor_varint32(&facts);
	out->traits = cursor_varint32(&facts);
	out->preload = must_strdup(cursor_string(&facts));
	out->free_memory = cursor_varint(&facts);
	return !facts.failed || error_set(err, "xassist's answer is cut short");
}

void program_facts_free(struct program_facts *facts)
{
	free(facts->path);
	free(facts->allocator);
	free(facts->preload);
}

char *board_find_library(struct board *board, const char *name, const char *process, const char *command,
                         struct error *err)
{
	AUTO_BUFFER struct buffer question = { 0 };
	AUTO_BUFFER struct buffer answer = { 0 };
	buffer_varint(&question, QUESTION_LIBRARY);
	buffer_string(&question, name);
	buffer_string(&question, process ?: "");
	buffer_string(&question, command ?: "");
	if (!assistant_answer(board, &question, &answer, err))
		return NULL;
	struct cursor path = cursor_over(answer.data, answer.size);
	return must_strdup(cursor_string(&path));
}

bool board_try_breakpoints(struct board *board, struct breakpoint_trial *out, struct error *err)
{
	AUTO_BUFFER struct buffer question = { 0 };
	AUTO_BUFFER struct buffer answer = { 0 };
	buffer_varint(&question, QUESTION_BREAKPOINT_TRIAL);
	if (!assistant_answer(board, &question, &answer, err))
		return false;
	struct cursor numbers = cursor_over(answer.data, answer.size);
	out->refusal = (uint32_t)cursor_varint_max(&numbers, INT32_MAX);
	out->count = cursor_varint32(&numbers);
	out->hits = cursor_varint32(&numbers);
	return !numbers.failed || error_set(err, "xassist's answer is cut short");
}
