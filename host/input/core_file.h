/* Reads an ELF core file as a recording of one crash. It reads only the notes and the stacks. */
#pragma once

#include "host/recording/recording.h"

bool core_file_read(int fd, struct entry_sink sink, struct recording_facts *facts, struct error *err);
