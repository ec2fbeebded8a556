#include "ipc/ledger.h"

#include "base/descriptor.h"
#include "base/error.h"
#include "base/file_limit.h"

#include <fcntl.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

constexpr uint32_t NO_FREE_SLOT = LEDGER_SLOTS;

static struct {
    struct ledger *ledger;
    int descriptor;
    pid_t process;
    uint64_t last_serial;
    uint64_t free_slot;
} own;

const struct ledger *own_ledger(void)
{
    return own.ledger;
}

/* The exports are the parent's, and it alone may end them. */
static void leave_to_parent(void)
{
    if (!own.ledger)
        return;
    munmap(own.ledger, sizeof *own.ledger);
    close(own.descriptor);
    own.ledger = nullptr;
}

[[gnu::constructor(101)]] static void guard_fork(void)
{
    pthread_atfork(nullptr, nullptr, leave_to_parent);
}

static tarn_status map_ledger(int descriptor)
{
    uint64_t key = 0;

    /* Not through the C library, where a cancelled thread would end with the lock held. */
    if (syscall(SYS_getrandom, &key, sizeof key, 0) != sizeof key)
        return fail_errno("getrandom");
    if (fchmod(descriptor, S_IRUSR) != 0 || ftruncate(descriptor, sizeof *own.ledger) != 0 ||
        fcntl(descriptor, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW) != 0)
        return fail_errno("sizing and sealing the list of exports");

    struct ledger *ledger =
        mmap(nullptr, sizeof *ledger, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    if (ledger == MAP_FAILED)
        return fail_errno("mmap of the list of exports");
    /* Where the kernel has this seal, an importer cannot write even by mistake. */
    fcntl(descriptor, F_ADD_SEALS, F_SEAL_FUTURE_WRITE);
    madvise(ledger, sizeof *ledger, MADV_DONTDUMP);
    ledger->magic = LEDGER_MAGIC;
    ledger->key = key | 1;
    own.ledger = ledger;
    return TARN_OK;
}

static tarn_status create_ledger(void)
{
    TRY(check_file_limit("the sparse list of exports", sizeof *own.ledger));
    own.descriptor = descriptor_lift(memfd_create("tarn-exports", MFD_CLOEXEC | MFD_ALLOW_SEALING));
    if (own.descriptor < 0)
        return fail_errno("memfd_create");
    own.process = getpid();
    own.free_slot = NO_FREE_SLOT;

    tarn_status status = map_ledger(own.descriptor);
    if (status != TARN_OK)
        close(own.descriptor);
    return status;
}

tarn_status ledger_add(const struct entry *entry, uint32_t *slot)
{
    if (!own.ledger)
        TRY(create_ledger());

    uint64_t used = LOAD(own.ledger->used_slots, relaxed);
    if (own.free_slot != NO_FREE_SLOT) {
        *slot = (uint32_t)own.free_slot;
        own.free_slot = LOAD(own.ledger->slots[*slot].next, relaxed);
    } else if (used < LEDGER_SLOTS) {
        *slot = (uint32_t)used;
        STORE(own.ledger->used_slots, used + 1, release);
    } else {
        return tarn_fail(TARN_ERROR_OUT_OF_MEMORY,
                         "%u parts are exported, which is the most: trim the pools", LEDGER_SLOTS);
    }

    struct slot *taken = &own.ledger->slots[*slot];
    for (size_t i = 0; i < COUNT_OF(taken->entry); i++) {
        uint64_t word;

        memcpy(&word, (const char *)entry + i * sizeof word, sizeof word);
        STORE(taken->entry[i], word, release);
    }
    STORE(taken->next, NO_FREE_SLOT, release);
    STORE(taken->serial, ++own.last_serial, release);
    return TARN_OK;
}

void ledger_remove(uint32_t slot)
{
    STORE(own.ledger->slots[slot].serial, 0, release);
    STORE(own.ledger->slots[slot].next, own.free_slot, release);
    own.free_slot = slot;
    atomic_fetch_add(&own.ledger->releases, 1);
}

void ledger_extend(struct chain *chain, uint32_t last, uint32_t slot)
{
    if (chain->part_count++ > 0)
        STORE(own.ledger->slots[last].next, slot, release);
    else
        chain->first_slot = slot;
    chain->newest = max_size(chain->newest, LOAD(own.ledger->slots[slot].serial, relaxed));
    chain->ledger_key = own.ledger->key;
    chain->process = own.process;
    chain->ledger_descriptor = own.descriptor;
}

/* Moves past one part, copying it if asked. False if it has been released. */
static bool step(struct chain_reader *reader, struct entry *entry)
{
    if (reader->next >= min_size(LOAD(reader->ledger->used_slots, acquire), LEDGER_SLOTS))
        return false;

    const struct slot *slot = &reader->ledger->slots[reader->next];
    uint64_t serial = LOAD(slot->serial, acquire);
    for (size_t i = 0; entry && i < COUNT_OF(slot->entry); i++) {
        uint64_t word = LOAD(slot->entry[i], acquire);

        memcpy((char *)entry + i * sizeof word, &word, sizeof word);
    }
    reader->next = LOAD(slot->next, acquire);
    reader->count++;
    return serial != 0 && serial <= reader->chain->newest && serial == LOAD(slot->serial, acquire);
}

tarn_status chain_read(struct chain_reader *reader, struct entry *entry)
{
    if (!step(reader, entry)) {
        refuse_stale(reader->chain);
        return TARN_ERROR_STALE_HANDLE;
    }
    if (reader->count == 1)
        reader->base = entry->base;
    if (memcmp(&entry->origin, &reader->chain->origin, sizeof entry->origin) != 0 ||
        entry->base != reader->base + reader->span || entry->part.size == 0 ||
        entry->part.size >= SIZE_LIMIT - reader->span ||
        (reader->chain->part_count > 1 && !entry->is_piece))
        return refuse_forged();
    reader->span += entry->part.size;
    return TARN_OK;
}

tarn_status chain_read_all(const struct ledger *ledger, const struct handle *handle,
                           struct chain_reader *reader)
{
    struct entry entry;

    for (*reader = chain_begin(ledger, &handle->chain); reader->count < handle->chain.part_count;)
        TRY(chain_read(reader, &entry));
    return handle_check_bounds(handle, reader->span);
}

bool chain_is_live(const struct ledger *ledger, const struct chain *chain)
{
    for (struct chain_reader reader = chain_begin(ledger, chain); reader.count < chain->part_count;)
        if (!step(&reader, nullptr))
            return false;
    return true;
}
