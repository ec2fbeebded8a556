#include "logger.h"

#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

enum { DEBUG, INFO, WARNING, ERROR, FATAL, LEVEL_COUNT };

static const char *const level_names[] = {"debug", "info", "warning", "error", "fatal"};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct {
    FILE *output;
    char output_name[PATH_MAX];
    int level;
    int flush_level;
    bool has_timestamp;
    bool has_pid;
} logger = {.output_name = "disabled", .level = ERROR, .flush_level = ERROR};

/* The thread that held it is not in the child. */
static void reset_lock(void)
{
    pthread_mutex_init(&lock, nullptr);
}

[[gnu::constructor]] static void prepare_for_forks(void)
{
    pthread_atfork(nullptr, nullptr, reset_lock);
}

static void print_line(tarn_log_level tarn_level, const char *message, void *)
{
    int level = TARN_LOG_DEBUG - (int)tarn_level;
    time_t now = time(nullptr);
    struct tm local;
    char stamp[32] = "";
    char ids[48] = "";

    pthread_mutex_lock(&lock);
    if (logger.has_timestamp && localtime_r(&now, &local))
        (void)strftime(stamp, sizeof stamp, "%Y-%m-%dT%H:%M:%S ", &local);
    if (logger.has_pid)
        (void)snprintf(ids, sizeof ids, "PID:%d TID:%d ", (int)getpid(), (int)gettid());
    if (logger.output)
        (void)fprintf(logger.output, "[%s%s%s UMF] %s\n", stamp, ids, level_names[level], message);
    if (logger.output && level >= logger.flush_level)
        (void)fflush(logger.output);
    pthread_mutex_unlock(&lock);
}

/* Files are opened and closed outside the lock: that allocates, and malloc may be Tarn's and log.
 */
static umf_result_t set_output(struct query query)
{
    char name[PATH_MAX];

    TRY(query_text(query, name, sizeof name));

    FILE *output = strcmp(name, "stdout") == 0   ? stdout
                   : strcmp(name, "stderr") == 0 ? stderr
                                                 : fopen(name, "ae");
    NEED(output);
    pthread_mutex_lock(&lock);
    FILE *old = logger.output;
    logger.output = output;
    memcpy(logger.output_name, name, strlen(name) + 1);
    pthread_mutex_unlock(&lock);
    if (old && old != stdout && old != stderr)
        (void)fclose(old);
    return SUCCESS;
}

static umf_result_t query_level(struct query query, int *field)
{
    int level = *field;

    TRY(query_number(query, &level, sizeof level));
    NEED(level >= 0 && level < LEVEL_COUNT);
    *field = level;
    return SUCCESS;
}

static umf_result_t query_locked(struct query query)
{
    if (query_is(query, "timestamp"))
        return query_number(query, &logger.has_timestamp, sizeof(bool));
    if (query_is(query, "pid"))
        return query_number(query, &logger.has_pid, sizeof(bool));
    if (query_is(query, "level"))
        return query_level(query, &logger.level);
    if (query_is(query, "flush_level"))
        return query_level(query, &logger.flush_level);
    if (!query_is(query, "output"))
        return NO_SUCH_PATH;
    return query.type == CTL_QUERY_WRITE
               ? SUCCESS
               : query_text(query, logger.output_name, sizeof logger.output_name);
}

umf_result_t logger_query(struct query query)
{
    if (query_is(query, "output") && query.type == CTL_QUERY_WRITE)
        TRY(set_output(query));
    pthread_mutex_lock(&lock);
    umf_result_t result = query_locked(query);
    bool is_on = logger.output != nullptr;
    int level = logger.level;
    pthread_mutex_unlock(&lock);

    /* A level in TARN_CONF wins, so that call may fail. */
    if (result == SUCCESS && query.type == CTL_QUERY_WRITE && is_on) {
        tarn_log_to(print_line, nullptr);
        tarn_setting_set(nullptr, "log", level == FATAL ? "off" : level_names[level]);
    }
    return result;
}

/* Entries are like "level:debug", "pid:yes", "output:stderr" and "output:file,PATH". */
void logger_configure(char *text)
{
    for (char *entry; (entry = strsep(&text, ";"));) {
        const char *key = strsep(&entry, ":");
        char digit[2] = "";

        if (!entry)
            continue;
        if (strcmp(key, "flush") == 0)
            key = "flush_level";
        for (int level = 0; strstr(key, "level") && level < LEVEL_COUNT; level++)
            if (strcmp(entry, level_names[level]) == 0)
                digit[0] = (char)('0' + level);
        if (digit[0])
            entry = digit;
        else if (strncmp(entry, "file,", strlen("file,")) == 0)
            entry += strlen("file,");
        if (logger_query((struct query){CTL_QUERY_CONFIG_INPUT, key, entry, strlen(entry) + 1,
                                        CTL_QUERY_WRITE}) != SUCCESS)
            (void)fprintf(stderr, "libumf: UMF_LOG: cannot set %s to '%s'\n", key, entry);
    }
}
