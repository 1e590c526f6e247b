/* `xagent record`: a recording that is asked for on the board itself. */
#pragma once

#define RECORD_USAGE                                                                                         \
	"  xagent record {-p PID|NAME | -t TID | -a | -- COMMAND [ARG...]} -o FILE [OPTION...]\n"            \
	"      -F HZ  --duration T  --stack-size N  -r PRIORITY  --off-cpu  --wait  --ring SIZE  --detach\n"

/* `argv` starts after the verb. Returns the exit status. */
int record_verb(char **argv);
