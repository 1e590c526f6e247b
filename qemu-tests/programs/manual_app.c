/*
 * Stands in for the programs that the manual's examples name, with the functions and variables that they
 * probe. It works for a moment and ends; or with --serve goes on for ever; or with --crash crashes.
 */
#include <fcntl.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "busy.h"

#define KEEP(value) __asm__ volatile("" : : "r"(value) : "memory")

struct request {
	int id, len;
	const char *name;
	enum {
		IDLE,
		BUSY
	} state;
	struct request *next;
};

struct message {
	const char *topic, *unit;
};

CALLED void publish(struct message msg)
{
	KEEP(&msg);
}

CALLED void report_error(int code)
{
	KEEP(code);
}

CALLED void nap(int ms)
{
	KEEP(usleep(ms * 1000));
}

/* Larger than the default --heap-interval, so that each block is picked. */
CALLED void leak(void)
{
	KEEP(malloc(256 << 10));
}

/* Larger than the default --stack-size, so that some stacks are cut. */
CALLED void oversized(void)
{
	char buffer[40000] = { 0 };
	busy_for_ms(5);
	KEEP(buffer);
}

CALLED void handle(struct request *r, int id, int length)
{
	busy_for_ms(5);
	nap(35);
	KEEP(r->id + id + length);
}

static void use_files(void)
{
	int fd = open("/dev/null", O_WRONLY);
	KEEP(write(fd, "text", 4));
	/* This is no socket, so the call fails and reaches nothing. */
	struct sockaddr_in nowhere = { .sin_family = AF_INET };
	KEEP(connect(fd, (struct sockaddr *)&nowhere, sizeof(nowhere)));
	close(fd);
}

int main(int argc, char **argv)
{
	const char *mode = argc > 1 ? argv[1] : "";
	if (!strcmp(mode, "--crash"))
		abort();
	for (int id = 0; id < 6 || !strcmp(mode, "--serve"); id++) {
		struct request request = { .id = id, .len = 5000, .name = "first", .state = BUSY };
		handle(&request, id, request.len);
		publish((struct message){ "sensors/fan", "rpm" });
		report_error(0);
		use_files();
		oversized();
		leak();
	}
	return 0;
}
