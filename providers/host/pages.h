/* A source of host pages of one size, placement and visibility, for host and pinned memory.
 *
 * Shared pages lie in one sparse memfd, each at the offset that equals its address, so the file
 * needs no allocator. */
#ifndef TARN_PROVIDERS_HOST_PAGES_H
#define TARN_PROVIDERS_HOST_PAGES_H

#include "topology/placement.h"

struct pages {
    struct placement placement;
    enum huge_pages huge;
    size_t page_size;
    int descriptor; /* -1 if the pages are private */
};

/* `gpu` is the device that the pages will be pinned for, or NULL. */
tarn_status pages_open(struct pages *pages, const struct settings *settings,
                       const tarn_device *gpu);
void pages_close(const struct pages *pages);

/* Whether a forked child gets a copy of its own. */
bool pages_survive_fork(const struct pages *pages);

/* Both round `size` up to whole pages, and are undone by pages_unmap. */
tarn_status pages_alloc(const struct pages *pages, size_t size, size_t alignment, void **base);
tarn_status pages_reserve(const struct pages *pages, size_t size, size_t alignment, void **base);
tarn_status pages_unmap(const struct pages *pages, void *base, size_t size);

tarn_status pages_back(const struct pages *pages, void *base, size_t size);
tarn_status pages_unback(const struct pages *pages, void *base, size_t size);

#endif
