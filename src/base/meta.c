/* Free lists by size over mapped chunks, under the RANK_META lock. Chunks are never unmapped. */
#include "base/meta.h"

#include "base/error.h"
#include "base/lock.h"
#include "base/os.h"

#include <sanitizer/asan_interface.h>
#include <string.h>
#include <sys/mman.h>

constexpr int LINE_BITS = 6;
constexpr int STEP_BITS = 3;
constexpr size_t LARGEST_LISTED = 32 * KIB;
constexpr int LIST_COUNT = 56;
constexpr size_t CHUNK_BYTES = MIB;

struct spare {
    struct spare *next;
};

static struct spare *spares[LIST_COUNT];
static char *chunk_cursor;
static size_t chunk_left;
static atomic_size_t live_bytes;

static size_t list_of(size_t size)
{
    return geometric_index(size - 1, LINE_BITS, STEP_BITS);
}

static void *map_lazily(size_t size)
{
    void *memory = os_map(size, 1, PROT_READ | PROT_WRITE, MAP_NORESERVE);

    /* One huge page would cost more than all that a sparse table uses. */
    if (memory)
        madvise(memory, size, MADV_NOHUGEPAGE);
    return memory;
}

static void *carve(size_t size)
{
    if (chunk_left < size) {
        char *chunk = map_lazily(CHUNK_BYTES);

        if (!chunk)
            return nullptr;
        chunk_cursor = chunk;
        chunk_left = CHUNK_BYTES;
    }
    chunk_left -= size;
    chunk_cursor += size;
    return chunk_cursor - size;
}

static void *alloc_listed(size_t size)
{
    size_t list = list_of(size);

    lock_take(global_lock(RANK_META));
    struct spare *spare = spares[list];
    void *memory = spare ? spare : carve(geometric_value(list + 1, LINE_BITS, STEP_BITS));
    if (spare) {
        ASAN_UNPOISON_MEMORY_REGION(spare, max_size(size, sizeof *spare));
        spares[list] = spare->next;
    }
    lock_drop(global_lock(RANK_META));

    return spare ? memset(memory, 0, size) : memory;
}

void *meta_alloc(size_t size)
{
    void *memory = size <= LARGEST_LISTED ? alloc_listed(size) : map_lazily(size);

    if (memory)
        atomic_fetch_add_explicit(&live_bytes, size, memory_order_relaxed);
    else
        fail_errno("mapping memory for Tarn's own bookkeeping");
    return memory;
}

void meta_free(void *memory, size_t size)
{
    if (!memory)
        return;
    atomic_fetch_sub_explicit(&live_bytes, size, memory_order_relaxed);
    if (size > LARGEST_LISTED) {
        munmap(memory, size);
        return;
    }

    struct spare *spare = memory;
    lock_take(global_lock(RANK_META));
    spare->next = spares[list_of(size)];
    spares[list_of(size)] = spare;
    ASAN_POISON_MEMORY_REGION(spare, size);
    lock_drop(global_lock(RANK_META));
}

size_t meta_live_bytes(void)
{
    return LOAD(live_bytes, relaxed);
}
