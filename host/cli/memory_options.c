#include "host/cli/memory_options.h"

#include <string.h>
#include <strings.h>
#include <sys/random.h>

#include "common/format/heap_record.h"
#include "common/heap_channel.h"

#define DEFAULT_HEAP_INTERVAL (128 * KIB)
#define SMALLEST_RING MIB
#define PROBES_ADVICE "--heap=probes works without the library. It needs root and uprobes, and is slow"

const struct option_group memory_option_group = {
	"Memory",
	(const struct option_spec[]){
		{ OPTION_HEAP, 0, "[=probes]",
	          "Record allocations. Probes are exact and slow, and need no library", NULL },
		{ OPTION_HEAP_INTERVAL, 0, "BYTES",
	          "One sample every BYTES; default 128K, and 1 records every call", NULL },
		{ OPTION_MEMORY, 0, NULL, "Also read resident, anonymous and swapped memory over time",
	          NULL },
		{ 0 },
	},
};

bool memory_from_arguments(const struct arguments *arguments, const struct plan *plan,
                           struct planned_memory *out, struct error *err)
{
	const char *method = option_value(arguments, OPTION_HEAP, NULL);
	out->has_heap = option_given(arguments, OPTION_HEAP);
	out->uses_probes = method && *method;
	out->reads_memory = option_given(arguments, OPTION_MEMORY);
	out->is_forced = option_given(arguments, OPTION_FORCE);
	out->interval = out->uses_probes ? 1 : DEFAULT_HEAP_INTERVAL;
	if (out->uses_probes && strcasecmp(method, "probes") != 0)
		return error_usage(err, "--heap takes only =probes, not '%s'", method);
	if (option_given(arguments, OPTION_HEAP_INTERVAL) && (!out->has_heap || out->uses_probes))
		return error_usage(err, "--heap-interval goes with --heap, and not with --heap=probes");
	if (out->has_heap && (plan->whole_system || !list_is_empty(plan->threads)))
		return error_usage(err, "--heap needs -p PID or -- COMMAND");
	if (out->has_heap && !strcasecmp(option_value(arguments, OPTION_STACK, ""), "none"))
		return error_usage(
			err, "--heap needs stacks to find call sites, so it does not go with --stack none");
	return option_size(arguments, OPTION_HEAP_INTERVAL, 1, MAX_HEAP_INTERVAL, &out->interval, err);
}

static uint32_t power_of_two_within(uint64_t wanted, uint64_t least, uint64_t most)
{
	return (uint32_t)BIT(63 - __builtin_clzll(MAX_OF(MIN_OF(wanted, most), least)));
}

/* These pages exist only once they are used, but a burst of allocations may use all of the ring. */
static struct heap_invitation make_invitation(const struct planned_memory *memory, uint32_t stack_size)
{
	const uint64_t free_memory = memory->program.free_memory, interval = memory->interval;
	struct heap_invitation invitation = {
		HEAP_PROTOCOL,
		.interval = (uint32_t)interval,
		.stack_size = stack_size,
		.ring_size = power_of_two_within(MIN_OF(BIT(39) / interval, free_memory / 16), SMALLEST_RING,
		                                 MAX_HEAP_RING),
		.bucket_count = power_of_two_within(BIT(27) / interval, 4096, MAX_HEAP_NODES / 8),
		.node_count = power_of_two_within(BIT(32) / interval, 65536, MAX_HEAP_NODES),
		.ignores_seccomp = memory->is_forced || memory->program.traits & PROGRAM_SHARES_OUR_FILTER,
	};
	getentropy(&invitation.socket_number, sizeof(invitation.socket_number));
	getentropy(invitation.secret, sizeof(invitation.secret));
	return invitation;
}

static bool check_command(const struct planned_memory *memory, const char *command, struct error *err)
{
	if (memory->program.traits & PROGRAM_IS_STATIC && !memory->is_forced)
		return error_set(
			err,
			"%s is a static program, so it cannot load the heap library.\n" PROBES_ADVICE
			".\nOr link it dynamically. If it only starts other programs, as a shell does, use --force",
			command);
	if (memory->program.traits & PROGRAM_GAINS_RIGHTS)
		return error_set(
			err,
			"%s is setuid, setgid or has capabilities, so it ignores the heap library.\n"
			"Record it as the user who owns it, or record a copy without those rights.\n" PROBES_ADVICE,
			command);
	return !strpbrk(memory->library_path, " :") ||
	       error_set(err, "LD_PRELOAD cannot name %s. Give an --agent-dir with no blank or colon",
	                 memory->library_path);
}

