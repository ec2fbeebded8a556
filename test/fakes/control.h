/* What a test may ask of a fake GPU driver. Each fake exports the table under one name, so a test
 * learns that its driver is a fake by finding that symbol. */
#ifndef FAKE_CONTROL_H
#define FAKE_CONTROL_H

#include <stddef.h>
#include <stdint.h>

#define FAKE_GPU_CONTROL_SYMBOL "fake_gpu_controls"
constexpr int FAKE_GPU_DEVICES = 4;
constexpr size_t FAKE_GPU_CAPACITY = (size_t)16 << 30;
constexpr size_t FAKE_GPU_GRANULE = (size_t)2 << 20;

/* Lists the devices to show, such as "2,0". Each keeps its UUID, PCI address and peers. */
#define FAKE_GPU_VISIBLE_VARIABLE "FAKE_GPU_VISIBLE_DEVICES"

/* Devices 0 and 1 are peers with atomics, 2 is a peer of both without, and this one has none. */
constexpr int FAKE_GPU_LONE_DEVICE = 3;

/* Each vendor's front translates these to its own codes. */
typedef enum fake_result {
    FAKE_OK,
    FAKE_INVALID,
    FAKE_OUT_OF_MEMORY,
    FAKE_NOT_READY,
    FAKE_NOT_STARTED,
    FAKE_SHUT_DOWN,
    FAKE_NO_DEVICE,
    FAKE_BAD_DEVICE,
    FAKE_BAD_CONTEXT,
    FAKE_BAD_HANDLE,
    FAKE_ALREADY_MAPPED,
    FAKE_CAPTURE_FORBIDS,
    FAKE_CAPTURE_RUINED,
    FAKE_CAPTURE_IMPLICIT,
    FAKE_HARDWARE_FAULT,
    FAKE_PEER_ENABLED,
    FAKE_PEER_NOT_ENABLED,
    FAKE_RESULT_COUNT,
} fake_result;

typedef enum fake_call {
    FAKE_CALL_START,
    FAKE_CALL_INFO,
    FAKE_CALL_CONTEXT,
    FAKE_CALL_ALLOC, /* of any kind, and registering host memory */
    FAKE_CALL_FREE,
    FAKE_CALL_ADVISE,
    FAKE_CALL_RESERVE,
    FAKE_CALL_UNRESERVE,
    FAKE_CALL_CREATE,
    FAKE_CALL_RELEASE,
    FAKE_CALL_MAP,
    FAKE_CALL_UNMAP,
    FAKE_CALL_SET_ACCESS,
    FAKE_CALL_FILL,
    FAKE_CALL_COPY,
    FAKE_CALL_STREAM_CREATE,
    FAKE_CALL_EVENT_CREATE,
    FAKE_CALL_DESTROY,
    FAKE_CALL_RECORD,
    FAKE_CALL_POLL,
    FAKE_CALL_SYNCHRONIZE,
    FAKE_CALL_STREAM_WAIT,
    FAKE_CALL_CAPTURE,
    FAKE_CALL_POINTER, /* asking what an address is */
    FAKE_CALL_PEER,    /* enabling and disabling */
    FAKE_CALL_EXPORT,
    FAKE_CALL_IMPORT,
    FAKE_CALL_CLOSE_IMPORT,
    FAKE_CALL_COUNT,
} fake_call;

typedef struct fake_gpu_state {
    uint64_t calls[FAKE_CALL_COUNT];
    uint64_t total_calls;
    uint64_t injected_failures;
    uint64_t violations;   /* of the driver's rules; each is also printed */
    uint64_t forced_waits; /* pieces of held work that a synchronising call had to finish */
    size_t device_bytes[FAKE_GPU_DEVICES];
    size_t pinned_bytes;
    size_t imported_bytes; /* of other processes; not in device_bytes */
    size_t read_mostly_bytes;
    size_t objects; /* allocations, reservations, pieces, mappings, streams and events */
    size_t context_references;
    size_t unexportable_pieces; /* made so far without both the export and the RDMA flag */
} fake_gpu_state;

/* Held work. It outlives its stream. */
typedef struct fake_work {
    struct fake_queue *queue;
    uint64_t position;
} fake_work;

typedef struct fake_gpu_control {
    fake_gpu_state (*read)(void);
    void (*set_device_count)(int count);
    void (*set_capacity)(int device, size_t bytes);
    void (*set_virtual_memory)(bool supported);
    void (*set_concurrent_access)(bool supported); /* to managed memory; only CUDA reports it */

    /* Lets `skip` such calls through and fails the next `count`. */
    void (*fail)(fake_call call, unsigned skip, unsigned count, fake_result result);

    /* The next event lands in another thread's capture, which has ended when the call returns. */
    void (*capture_next_event)(void);

    /* Every later call fails, as while a process exits. */
    void (*shut_down)(void);

    /* Queues work that uses the span until it is completed, or a call synchronises with it. Taking
     * the memory away before then is a violation. A NULL stream is device 0's default stream. */
    fake_work (*launch)(void *stream, const void *base, size_t size);

    /* Finishes the work, and whatever is ordered before it. */
    void (*complete)(fake_work work);
    void (*complete_all)(void);
    bool (*is_done)(fake_work work);

    /* Whether the work is done, or must be before anything queued on `stream` from now on. */
    bool (*is_ordered_before)(fake_work work, void *stream);

    bool (*is_mapped)(const void *base, size_t size);

    /* Queues work that takes this long by the stream's timers, and no real time. */
    void (*spend)(void *stream, uint64_t nanoseconds);

    /* Whether a kernel on the device could use the whole span. */
    bool (*can_reach)(int device, const void *base, size_t size);
} fake_gpu_control;

#endif
