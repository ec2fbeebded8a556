/* Takes the input as a trace file. One that is accepted must be safe to replay. */
#include "fuzz.h"

#include <sys/mman.h>
#include <trace.h>
#include <unistd.h>

static void check_replayable(const trace *read)
{
    bool *is_live = calloc(read->slot_count, sizeof *is_live);
    size_t live_bytes = 0;

    for (size_t i = 0; i < read->event_count; i++) {
        trace_event event = read->events[i];
        trace_detail detail = read->details[i];

        EXPECT(event.slot < read->slot_count && is_live[event.slot] == event.is_free);
        EXPECT(detail.pool < read->pool_count && detail.thread < read->thread_count &&
               detail.stream <= read->stream_count);
        is_live[event.slot] = !event.is_free;
        live_bytes += event.is_free ? -event.size : event.size;
        EXPECT(live_bytes <= read->peak_live_bytes);
    }
    EXPECT(live_bytes == 0);
    free(is_live);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    int file = memfd_create("trace", 0);
    trace_error error = {};
    char path[32];
    trace read;

    EXPECT(write(file, data, size) == (ssize_t)size);
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    if (trace_read(path, &read, &error)) {
        check_replayable(&read);
        trace_destroy(&read);
    } else {
        EXPECT(error.cause[0]);
    }
    close(file);
    return 0;
}