static void set_environment(struct planned_memory *memory, const struct heap_invitation *invitation,
                            const char *others)
{
	char text[HEAP_INVITATION_TEXT_SIZE + 1] = "";
	heap_write_letters(text, invitation, sizeof(*invitation));
	memory->environment[0] = must_asprintf(HEAP_VARIABLE "%s", text);
	/* Two of ours would count each call twice. */
	if (strstr(others, HEAP_LIBRARY_STEM))
		return;
	memory->environment[1] =
		must_asprintf("LD_PRELOAD=%s%s%s", memory->library_path, *others ? ":" : "", others);
}

static bool prepare_library(struct board *board, struct planned_memory *memory,
                            const struct heap_invitation *invitation, struct plan *plan, struct error *err)
{
	const struct arch *kernel = board_deployment(board)->arch;
	const struct arch *arch = arch_of_process(kernel, (uint8_t)memory->program.word_size) ?: kernel;
	memory->library_path = board_install_heap_library(board, arch, err);
	if (!memory->library_path || !list_is_empty(plan->processes))
		return memory->library_path;
	bool is_our_child = board_is_local(board) && !plan->output_path;
	set_environment(memory, invitation,
	                is_our_child ? getenv("LD_PRELOAD") ?: "" : memory->program.preload);
	plan->environment = (const char **)memory->environment;
	return check_command(memory, *plan->command, err);
}

bool plan_add_memory(struct board *board, struct planned_memory *memory, const struct event_request *stacks,
                     struct plan *plan, event_request_list *events, struct error *err)
{
	if (!memory->has_heap && !memory->reads_memory)
		return true;
	const char *process = *plan->processes, *command = process || !plan->command ? NULL : *plan->command;
	bool uses_library = memory->has_heap && !memory->uses_probes;
	assistant_send(board);
	if (memory->has_heap && !board_describe_program(board, process, command, &memory->program, err))
		return false;
	const struct heap_invitation invitation = make_invitation(memory, stacks->stack_size);
	if (uses_library && !prepare_library(board, memory, &invitation, plan, err))
		return false;
	struct event_request event = { .kind = EVENT_MEMORY, .name = "memory", .period = 1 };
	if (memory->has_heap)
		event = (struct event_request){ EVENT_HEAP,
			                        "heap",
			                        .perf_config =
			                                uses_library ? HEAP_BY_LIBRARY : HEAP_BY_PROBES,
			                        .period = memory->interval,
			                        .stack_mode = stacks->stack_mode,
			                        .stack_size = stacks->stack_size };
	struct buffer *question = &memory->question;
	buffer_varint(question, QUESTION_MEMORY);
	buffer_varint(question, events->count);
	buffer_varint(question, memory->reads_memory);
	buffer_blob(question, &invitation, uses_library ? sizeof(invitation) : 0);
	plan_write(question, &(struct plan){ &event, 1, .processes = plan->processes,
	                                     .threads = plan->threads, .whole_system = plan->whole_system,
	                                     .awaits_processes = plan->awaits_processes });
	event.setup = cursor_over(question->data, question->size);
	vec_push(events, event);
	return true;
}

void advise_on_heap(const struct planned_memory *memory, struct error *err)
{
	if (!strstr(err->text, "does not carry the heap library"))
		return;
	AUTO_FREE char *ways = must_asprintf(".\nStart it under xanalyze: record --heap -- COMMAND.\n"
	                                     "Or start it with LD_PRELOAD=%s, and record it at any time",
	                                     memory->library_path);
	error_append(err,
	             memory->program.traits & PROGRAM_IS_STATIC ? ", and a static program cannot" : ways);
	error_append(err, ".\n" PROBES_ADVICE);
}

void planned_memory_free(struct planned_memory *memory)
{
	program_facts_free(&memory->program);
	free(memory->library_path);
	for (size_t i = 0; i < ARRAY_LEN(memory->environment); i++)
		free(memory->environment[i]);
	buffer_free(&memory->question);
}
