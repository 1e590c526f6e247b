#include "host/text/tests/probe_event.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

struct event probe_event(const char *name, const char *function, enum probe_role role)
{
	AUTO_BUFFER struct buffer note = { 0 };
	meaning_write(&note, &(struct probe_meaning){ .role = role, .function = (char *)function });
	const struct event_info info = {
		.name = name,
		.kind = EVENT_PROBE,
		.format = "name: probe\nID: 1\nformat:\n"
			  "\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n\n"
			  "\tfield:unsigned long __probe_ip;\toffset:8;\tsize:8;\tsigned:0;\n\n"
			  "print fmt: \"(%lx)\", REC->__probe_ip\n",
		.host_note = note.data,
		.host_note_size = note.size,
	};
	struct event event = { .info = { .name = name, .kind = EVENT_PROBE } };
	struct error err;
	if (!hit_decoder_new(&info, &(struct machine_info){ 0 }, &event.decoder, &err))
		fail_msg("%s", err.text);
	return event;
}
