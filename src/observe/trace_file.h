/* The process's one trace file. Calls need the global RANK_OBSERVER lock unless they say otherwise.
 */
#ifndef TARN_OBSERVE_TRACE_FILE_H
#define TARN_OBSERVE_TRACE_FILE_H

#include "base/text.h"

#include <tarn/status.h>

/* Creates a file at or in `path`, the first time. Returns 0, or a problem for trace_file_refuse. */
int trace_file_open(struct text path);

/* Sets the error. Called without the lock, since describing an errno may allocate. */
tarn_status trace_file_refuse(struct text path, int problem);

/* The text is with the kernel on return, so it survives the process. A failure stops the file. */
void trace_file_write(const char *text, size_t length);

void trace_file_stop(int error);
bool trace_file_has_stopped(void);

/* Tells the user, once, that the file has stopped. Called without the lock. */
void trace_file_report(void);

/* For a forked child, which gets a file of its own at its first write. */
void trace_file_disown(void);

#endif
