#include "pools/disjoint/slab.h"

#include "base/error.h"
#include "base/meta.h"
#include "pool/pool.h"

constexpr int LEAST_BLOCKS = 4;
constexpr int WASTE_SHARES = 16;

/* How far a shard may fall before it says so. A steady thread then writes no shared line. */
constexpr size_t UNTOLD_BYTES = 256 * KIB;

static size_t bitmap_offset(size_t block_count)
{
    return align_up(offsetof(struct slab, states) + block_count + 1, sizeof(uint64_t));
}

static size_t slab_meta_bytes(size_t block_count)
{
    return bitmap_offset(block_count) + bitmap_bytes(block_count);
}

static bitmap_word *present_bits(struct slab *slab)
{
    return (bitmap_word *)((char *)slab + bitmap_offset(slab->block_count));
}

static void slab_delete(struct slab *slab)
{
    meta_free(slab, slab_meta_bytes(slab->block_count));
}

static struct shard *shard_at(struct slabs *slabs, size_t index)
{
    return index < SHARD_COUNT ? LOAD(slabs->shards[index], acquire) : nullptr;
}

static void delete_slabs(struct list *list)
{
    LIST_FOR_EACH (struct slab, slab, list, in_shard)
        slab_delete(slab);
}

void slabs_destroy(struct slabs *slabs)
{
    struct shard *shard;

    for (size_t i = 0; (shard = shard_at(slabs, i)); i++) {
        for (size_t size_class = 0; size_class < CLASS_COUNT; size_class++) {
            delete_slabs(&shard->with_room[size_class]);
            delete_slabs(&shard->dissolved[size_class]);
        }
        delete_slabs(&shard->full);
        lock_destroy(&shard->lock, RANK_SHARD);
        META_DELETE(shard);
    }
    heap_destroy(&slabs->heap);
}

struct shard *slabs_choose_shard(struct slabs *slabs)
{
    struct shard *best = nullptr;
    struct shard *shard;
    size_t count = 0;

    for (; (shard = shard_at(slabs, count)); count++)
        if (!best || shard->users < best->users)
            best = shard;
    if ((best && best->users == 0) || count == SHARD_COUNT || !(shard = META_NEW(struct shard)))
        return best;
    shard->number = (uint32_t)count;
    shard->slabs = slabs;
    lock_init(&shard->lock, RANK_SHARD);
    STORE(slabs->shards[count], shard, release);
    return shard;
}

bool shard_has_no_blocks_out(struct shard *shard)
{
    lock_take(&shard->lock);
    bool is_unused = shard->drawn_bytes == 0;
    lock_drop(&shard->lock);
    return is_unused;
}

static void set_kept(struct shard *shard, struct slab *slab, bool is_kept)
{
    slab->is_kept = is_kept;
    shard->kept_bytes += is_kept ? slab->extent->size : -slab->extent->size;
}

static void move_slab(struct slab *slab, struct list *list)
{
    list_remove(&slab->in_shard);
    list_push(list, &slab->in_shard);
}

/* Draws the lowest blocks, filling `count` tickets backwards from `end`. */
static void slab_draw(struct slab *slab, struct ticket *end, size_t count)
{
    bitmap_word *present = present_bits(slab);
    uintptr_t base = LOAD(slab->base, relaxed);

    slab->drawn_count += count;
    for (size_t word = 0; count > 0; word++) {
        uint64_t bits = LOAD(present[word], relaxed);

        for (; bits && count > 0; bits &= bits - 1, count--) {
            size_t index = word * 64 + lowest_bit(bits);

            *--end = make_ticket(base + index * slab->block_size, slab, index);
        }
        STORE(present[word], bits, relaxed);
    }
}

/* Keeps the pool's peak of live bytes. Called with the shard's lock. */
static void tell_drawn_bytes(struct shard *shard)
{
    struct heap *large = shard->slabs->large;
    size_t change = shard->drawn_bytes - shard->told_bytes;

    if (change == 0 || (shard->drawn_bytes > 0 && -change <= UNTOLD_BYTES))
        return;
    shard->told_bytes = shard->drawn_bytes;
    heap_tell_other_bytes(large->pool, large, change);
}

