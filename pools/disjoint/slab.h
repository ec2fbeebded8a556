/* Small blocks. A slab is a few pages cut into blocks of one size class, with a state byte for each
 * block in host memory. Slabs belong to shards, and a thread draws from its own shard, so that two
 * threads seldom write the same line of states. */
#ifndef TARN_POOLS_DISJOINT_SLAB_H
#define TARN_POOLS_DISJOINT_SLAB_H

#include "pools/disjoint/heap.h"

/* Classes step by 16 bytes up to 128, then four times to a doubling, up to 256 KiB. Rounding a
 * multiple of some power of two up to its class keeps it a multiple. */
constexpr int CLASS_UNIT_BITS = 4;
constexpr int CLASS_STEP_BITS = 2;
constexpr int CLASS_COUNT = 52;

constexpr int SHARD_COUNT = 64;

enum { STATE_FREE, STATE_LIVE };

/* A small block that is out of its slab: cached, waiting for a stream, or about to be live. */
struct ticket {
    uintptr_t address; /* could be worked out, but the caller would wait for that */
    uintptr_t word;    /* the address of the block's state << 16 | the block's number */
};

/* Followed by a state for each block and one for the waste at the end, which is never live; then by
 * a bit for each block that is in the slab.
 *
 * A slab that is dissolved is kept for its shard and class, so a bad free that races with that
 * still reads a slab, and only `base` can change under it. */
struct slab {
    /* Guarded by the shard's lock. */
    struct link in_shard;
    struct extent *extent;
    size_t drawn_count;
    bool is_kept;

    size_t block_size;

    /* What a free reads shares a line with the first states. */
    alignas(64) _Atomic uintptr_t base;
    uint64_t reciprocal; /* of the block size */
    uint32_t shard_number;
    uint16_t size_class;
    uint16_t block_count;
    _Atomic uint8_t states[];
};

struct shard {
    struct lock lock; /* RANK_SHARD; guards the shard's slabs, but not their states */
    uint32_t number;
    size_t users;       /* guarded by the RANK_CACHES lock */
    size_t drawn_bytes; /* in blocks that are out of their slabs */
    size_t told_bytes;  /* its part of the large heap's other_bytes: at least drawn_bytes */
    struct slabs *slabs;
    size_t kept_bytes; /* in slabs that are empty but not dissolved */
    struct list with_room[CLASS_COUNT];
    struct list dissolved[CLASS_COUNT];
    struct list full;
};

struct slabs {
    struct heap heap;
    struct heap *large; /* the pool's other heap, where the peak of live bytes is summed */
    struct shard *_Atomic shards[SHARD_COUNT]; /* made in order, under the RANK_CACHES lock */
};

/* `last_byte` is the size less one. */
[[gnu::always_inline]] static inline size_t class_of(size_t last_byte)
{
    return geometric_index(last_byte, CLASS_UNIT_BITS, CLASS_STEP_BITS);
}

static inline size_t class_size(size_t size_class)
{
    return geometric_value(size_class + 1, CLASS_UNIT_BITS, CLASS_STEP_BITS);
}

[[gnu::always_inline]] static inline struct ticket
make_ticket(uintptr_t address, const struct slab *slab, size_t index)
{
    return (struct ticket){address, ((uintptr_t)&slab->states[index] << 16) + index};
}

[[gnu::always_inline]] static inline _Atomic uint8_t *ticket_state(struct ticket ticket)
{
    return (_Atomic uint8_t *)(ticket.word >> 16);
}

[[gnu::always_inline]] static inline size_t ticket_index(struct ticket ticket)
{
    return ticket.word & 0xffff;
}

[[gnu::always_inline]] static inline struct slab *ticket_slab(struct ticket ticket)
{
    return CONTAINER_OF(ticket_state(ticket) - ticket_index(ticket), struct slab, states);
}

/* Makes the block live. */
[[gnu::always_inline]] static inline void *ticket_redeem(struct ticket ticket)
{
    STORE(*ticket_state(ticket), STATE_LIVE, relaxed);
    return (void *)ticket.address;
}

/* NULL if the address is in no slab. */
[[gnu::always_inline]] static inline struct slab *slab_at(const struct area *area,
                                                          uintptr_t address)
{
    return LOAD(area->pages[(address - area->region.base) >> PAGE_SHIFT], acquire);
}

/* Gives the number of the block around an offset, and returns whether it starts there. With
 * 2^64 / size rounded up, one product holds both answers (Lemire, Kaser and Kurz, 2019). */
[[gnu::always_inline]] static inline bool slab_locate(const struct slab *slab, size_t offset,
                                                      size_t *index)
{
    __extension__ unsigned __int128 product = (unsigned __int128)offset * slab->reciprocal;

    *index = (size_t)(product >> 64);
    return (uint64_t)product < slab->reciprocal;
}

void slabs_destroy(struct slabs *slabs);

/* The shard with the fewest users, or a new one. Called with the RANK_CACHES lock. */
struct shard *slabs_choose_shard(struct slabs *slabs);

bool shard_has_no_blocks_out(struct shard *shard);

/* Draws up to `count` blocks from the shard's slabs. The first to be used is put last. */
size_t shard_draw(struct shard *shard, size_t size_class, struct ticket *tickets, size_t count);

/* Adds a slab to the shard, which may call the provider. */
tarn_status shard_grow(struct slabs *slabs, struct shard *shard, size_t size_class, void *lane);

/* Draws one block from any shard. */
bool slabs_draw_any(struct slabs *slabs, size_t size_class, struct ticket *ticket);

/* Puts blocks back. A slab that becomes empty goes back to the heap, but not to the provider.
 *
 * A thread that only frees would have the thread that allocates remake slabs all the time, under
 * one lock for all. So each shard but `returner` may keep up to `keep_bytes` of empty slabs. */
void slabs_return(struct slabs *slabs, const struct ticket *tickets, size_t count,
                  const struct shard *returner, size_t keep_bytes);
void slabs_dissolve_kept(struct slabs *slabs);

/* The live block around an address that may be free. */
void *slabs_find_block(const struct area *area, uintptr_t address, size_t *size);

void slabs_census(struct slabs *slabs, tarn_census *census);
size_t slabs_drawn_bytes(struct slabs *slabs);
const char *slabs_verify(struct slabs *slabs);

#endif
