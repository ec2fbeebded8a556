/* The streams that exist. AMD's runtime looks up each handle that it is asked about, so a caller
 * may ask about one that has been destroyed; its stand-ins must allow the same. The includer
 * provides the locking. */
#ifndef FAKE_HIP_STREAMS_H
#define FAKE_HIP_STREAMS_H

#include <search.h>
#include <stdint.h>
#include <stdlib.h>

static void *living_streams;

static int compare_handles(const void *a, const void *b)
{
    return ((uintptr_t)a > (uintptr_t)b) - ((uintptr_t)a < (uintptr_t)b);
}

/* NULL, hipStreamLegacy and hipStreamPerThread. */
static bool is_default_stream(const void *stream)
{
    return (uintptr_t)stream <= 2;
}

static void note_stream_created(const void *stream)
{
    if (!tsearch(stream, &living_streams, compare_handles))
        abort();
}

static void note_stream_destroyed(const void *stream)
{
    tdelete(stream, &living_streams, compare_handles);
}

static bool stream_exists(const void *stream)
{
    return is_default_stream(stream) || tfind(stream, &living_streams, compare_handles);
}

#endif