size_t shard_draw(struct shard *shard, size_t size_class, struct ticket *tickets, size_t count)
{
    size_t drawn = 0;
    struct slab *slab;

    lock_take(&shard->lock);
    while (drawn < count &&
           (slab = LIST_FIRST(&shard->with_room[size_class], struct slab, in_shard))) {
        size_t taken = min_size(count - drawn, slab->block_count - slab->drawn_count);

        if (slab->is_kept)
            set_kept(shard, slab, false);
        drawn += taken;
        slab_draw(slab, tickets + drawn, taken);
        if (slab->drawn_count == slab->block_count)
            move_slab(slab, &shard->full);
    }
    shard->drawn_bytes += drawn * class_size(size_class);
    tell_drawn_bytes(shard);
    lock_drop(&shard->lock);
    return drawn;
}

bool slabs_draw_any(struct slabs *slabs, size_t size_class, struct ticket *ticket)
{
    struct shard *shard;

    for (size_t i = 0; (shard = shard_at(slabs, i)); i++)
        if (shard_draw(shard, size_class, ticket, 1) == 1)
            return true;
    return false;
}

static size_t slab_bytes(size_t block_size, size_t unit)
{
    size_t bytes = align_up(LEAST_BLOCKS * block_size, unit);

    while (bytes % block_size > bytes / WASTE_SHARES)
        bytes += unit;
    return bytes;
}

static void set_pages(const struct extent *extent, struct slab *slab)
{
    struct area *area = area_of(extent);
    struct slab *_Atomic *pages = area->pages + ((extent->base - area->region.base) >> PAGE_SHIFT);

    for (size_t i = 0; i < extent->size >> PAGE_SHIFT; i++)
        STORE(pages[i], slab, release); /* pairs with slab_at */
}

/* A slab with all its blocks in it, on no list. */
static struct slab *slab_get(struct shard *shard, size_t size_class, size_t bytes)
{
    size_t block_size = class_size(size_class);

    lock_take(&shard->lock);
    struct slab *slab = LIST_FIRST(&shard->dissolved[size_class], struct slab, in_shard);
    if (slab)
        list_remove(&slab->in_shard);
    lock_drop(&shard->lock);
    if (slab || !(slab = meta_alloc(slab_meta_bytes(bytes / block_size))))
        return slab;

    slab->reciprocal = UINT64_MAX / block_size + 1;
    slab->block_size = block_size;
    slab->shard_number = shard->number;
    slab->size_class = (uint16_t)size_class;
    slab->block_count = (uint16_t)(bytes / block_size);
    bitmap_fill(present_bits(slab), 0, slab->block_count, true);
    return slab;
}

tarn_status shard_grow(struct slabs *slabs, struct shard *shard, size_t size_class, void *lane)
{
    struct heap *heap = &slabs->heap;
    size_t bytes = slab_bytes(class_size(size_class), heap->unit);
    struct slab *slab = slab_get(shard, size_class, bytes);

    if (!slab)
        return TARN_ERROR_OUT_OF_MEMORY;

    lock_take(&heap->lock);
    struct extent *extent = heap_take_quickly(heap, nullptr, bytes);
    if (!extent)
        extent = heap_take(heap, bytes, heap->unit, &(struct heap_lane){.handle = lane});
    if (extent) {
        STORE(slab->base, extent->base, relaxed);
        set_pages(extent, slab);
    }
    lock_drop(&heap->lock);

    lock_take(&shard->lock);
    slab->extent = extent;
    if (extent) /* the caller may find a block elsewhere first, and leave this slab empty */
        set_kept(shard, slab, true);
    list_push(extent ? &shard->with_room[size_class] : &shard->dissolved[size_class],
              &slab->in_shard);
    lock_drop(&shard->lock);
    return extent ? TARN_OK : self.status;
}

static void slab_dissolve(struct slabs *slabs, struct shard *shard, struct slab *slab)
{
    move_slab(slab, &shard->dissolved[slab->size_class]);
    lock_take(&slabs->heap.lock);
    set_pages(slab->extent, nullptr);
    heap_make_idle(&slabs->heap, slab->extent);
    lock_drop(&slabs->heap.lock);
}

void slabs_return(struct slabs *slabs, const struct ticket *tickets, size_t count,
                  const struct shard *returner, size_t keep_bytes)
{
    for (const struct ticket *end = tickets + count; tickets < end;) {
        uint32_t number = ticket_slab(*tickets)->shard_number;
        struct shard *shard = LOAD(slabs->shards[number], acquire);
        struct slab *slab;

        lock_take(&shard->lock);
        for (; tickets < end && (slab = ticket_slab(*tickets))->shard_number == number; tickets++) {
            bitmap_put(present_bits(slab), ticket_index(*tickets), true);
            shard->drawn_bytes -= slab->block_size;
            if (slab->drawn_count-- == slab->block_count)
                move_slab(slab, &shard->with_room[slab->size_class]);
            if (slab->drawn_count > 0)
                continue;
            if (shard != returner && shard->kept_bytes + slab->extent->size <= keep_bytes)
                set_kept(shard, slab, true);
            else
                slab_dissolve(slabs, shard, slab);
        }
        tell_drawn_bytes(shard);
        lock_drop(&shard->lock);
    }
}

