#include "ipc/view.h"

#include "base/error.h"
#include "base/lock.h"
#include "base/meta.h"

#include <sys/mman.h>
#include <unistd.h>

static struct list views;

static struct view *find(uint64_t key)
{
    struct view *found = nullptr;

    lock_take(global_lock(RANK_IPC));
    LIST_FOR_EACH (struct view, view, &views, in_process)
        if (view->key == key)
            found = view;
    if (found)
        found->references++;
    lock_drop(global_lock(RANK_IPC));
    return found;
}

/* Racing threads may each add a view, which does no harm. */
static tarn_status map(int descriptor, uint64_t key, int process, struct view **view)
{
    void *ledger = mmap(nullptr, sizeof(struct ledger), PROT_READ, MAP_SHARED, descriptor, 0);

    if (ledger == MAP_FAILED)
        return fail_errno("mmap of the exporter's list");
    madvise(ledger, sizeof(struct ledger), MADV_DONTDUMP);
    *view = META_NEW(struct view);
    if (!*view) {
        munmap(ledger, sizeof(struct ledger));
        return TARN_ERROR_OUT_OF_MEMORY;
    }
    **view = (struct view){.ledger = ledger, .key = key, .process = process, .references = 1};
    lock_take(global_lock(RANK_IPC));
    list_push(&views, &(*view)->in_process);
    lock_drop(global_lock(RANK_IPC));
    return TARN_OK;
}

tarn_status view_open(struct source *source, const struct chain *chain, struct view **view)
{
    uint64_t head[2] = {};
    int descriptor = -1;
    tarn_status status = TARN_OK;

    static_assert(offsetof(struct ledger, key) == sizeof *head, "the key follows the magic");
    TRY(fetch_ledger(source, chain->ledger_descriptor, &descriptor));
    if (pread(descriptor, head, sizeof head, 0) != sizeof head || head[0] != LEDGER_MAGIC ||
        head[1] != chain->ledger_key)
        status = refuse_descriptor(source);
    else if (!(*view = find(chain->ledger_key)))
        status = map(
            descriptor, chain->ledger_key,
            source_is_visible(source, chain->ledger_descriptor, descriptor) ? source->process : 0,
            view);
    close(descriptor);
    return status;
}

void view_close(struct view *view)
{
    if (!view)
        return;
    lock_take(global_lock(RANK_IPC));
    bool is_last = --view->references == 0;
    if (is_last)
        list_remove(&view->in_process);
    lock_drop(global_lock(RANK_IPC));
    if (is_last) {
        munmap((void *)view->ledger, sizeof *view->ledger);
        META_DELETE(view);
    }
}

void views_note_endings(void)
{
    LIST_FOR_EACH (struct view, view, &views, in_process)
        if (view->process && !view->has_ended)
            view->has_ended = process_has_ended(view->process);
}
