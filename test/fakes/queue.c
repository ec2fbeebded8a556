/* The order of work on the fake GPU. Nothing runs by itself: a fill or copy takes effect when
 * someone asks about it, and held work only when the test completes it or a call waits for it.
 * Queues are never freed, because work and events outlive their streams. */
#include "model.h"

#include <stdlib.h>

typedef struct queued {
    fake_operation operation;
    struct queued *next;
} queued;

struct fake_queue {
    uint64_t id;
    uint64_t pushed;
    uint64_t done;
    uint64_t clock;
    queued *head; /* at position done + 1 */
    queued *tail;
    uint64_t search;      /* the last search that came here, */
    uint64_t searched_to; /* and how far it looked */
    fake_queue *next;
};

static fake_queue *queues;

fake_queue *fake_queue_create(void)
{
    fake_queue *queue = fake_new(sizeof *queue);
    queue->id = queues ? queues->id + 1 : 1;
    queue->next = queues;
    queues = queue;
    return queue;
}

uint64_t fake_queue_id(const fake_queue *queue)
{
    return queue->id;
}

uint64_t *fake_queue_clock(fake_queue *queue)
{
    return &queue->clock;
}

fake_work fake_queue_tail(fake_queue *queue)
{
    return (fake_work){queue, queue->pushed};
}

fake_work fake_queue_push(fake_queue *queue, fake_operation operation)
{
    queued *entry = fake_new(sizeof *entry);
    entry->operation = operation;
    *(queue->head ? &queue->tail->next : &queue->head) = entry;
    queue->tail = entry;
    queue->pushed++;
    return fake_queue_tail(queue);
}

/* Stops at held work, unless there is `forced` to count it in. */
static bool advance(fake_work work, unsigned *forced)
{
    fake_queue *queue = work.queue;
    while (queue && queue->done < work.position) {
        queued *entry = queue->head;
        const fake_operation *operation = &entry->operation;
        switch (operation->type) {
        case FAKE_HELD_WORK:
            if (!forced)
                return false;
            ++*forced;
            break;
        case FAKE_WAIT:
            if (!advance(operation->awaited, forced))
                return false;
            break;
        case FAKE_FILL:
            fake_fill_now(operation->base, operation->byte, operation->size);
            break;
        case FAKE_COPY:
            fake_copy_now(operation->base, operation->source, operation->size);
            break;
        }
        queue->head = entry->next;
        queue->done++;
        free(entry);
    }
    return true;
}

bool fake_work_poll(fake_work work)
{
    return advance(work, nullptr);
}

unsigned fake_work_finish(fake_work work)
{
    unsigned forced = 0;
    advance(work, &forced);
    return forced;
}

void fake_work_finish_all(void)
{
    for (fake_queue *queue = queues; queue; queue = queue->next)
        fake_work_finish(fake_queue_tail(queue));
}

static bool waits_for(fake_work later, fake_work earlier, uint64_t search)
{
    fake_queue *queue = later.queue;
    if (!queue || (queue->search == search && queue->searched_to >= later.position))
        return false;
    if (queue == earlier.queue && earlier.position <= later.position)
        return true;
    queue->search = search;
    queue->searched_to = later.position;

    const queued *entry = queue->head;
    for (uint64_t at = queue->done; at < later.position; at++, entry = entry->next)
        if (entry->operation.type == FAKE_WAIT &&
            waits_for(entry->operation.awaited, earlier, search))
            return true;
    return false;
}

bool fake_work_precedes(fake_work earlier, fake_work later)
{
    static uint64_t searches;
    return fake_work_poll(earlier) || waits_for(later, earlier, ++searches);
}

static bool overlaps(uintptr_t a, size_t a_size, uintptr_t b, size_t b_size)
{
    return a < b + b_size && b < a + a_size;
}

bool fake_work_uses(uintptr_t base, size_t size)
{
    for (const fake_queue *queue = queues; queue; queue = queue->next) {
        for (const queued *entry = queue->head; entry; entry = entry->next) {
            const fake_operation *operation = &entry->operation;
            if (overlaps(base, size, operation->base, operation->size) ||
                overlaps(base, size, operation->source, operation->size))
                return true;
        }
    }
    return false;
}