void slabs_dissolve_kept(struct slabs *slabs)
{
    struct shard *shard;

    for (size_t i = 0; (shard = shard_at(slabs, i)); i++) {
        lock_take(&shard->lock);
        for (size_t size_class = 0; size_class < CLASS_COUNT && shard->kept_bytes > 0;
             size_class++) {
            LIST_FOR_EACH (struct slab, slab, &shard->with_room[size_class], in_shard) {
                if (slab->is_kept) {
                    set_kept(shard, slab, false);
                    slab_dissolve(slabs, shard, slab);
                }
            }
        }
        lock_drop(&shard->lock);
    }
}

void *slabs_find_block(const struct area *area, uintptr_t address, size_t *size)
{
    const struct slab *slab = slab_at(area, address);
    uintptr_t base = slab ? LOAD(slab->base, relaxed) : 0;
    size_t index = 0;

    if (!slab)
        return nullptr;
    slab_locate(slab, address - base, &index);
    if (index >= slab->block_count || LOAD(slab->states[index], relaxed) != STATE_LIVE)
        return nullptr;
    *size = slab->block_size;
    return (void *)(base + index * slab->block_size);
}

static void count_live(const struct list *list, tarn_census *census)
{
    LIST_FOR_EACH (struct slab, slab, list, in_shard) {
        size_t count = 0;

        for (size_t i = 0; i < slab->block_count; i++)
            count += LOAD(slab->states[i], relaxed) == STATE_LIVE;
        tarn_census_add(census, slab->block_size, count);
    }
}

void slabs_census(struct slabs *slabs, tarn_census *census)
{
    struct shard *shard;

    for (size_t i = 0; (shard = shard_at(slabs, i)); i++) {
        lock_take(&shard->lock);
        count_live(&shard->full, census);
        for (size_t size_class = 0; size_class < CLASS_COUNT; size_class++)
            count_live(&shard->with_room[size_class], census);
        lock_drop(&shard->lock);
    }
}

size_t slabs_drawn_bytes(struct slabs *slabs)
{
    struct shard *shard;
    size_t bytes = 0;

    for (size_t i = 0; (shard = shard_at(slabs, i)); i++) {
        lock_take(&shard->lock);
        bytes += shard->drawn_bytes;
        lock_drop(&shard->lock);
    }
    return bytes;
}

static const char *verify_slabs(const struct list *list, bool are_full, size_t *drawn_bytes)
{
    LIST_FOR_EACH (struct slab, slab, list, in_shard) {
        size_t present = 0;

        for (size_t i = 0; i < slab->block_count; i++) {
            bool is_present = bitmap_next(present_bits(slab), i, i + 1, true) == i;

            if (is_present && LOAD(slab->states[i], relaxed) != STATE_FREE)
                return "a live block is in its slab";
            present += is_present;
        }
        if (present != slab->block_count - slab->drawn_count || are_full != (present == 0))
            return "a slab is miscounted or on the wrong list";
        if (slab->extent->owner || slab_at(area_of(slab->extent), slab->extent->base) != slab)
            return "a slab does not own its pages";
        *drawn_bytes += slab->drawn_count * slab->block_size;
    }
    return nullptr;
}

const char *slabs_verify(struct slabs *slabs)
{
    const char *problem = nullptr;
    struct shard *shard;
    size_t drawn_bytes = 0;

    for (size_t i = 0; !problem && (shard = shard_at(slabs, i)); i++) {
        problem = verify_slabs(&shard->full, true, &drawn_bytes);
        for (size_t size_class = 0; !problem && size_class < CLASS_COUNT; size_class++)
            problem = verify_slabs(&shard->with_room[size_class], false, &drawn_bytes);
    }
    return problem || drawn_bytes == slabs_drawn_bytes(slabs) ? problem
                                                              : "drawn bytes are miscounted";
}

static_assert(LARGEST_SLAB_BLOCK == (size_t)1 << 18, "CLASS_COUNT assumes it");
