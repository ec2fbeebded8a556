/* The log. A message may reach the user's callback, so it is written with no lock held. */
#ifndef TARN_BASE_LOG_H
#define TARN_BASE_LOG_H

#include "base/util.h"

#include <tarn/log.h>

/* Indexed by level, and ends in NULL. */
extern const char *const log_level_names[TARN_LOG_DEBUG + 2];

/* Works out its arguments only if the level is on. Keeps the thread's last error, and errno. */
#define LOG(level, ...) (UNLIKELY(log_is_on(level)) ? log_write(level, __VA_ARGS__) : (void)0)

bool log_is_on(tarn_log_level level);
void log_set_level(tarn_log_level level);
[[gnu::format(printf, 2, 3), gnu::cold]] void log_write(tarn_log_level level, const char *format,
                                                        ...);

#endif
