/* A GPU driver with no vendor: devices, memory, streams, events and graph capture, as strict as the
 * strictest real one. A front gives it a vendor's names and codes.
 *
 * One lock covers it all. A front calls fake_enter, then, if that said yes, any functions here, and
 * then fake_leave. */
#ifndef FAKE_MODEL_H
#define FAKE_MODEL_H

#include "control.h"
#include "support/ranges.h"

/* model.c */

typedef struct fake_context {
    int device;
    unsigned references;
    struct fake_queue *default_queue;
} fake_context;

typedef struct fake_machine {
    fake_gpu_state state;
    int device_count;
    size_t capacity[FAKE_GPU_DEVICES];
    fake_context primary[FAKE_GPU_DEVICES];
    int physical[FAKE_GPU_DEVICES];                        /* by ordinal */
    bool peer_enabled[FAKE_GPU_DEVICES][FAKE_GPU_DEVICES]; /* by accessor, then owner */
    bool virtual_memory;
    bool lacks_concurrent_access;
    bool captures_next_event;
    bool started;
} fake_machine;

extern fake_machine machine;

/* Locks and counts the call. If it must fail, returns false, and fake_refusal says how. */
bool fake_enter(fake_call call);
fake_result fake_refusal(void);
fake_result fake_leave(fake_result result);

/* Reports a broken rule, and returns `result`. */
fake_result fake_violation(fake_result result, const char *rule);

/* Never returns NULL. */
void *fake_new(size_t size);

fake_result fake_start(void);
fake_result fake_check_device(int device);
/* Which of the machine's devices an ordinal names; -1 if none. */
int fake_physical(int device);
fake_result fake_check_context(const fake_context *context);
fake_result fake_context_retain_primary(int device, fake_context **context);
fake_result fake_context_create(int device, fake_context **context);
fake_result fake_context_release(fake_context *context);

/* memory.c */

typedef enum fake_memory {
    FAKE_MEMORY_DEVICE,
    FAKE_MEMORY_MANAGED,
    FAKE_MEMORY_PINNED,
    FAKE_MEMORY_REGISTERED,
    FAKE_MEMORY_MAPPED,
    FAKE_MEMORY_IMPORTED,
} fake_memory;

/* Memory behind a handle. It lasts while the handle or a mapping does. */
typedef struct fake_piece {
    int device; /* -1 for the host */
    size_t size;
    unsigned char *bytes;
    unsigned references;
    unsigned peers; /* a bit for each other device that has been let in */
    int descriptor; /* of its contents, once it has been exported; else -1 */
    uint64_t file;  /* the inode of those contents, if it was imported; else 0 */
    int exporter;
    uintptr_t exported_base;
    unsigned opens;
    bool released;
    bool read_mostly;
} fake_piece;

/* The tag is a fake_memory and the owner a fake_piece. */
extern range_set fake_allocations;

/* Gives a device piece an address, as a plain allocation. */
fake_result fake_place(fake_piece *piece, fake_memory type, uintptr_t *base);

/* For registered memory, `*base` is the caller's. */
fake_result fake_alloc(fake_context *context, fake_memory type, size_t size, uintptr_t *base);

/* FAKE_MEMORY_DEVICE frees managed memory too. */
fake_result fake_free(fake_context *context, fake_memory type, uintptr_t base);
fake_result fake_advise_read_mostly(uintptr_t base, size_t size);
fake_result fake_reserve(size_t size, size_t alignment, uintptr_t *base);
fake_result fake_unreserve(uintptr_t base, size_t size);
fake_result fake_piece_create(int device, size_t size, bool exportable, fake_piece **piece);
fake_result fake_piece_release(fake_piece *piece);
fake_result fake_map(uintptr_t base, size_t size, size_t offset, fake_piece *piece);
fake_result fake_unmap(uintptr_t base, size_t size);
fake_result fake_set_access(uintptr_t base, size_t size, int device, bool allowed);
size_t fake_free_bytes(int device);
bool fake_is_mapped(uintptr_t base, size_t size);
void fake_fill_now(uintptr_t base, int byte, size_t size);
void fake_copy_now(uintptr_t to, uintptr_t from, size_t size);

/* sharing.c: memory that other devices and processes use. */

/* What a vendor's 64 bytes start with. */
typedef struct fake_ipc_handle {
    int descriptor; /* in the exporter */
    int process;
    uint64_t file;
    uintptr_t base; /* in the exporter */
} fake_ipc_handle;

