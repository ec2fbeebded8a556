/* Sharing blocks with other processes on the same machine. */
#ifndef TARN_IPC_H
#define TARN_IPC_H

#include <tarn/status.h>

/* The size of every handle, whatever its block, and the most that a reader accepts. */
#define TARN_IPC_HANDLE_BYTES 128

/* Plain bytes: send them any way you like. There is nothing to free. */
typedef struct tarn_ipc_handle {
    uint8_t bytes[TARN_IPC_HANDLE_BYTES];
} tarn_ipc_handle;

typedef struct tarn_ipc_info {
    size_t size; /* from the exported address to the end of its block */
    tarn_backend backend;
    tarn_memory_kind kind;
    uint8_t uuid[16]; /* of the device; all zero for the host */
    int process;      /* the exporter's id, as it sees it */
    uint64_t reserved[8];
} tarn_ipc_info;

typedef struct tarn_ipc_options {
    /* The device, and so the context, to map the memory for. NULL: the one with the handle's UUID.
     */
    tarn_device *device;
    /* Needed for memory of a custom provider: one with the same name. It overrides `device`. */
    tarn_provider *provider;
    /* Your copies of all that tarn_ipc_descriptors gave, in order. They stay yours, and may be
     * closed after the call. NULL: Tarn gets them from the exporter. */
    const int *descriptors;
    size_t descriptor_count;
    uint64_t reserved[6];
} tarn_ipc_options;

typedef struct tarn_ipc_cache_stats {
    size_t open_bytes; /* in mappings that are open */
    size_t idle_bytes; /* in mappings that are closed, and kept for the next open */
    size_t idle_limit;
    uint64_t maps;
    uint64_t unmaps;
    uint64_t reserved[8];
} tarn_ipc_cache_stats;

/* Gives a handle for any address in a live block. Exporting it again gives the same bytes. Keep the
 * block until the importers have finished with it.
 * TARN_ERROR_UNSUPPORTED, with the remedy, for memory that cannot be shared. */
TARN_API tarn_status tarn_ipc_export(const void *ptr, tarn_ipc_handle *handle);

/* In the exporter: the descriptors to carry to an importer that may not get them itself. Sets
 * `*count` to how many there are, and writes up to `capacity`. They are Tarn's, and are good while
 * the block is live. */
TARN_API tarn_status tarn_ipc_descriptors(const tarn_ipc_handle *handle, int *descriptors,
                                          size_t capacity, size_t *count);

/* Checks `size` received bytes and says what they claim, without asking the exporter. */
TARN_API tarn_status tarn_ipc_describe(const void *handle, size_t size, tarn_ipc_info *info);

/* Gives this process's address for the one that was exported; in the exporter, that very address.
 * Opens are counted, and one that the cache serves makes no driver or system call.
 * TARN_ERROR_STALE_HANDLE if the exporter has returned the memory to its provider. */
TARN_API tarn_status tarn_ipc_open(const void *handle, size_t size, const tarn_ipc_options *options,
                                   void **ptr);

/* Undoes one open, given the address that it gave. The device must be done with the memory. NULL is
 * fine. After TARN_ERROR_PROVIDER an unmapping has failed, but the open is undone. */
TARN_API tarn_status tarn_ipc_close(void *ptr);

/* Unmaps all that is not open, or only what `provider` mapped, and waits for any of that which
 * other threads are unmapping. The cache keeps a provider and its device alive, so do this before
 * destroying an adopted context. */
TARN_API tarn_status tarn_ipc_purge(const tarn_provider *provider);

/* Sets how many closed bytes stay mapped, in place of the setting ipc_cache. */
TARN_API tarn_status tarn_ipc_limit_idle(size_t bytes);

TARN_API tarn_status tarn_ipc_stats(tarn_ipc_cache_stats *stats);

#endif
