#include "providers/sharing.h"

#include "providers/pages.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

/* A tarn_ipc_part, without the bytes that no built-in provider uses, so that it fits in another. */
struct shared_grant {
    uint64_t size;
    int32_t process;
    int32_t descriptor;
    uint16_t flags;
    uint16_t protection; /* of the exporter's host pages */
    uint8_t bytes[236];
};

static tarn_ipc_part unpack(const void *data, struct shared_grant *grant)
{
    memcpy(grant, data, sizeof *grant);

    tarn_ipc_part part = {
        .size = grant->size, .descriptor = grant->descriptor, .flags = grant->flags};
    memcpy(part.bytes, grant->bytes, sizeof grant->bytes);
    return part;
}

static umf_result_t outcome(const struct builtin *builtin, tarn_status status)
{
    return status == TARN_OK ? SUCCESS : builtin->explain(status);
}

umf_result_t sharing_size(void *state, size_t *size)
{
    NEED(((struct builtin *)state)->is_shared);
    *size = sizeof(struct shared_grant);
    return SUCCESS;
}

umf_result_t sharing_get(void *state, const void *ptr, size_t size, void *data)
{
    struct builtin *builtin = state;
    tarn_ipc_part part = {.size = size, .descriptor = -1};

    NEED(builtin->is_shared);
    TRY(outcome(builtin, builtin->ops->ipc_export(builtin->state, (void *)ptr, nullptr, &part)));

    struct shared_grant grant = {
        size, getpid(), part.descriptor, (uint16_t)part.flags, (uint16_t)builtin->protection, {0}};
    memcpy(grant.bytes, part.bytes, sizeof grant.bytes);
    memcpy(data, &grant, sizeof grant);
    return SUCCESS;
}

umf_result_t sharing_put(void *state, void *data)
{
    struct builtin *builtin = state;
    struct shared_grant grant;

    NEED(builtin->is_shared);

    tarn_ipc_part part = unpack(data, &grant);
    NEED(grant.process == getpid());
    if (builtin->ops->ipc_revoke)
        builtin->ops->ipc_revoke(builtin->state, &part);
    return SUCCESS;
}

/* This process's copy of the part's descriptor, or -1. */
static int copy_descriptor(pid_t process, const tarn_ipc_part *part)
{
    char path[64];

    if (process == getpid())
        return fcntl(part->descriptor, F_DUPFD_CLOEXEC, 0);
    if (part->flags & TARN_IPC_FILE) {
        (void)snprintf(path, sizeof path, "/proc/%d/fd/%d", (int)process, part->descriptor);
        return open(path, O_RDWR | O_CLOEXEC | O_NOCTTY);
    }

    int exporter = (int)syscall(SYS_pidfd_open, process, 0);
    if (exporter < 0)
        return -1;

    int copy = (int)syscall(SYS_pidfd_getfd, exporter, part->descriptor, 0);
    close(exporter);
    return copy;
}

static tarn_status map_grant(struct builtin *builtin, const void *data, struct import *import)
{
    struct shared_grant grant;
    tarn_ipc_part part = unpack(data, &grant);

    if (part.descriptor >= 0 && (part.descriptor = copy_descriptor(grant.process, &part)) < 0)
        return tarn_fail(TARN_ERROR_INVALID_ARGUMENT, "cannot get a descriptor from process %d: %s",
                         (int)grant.process, strerrordesc_np(errno));

    tarn_status status =
        builtin->ops->ipc_open(builtin->state, &part, &import->base, &import->handle);
    if (part.descriptor >= 0)
        close(part.descriptor);
    if (status == TARN_OK && builtin->info.kind == TARN_KIND_HOST &&
        (status = pages_protect(import->base, part.size, grant.protection)) != TARN_OK)
        builtin->ops->ipc_close(builtin->state, import->base, part.size, import->handle);
    return status;
}

static void remember(struct builtin *builtin, struct import *import)
{
    pthread_mutex_lock(&builtin->lock);
    list_push(&builtin->imports, &import->in_provider);
    pthread_mutex_unlock(&builtin->lock);
}

umf_result_t sharing_open(void *state, void *data, void **ptr)
{
    struct builtin *builtin = state;

    NEED(builtin->is_shared);

    struct import *import = calloc(1, sizeof *import);
    if (!import)
        return NO_MEMORY;

    tarn_status status = map_grant(builtin, data, import);
    if (status != TARN_OK) {
        free(import);
        return builtin->explain(status);
    }
    *ptr = import->base;
    remember(builtin, import);
    return SUCCESS;
}

umf_result_t sharing_close(void *state, void *ptr, size_t size)
{
    struct builtin *builtin = state;

    pthread_mutex_lock(&builtin->lock);
    struct import *import = LIST_FIRST(&builtin->imports, struct import, in_provider);
    while (import && import->base != ptr)
        import = LIST_NEXT(import, struct import, in_provider);
    if (import)
        list_remove(&import->in_provider);
    pthread_mutex_unlock(&builtin->lock);
    NEED(import);

    tarn_status status = builtin->ops->ipc_close(builtin->state, ptr, size, import->handle);
    if (status == TARN_OK)
        free(import);
    else
        remember(builtin, import);
    return outcome(builtin, status);
}