fake_result fake_bounds(uintptr_t address, void **base, size_t *size);
bool fake_are_peers(int device, int owner);
bool fake_have_atomics(int device, int owner);
fake_result fake_switch_peer(int device, int owner, bool enable);
fake_result fake_admit_peer(fake_piece *piece, int device, bool allowed);
bool fake_can_reach(int device, uintptr_t base, size_t size);
fake_result fake_export(uintptr_t base, void *handle);

/* If the descriptor `is_carried`, the handle has the importer's own, and each open gives a new
 * address. Otherwise the driver fetches it, counts the opens of one address, and refuses a handle
 * while older memory from the same address of its exporter is mapped. */
fake_result fake_import(fake_context *context, const void *handle, bool is_carried, void **base);
fake_result fake_close_import(fake_context *context, uintptr_t base);

/* The descriptor is a new one if `duplicate`, and otherwise the piece's own. */
fake_result fake_piece_export(fake_piece *piece, bool duplicate, int *descriptor);
fake_result fake_piece_import(int descriptor, fake_piece **piece);

/* queue.c: the work of one stream, in order. Position N is the Nth operation ever queued. */

typedef struct fake_queue fake_queue;

typedef struct fake_operation {
    enum { FAKE_HELD_WORK, FAKE_FILL, FAKE_COPY, FAKE_WAIT } type;
    uintptr_t base;
    size_t size;
    uintptr_t source;
    int byte;
    fake_work awaited;
} fake_operation;

typedef enum fake_capture_mode {
    FAKE_CAPTURE_GLOBAL,
    FAKE_CAPTURE_THREAD_LOCAL,
    FAKE_CAPTURE_RELAXED,
} fake_capture_mode;

fake_queue *fake_queue_create(void);
uint64_t fake_queue_id(const fake_queue *queue);
/* Where the queue's timers stand once all its work is done, in nanoseconds. */
uint64_t *fake_queue_clock(fake_queue *queue);
fake_work fake_queue_push(fake_queue *queue, fake_operation operation);
fake_work fake_queue_tail(fake_queue *queue);

/* Runs what can run without finishing held work, and says whether `work` is then done. */
bool fake_work_poll(fake_work work);

/* Finishes `work`, and returns how much held work that took. */
unsigned fake_work_finish(fake_work work);
void fake_work_finish_all(void);
bool fake_work_precedes(fake_work earlier, fake_work later);
bool fake_work_uses(uintptr_t base, size_t size);

/* stream.c. A handle is reused as soon as it is destroyed. A NULL stream is the default stream of
 * `context`, which is otherwise not looked at. */

typedef struct fake_stream fake_stream;
typedef struct fake_event fake_event;

typedef struct fake_capture_info {
    uint64_t id; /* 0 if the stream is not capturing */
    bool ruined;
} fake_capture_info;

fake_result fake_stream_create(fake_context *context, bool blocking, fake_stream **stream);
fake_result fake_stream_destroy(fake_stream *stream);
fake_result fake_stream_id(fake_context *context, fake_stream *stream, uint64_t *id);
fake_result fake_stream_push(fake_context *context, fake_stream *stream, fake_operation operation);
fake_result fake_stream_await(fake_context *context, fake_stream *stream, bool block);
fake_result fake_stream_wait_event(fake_context *context, fake_stream *stream, fake_event *event);
fake_queue *fake_stream_queue(fake_stream *stream);
fake_result fake_event_create(fake_context *context, bool timed, fake_event **event);
fake_result fake_event_destroy(fake_event *event);
fake_result fake_event_record(fake_context *context, fake_stream *stream, fake_event *event);
fake_result fake_event_await(fake_event *event, bool block);
fake_result fake_event_time(fake_event *event, uint64_t *nanoseconds);
fake_result fake_event_elapsed(fake_event *start, fake_event *end, float *milliseconds);
fake_result fake_context_finish(const fake_context *context);
fake_result fake_stream_context(fake_context *current, fake_stream *stream, fake_context **context);
fake_result fake_capture_begin(fake_stream *stream, fake_capture_mode mode);
fake_result fake_capture_end(fake_stream *stream);
fake_result fake_capture_query(fake_context *context, fake_stream *stream, fake_capture_info *info);
fake_capture_mode fake_capture_exchange_mode(fake_capture_mode mode);

/* For a call that capture forbids: ruins every capture that this thread's mode does not excuse. */
fake_result fake_capture_check_unsafe(void);

/* Stores an output and succeeds. */
#define GIVE(output, value) (*(output) = (value), FAKE_OK)

/* Returns from the caller unless the result is FAKE_OK. */
#define FAKE_TRY(call)              \
    do {                            \
        fake_result tried = (call); \
        if (tried != FAKE_OK)       \
            return tried;           \
    } while (0)

#endif
