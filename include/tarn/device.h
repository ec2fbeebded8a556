/* Devices: the host, or one GPU in one driver context. */
#ifndef TARN_DEVICE_H
#define TARN_DEVICE_H

#include <tarn/status.h>

typedef struct tarn_pci_address {
    uint32_t domain;
    uint8_t bus;
    uint8_t device;
    uint8_t function;
    bool is_known;
} tarn_pci_address;

typedef struct tarn_device_info {
    tarn_backend backend;
    int ordinal;          /* the N of "cuda:N"; 0 for the host */
    int sub_device;       /* the M of "level_zero:N.M"; -1 for a whole device */
    void *native_context; /* such as a CUcontext or ze_context_handle_t; NULL for the host */
    void *native_device;  /* for drivers that name devices by handle, else NULL */
    size_t total_bytes;
    char name[128];
    uint8_t uuid[16]; /* all zero if unknown */
    tarn_pci_address pci;
    uint64_t reserved[16];
} tarn_device_info;

typedef struct tarn_capabilities {
    bool peer_access; /* to at least one other GPU; tarn_peer_query says which */
    bool ipc;
    bool streams;
    bool timers;             /* work on its streams can be timed */
    bool virtual_memory;     /* its pools can grow in one range */
    bool virtual_memory_ipc; /* if not, a pool needs growth=regions to export its blocks */
    bool kinds[10];          /* by tarn_memory_kind */
    uint64_t reserved[6];
} tarn_capabilities;

/* Loads the backend's driver on first use and counts its devices. */
TARN_API tarn_status tarn_device_count(tarn_backend backend, int *count);

/* Opens "host", "cuda:0" and so on; "cuda" means "cuda:0". On CUDA this retains the primary
 * context. Opening a device again gives the same handle, counted. */
TARN_API tarn_status tarn_device_open(const char *name, tarn_device **device);

/* Uses a runtime's own context, which must outlive the device and all that is built on it.
 * Level Zero needs a ze_context_handle_t and the ze_device_handle_t of a device or sub-device.
 * CUDA needs only `native_context`, a CUcontext. HIP has no contexts: pass NULL and the ordinal. */
TARN_API tarn_status tarn_device_adopt(tarn_backend backend, void *native_context,
                                       void *native_device, tarn_device **device);

/* Gives up one handle. The device lives on while a provider or stream uses it. NULL is fine.
 *
 * A detached stream uses it until its frees and marks have ended. So before destroying an adopted
 * context, free the blocks that were marked on its streams, and detach and synchronise those. Then
 * close the device, while no other thread is inside a pool that has their frees. */
TARN_API tarn_status tarn_device_close(tarn_device *device);

/* Makes no driver call. */
TARN_API tarn_status tarn_device_get_info(const tarn_device *device, tarn_device_info *info);

/* Asks the driver about peers, but opens no other device. */
TARN_API tarn_status tarn_device_get_capabilities(const tarn_device *device,
                                                  tarn_capabilities *capabilities);

#endif
