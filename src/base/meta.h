/* Memory for Tarn's own bookkeeping. It never comes from malloc, which may be Tarn. */
#ifndef TARN_BASE_META_H
#define TARN_BASE_META_H

#include "base/util.h"

/* Zeroed memory on its own cache lines, or NULL with the error set. Large sizes cost only the pages
 * that are touched, so sparse tables may be sized for the worst case. */
void *meta_alloc(size_t size);

/* `size` is the one that was asked for. NULL is fine. */
void meta_free(void *memory, size_t size);

/* Bytes asked for and not yet freed. */
size_t meta_live_bytes(void);

#define META_NEW(type) ((type *)meta_alloc(sizeof(type)))
#define META_DELETE(object) meta_free(object, sizeof(*(object)))

#endif
