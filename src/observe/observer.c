/* Deciding whether a pool is observed, and diverting it if so. */
#include "observe/observer.h"

#include "base/meta.h"
#include "observe/check.h"
#include "observe/record.h"

tarn_status observer_attach(tarn_pool *pool)
{
    bool records = pool->settings.record.start != nullptr;
    bool checks = check_is_wanted(pool);

    if (!records && !checks)
        return TARN_OK;
    if (records)
        TRY(record_start(pool->settings.record));

    struct observer *observer = META_NEW(struct observer);
    if (!observer)
        return self.status;
    if (records)
        record_describe(pool, &WRITER(observer->spec));
    observer->inner = pool->ops;
    observer->records = records;
    observer->checks = checks;
    observer->ops = checks ? check_ops_around(pool->ops) : *pool->ops;
    observer->ops.alloc_plain = nullptr;
    pool->ops = &observer->ops;
    pool->observer = observer;
    return TARN_OK;
}

void observer_detach(tarn_pool *pool)
{
    if (is_recorded(pool))
        record_end(pool);
    META_DELETE(pool->observer);
}
