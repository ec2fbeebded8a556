/* Reading the files that describe a machine, without stdio, which allocates. */
#ifndef TARN_TOPOLOGY_TEXT_FILE_H
#define TARN_TOPOLOGY_TEXT_FILE_H

#include "base/util.h"

/* Reads a file as a string, cut short if it does not fit in `room`. Leaves errno set. */
bool read_text_file(const char *path, char *text, size_t room);

#endif
