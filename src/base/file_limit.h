/* The limit on the length of the files that Tarn grows. */
#ifndef TARN_BASE_FILE_LIMIT_H
#define TARN_BASE_FILE_LIMIT_H

#include <tarn/status.h>

/* Refuses a length above RLIMIT_FSIZE, which the kernel would answer with a signal. */
tarn_status check_file_limit(const char *what, uint64_t length);

#endif
