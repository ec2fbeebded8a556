/* The other process of the IPC tests. It does as its standard input says, until that closes. */
#include "protocol.h"
#include "support/pools.h"

#include <stdio.h>
#include <unistd.h>

static tarn_status export(message *request)
{
    tarn_status status = tarn_ipc_export(request->address, &request->handle);

    if (status == TARN_OK) {
        REQUIRE_OK(tarn_ipc_descriptors(&request->handle, request->descriptors, MOST_DESCRIPTORS,
                                        &request->descriptor_count));
        REQUIRE(request->descriptor_count <= MOST_DESCRIPTORS);
    }
    return status;
}

static tarn_status act(message *request, tarn_pool **pool)
{
    switch (request->action) {
    case ACTION_OPEN_POOL:
        *pool = pool_open("%s", request->text);
        break;
    case ACTION_ALLOC:
        request->address = NOT_NULL(tarn_alloc(*pool, request->size));
        break;
    case ACTION_WRITE:
        pattern_write(request->address, request->size, request->seed);
        break;
    case ACTION_VERIFY:
        return pattern_is_at(request->address, request->size, request->seed)
                   ? TARN_OK
                   : tarn_fail(TARN_ERROR_INVALID_ARGUMENT, "the exporter sees other bytes");
    case ACTION_EXPORT:
        return export(request);
    case ACTION_FREE:
        return tarn_free(request->address);
    case ACTION_TRIM:
        return tarn_pool_trim(*pool, 0);
    case ACTION_COUNT_DESCRIPTORS:
        request->size = count_descriptors();
        break;
    }
    return TARN_OK;
}

TEST(serves_an_importer)
{
    tarn_pool *pool = nullptr;
    message request;

    memory_require();
    while (message_receive(STDIN_FILENO, &request)) {
        request.status = act(&request, &pool);
        snprintf(request.text, sizeof request.text, "%s", tarn_last_error());
        message_send(STDIN_FILENO, &request);
    }
}
