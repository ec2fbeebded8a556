/* Turns events into the lines that docs/traces.md describes. The global RANK_OBSERVER lock guards
 * everything here. */
#include "observe/record.h"

#include "base/meta.h"
#include "base/names.h"
#include "base/os.h"
#include "base/settings_key.h"
#include "observe/trace_file.h"

#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <unistd.h>

#define POOL_LINE_BYTES \
    (3 * (RECORDED_SPEC_BYTES + NAME_BYTES) + 32) /* every byte may be escaped */
constexpr int EVENT_LINE_BYTES = 160;

static uint64_t file_serial = 1;
static uint64_t next_id;
static uint64_t first_id; /* lower ones are in the file of an ancestor process */
static unsigned declared_pools;
static uint64_t first_ms;   /* when the file's first pool was declared */
static uint64_t written_ms; /* the last time that it states */

static void write_word(struct writer *line, const char *word)
{
    if (word[0])
        write_format(line, " ");
    for (const unsigned char *byte = (const unsigned char *)word; *byte; byte++) {
        if (*byte <= ' ' || *byte > '~' || *byte == '%' || *byte == '#')
            write_format(line, "%%%02X", *byte);
        else
            write_format(line, "%c", *byte);
    }
}

static void declare(tarn_pool *pool)
{
    struct observer *observer = pool->observer;
    char text[POOL_LINE_BYTES];
    struct writer line = WRITER(text);

    if (declared_pools == 0)
        first_ms = written_ms = os_milliseconds();
    observer->declared_in = file_serial;
    observer->number = declared_pools++;
    write_format(&line, "pool %u", observer->number);
    write_word(&line, observer->spec);
    write_word(&line, pool->settings.name);
    write_format(&line, "\n");
    trace_file_write(line.buffer, line.length);
}

static void finish_event(struct writer *line, uintptr_t stream)
{
    uint64_t now = os_milliseconds();

    write_format(line, " t=%d", gettid());
    if (stream != NO_STREAM)
        write_format(line, " s=%" PRIuPTR, stream);
    if (now > written_ms) {
        write_format(line, " ms=%" PRIu64, now - first_ms);
        written_ms = now;
    }
    write_format(line, "\n");
    trace_file_write(line->buffer, line->length);
}

static void write_alloc(tarn_pool *pool, const struct seen_block *block, uintptr_t stream)
{
    char text[EVENT_LINE_BYTES];
    struct writer line = WRITER(text);

    if (pool->observer->declared_in != file_serial)
        declare(pool);
    if (block->item.ptr)
        write_format(&line, "a %" PRIu64 " %zu", block->id - first_id, block->size);
    else
        write_format(&line, "x %zu", block->size);
    if (pool->observer->number > 0)
        write_format(&line, " p=%u", pool->observer->number);
    if (block->alignment > pool->block_alignment)
        write_format(&line, " align=%zu", block->alignment);
    finish_event(&line, stream);
}

static void write_free(const struct seen_block *block, uintptr_t stream)
{
    char text[EVENT_LINE_BYTES];
    struct writer line = WRITER(text);

    if (block->id < first_id)
        return;
    write_format(&line, "f %" PRIu64, block->id - first_id);
    finish_event(&line, stream);
}

/* Returns errno, which the caller of a malloc may be keeping. */
static int enter(void)
{
    int saved_errno = errno;

    thread_get(); /* an error is recorded there, and making it calls out */
    lock_take(global_lock(RANK_OBSERVER));
    return saved_errno;
}

static void leave(int saved_errno)
{
    lock_drop(global_lock(RANK_OBSERVER));
    trace_file_report();
    errno = saved_errno;
}

tarn_status record_start(struct text path)
{
    int saved_errno = enter();
    int problem = trace_file_open(path);

    leave(saved_errno);
    return problem ? trace_file_refuse(path, problem) : TARN_OK;
}

void record_describe(const tarn_pool *pool, struct writer *spec)
{
    const tarn_provider *provider = pool->provider;
    tarn_backend backend = pool_device(pool)->info.backend;

    write_format(spec, "%s,kind=%s,pool=%s", pool_device(pool)->label,
                 kind_names[provider->info.kind], pool->settings.pool);
    settings_write_tuning(spec, &pool->settings, FOR_POOL, backend, pool->ops);
    if (provider->has_settings)
        settings_write_tuning(spec, &provider->settings, FOR_PROVIDER, backend, pool->ops);
}

void record_alloc(tarn_pool *pool, void *block, size_t size, size_t alignment, uintptr_t stream)
{
    if (!block && self.status != TARN_ERROR_OUT_OF_MEMORY)
        return;

    int saved_errno = enter();
    if (!trace_file_has_stopped()) {
        struct seen_block seen = {
            .item.ptr = block, .size = size, .id = next_id, .alignment = alignment};

        next_id += block != nullptr;
        if (!block || blocks_add(&pool->observer->recorded, seen))
            write_alloc(pool, &seen, stream);
        else
            trace_file_stop(ENOMEM);
    }
    leave(saved_errno);
}

void record_free(tarn_pool *pool, const void *ptr, uintptr_t stream)
{
    int saved_errno = enter();
    struct seen_block *block = blocks_take(&pool->observer->recorded, ptr);

    if (block)
        write_free(block, stream);
    META_DELETE(block);
    leave(saved_errno);
}

void record_resize(tarn_pool *pool, const void *ptr, size_t size)
{
    int saved_errno = enter();
    struct seen_block *block = blocks_find(&pool->observer->recorded, ptr);

    if (block) {
        write_free(block, NO_STREAM);
        block->id = next_id++;
        block->size = size;
        write_alloc(pool, block, NO_STREAM);
    }
    leave(saved_errno);
}

static void write_last_free(void *, const struct seen_block *block)
{
    write_free(block, NO_STREAM);
}

void record_end(tarn_pool *pool)
{
    int saved_errno = enter();

    blocks_clear(&pool->observer->recorded, write_last_free, nullptr);
    leave(saved_errno);
}

static void start_anew(void)
{
    file_serial++;
    first_id = next_id;
    declared_pools = 0;
    trace_file_disown();
}

/* Early, so that it runs before the handlers of libraries that allocate in theirs. */
[[gnu::constructor(101)]] static void follow_forks(void)
{
    pthread_atfork(nullptr, nullptr, start_anew);
}
