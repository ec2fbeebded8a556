/* Getting a region with its tables, and returning it. Call these with no lock held. */
#ifndef TARN_JEMALLOC_REGION_H
#define TARN_JEMALLOC_REGION_H

#include "pages.h"

/* Gets a range of addresses if the pool has a granule, else a grant. The region is on none of the
 * pool's lists, and all its pages are claimed. NULL with the error set. */
struct region *region_open(struct pages *pages, size_t size, size_t alignment);

/* Takes such a region back. On failure it is as it was. */
tarn_status region_close(struct region *region);

/* Drops the tables of the pool's regions. Tarn releases their memory. */
void regions_destroy(struct pages *pages);

#endif
