#include "host/syscall/stop_rules.h"

#include <string.h>

#include "common/assistant.h"
#include "host/syscall/names.h"

/* signal(7) lists the calls that a stop makes fail. One with a timeout that is not kept would start it anew.
 */
static const struct {
	enum stop_rule rule;
	const char *names;
} rules[] = {
	{ STOP_ALWAYS,
	  " nanosleep clock_nanosleep clock_nanosleep_time64 restart_syscall pause sigsuspend rt_sigsuspend "
	  "wait4 waitid waitpid poll ppoll ppoll_time64 select _newselect pselect6 pselect6_time64 " },
	{ STOP_FUTEX, " futex futex_time64 " },
	{ STOP_IF_ON_PIPE, " read readv " },
	{ STOP_IF_THIRD_IS_NULL, " rt_sigtimedwait rt_sigtimedwait_time64 " },
	{ STOP_IF_FOURTH_IS_NEGATIVE, " epoll_wait epoll_pwait " },
	{ STOP_NEVER_NOR_RESTART, " close " },
};

static void write_rules(struct buffer *out, const struct arch *arch)
{
	const kernel_name_list *names = kernel_names_of(arch);
	vec_for_each(name, names) {
		AUTO_FREE char *word = must_asprintf(" %s ", name->text);
		for (size_t i = 0; name->kind == NAME_OF_CALL && i < ARRAY_LEN(rules); i++) {
			if (!strstr(rules[i].names, word))
				continue;
			buffer_varint(out, arch->word_size);
			buffer_varint(out, name->number);
			buffer_varint(out, rules[i].rule);
		}
	}
}

void write_dump_question(struct buffer *out, const struct arch *kernel, const struct plan *plan,
                         const struct event_request *event, size_t index)
{
	AUTO_BUFFER struct buffer table = { 0 };
	write_rules(&table, kernel);
	if (kernel->compat_name && arch_by_name(kernel->compat_name))
		write_rules(&table, arch_by_name(kernel->compat_name));
	struct event_request only = *event;
	buffer_varint(out, QUESTION_DUMPS);
	buffer_varint(out, index);
	buffer_blob(out, table.data, table.size);
	plan_write(out, &(struct plan){ &only, 1, .processes = plan->processes, .threads = plan->threads,
	                                .whole_system = plan->whole_system });
}
