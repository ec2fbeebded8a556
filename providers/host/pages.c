#include "providers/host/pages.h"

#include "base/descriptor.h"
#include "base/error.h"
#include "base/os.h"
#include "providers/host/mapping.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

constexpr int POPULATE_WRITE = 23; /* MADV_POPULATE_WRITE, which headers before Linux 5.14 lack */

static bool is_explicit(const struct pages *pages)
{
    return pages->huge == HUGE_2M || pages->huge == HUGE_1G;
}

static bool is_shared(const struct pages *pages)
{
    return pages->descriptor >= 0;
}

bool pages_survive_fork(const struct pages *pages)
{
    return !is_shared(pages) && !is_explicit(pages);
}

/* mmap and memfd_create encode a page size alike. */
static unsigned size_flag(const struct pages *pages)
{
    return highest_bit(pages->page_size) << MAP_HUGE_SHIFT;
}

static tarn_status check_page_size(const struct pages *pages)
{
    char folder[64];

    (void)snprintf(folder, sizeof folder, "/sys/kernel/mm/hugepages/hugepages-%zukB",
                   pages->page_size / KIB);
    if (access(folder, F_OK) == 0)
        return TARN_OK;
    return tarn_fail(TARN_ERROR_UNSUPPORTED,
                     "setting huge_pages: this system has no pages of %s (there is no %s)",
                     size_text(pages->page_size).text, folder);
}

/* Sealed, so that a process that is given the descriptor cannot cut it short under this one. */
static tarn_status open_shared(struct pages *pages)
{
    unsigned flags = is_explicit(pages) ? MFD_HUGETLB | size_flag(pages) : 0;

    TRY(check_file_limit("the sparse file of a shared mapping", SIZE_LIMIT));
    pages->descriptor =
        descriptor_lift(memfd_create("tarn", MFD_CLOEXEC | MFD_ALLOW_SEALING | flags));
    if (pages->descriptor < 0)
        return fail_errno("memfd_create");
    if (fchmod(pages->descriptor, S_IRUSR | S_IWUSR) == 0 &&
        ftruncate(pages->descriptor, (off_t)SIZE_LIMIT) == 0 &&
        fcntl(pages->descriptor, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) == 0)
        return TARN_OK;

    tarn_status status = fail_errno("sizing and sealing a memfd");
    close(pages->descriptor);
    return status;
}

tarn_status pages_open(struct pages *pages, const struct settings *settings, const tarn_device *gpu)
{
    bool wants_sharing = !gpu && settings->mapping == MAPPING_SHARED;

    *pages = (struct pages){.huge = (enum huge_pages)settings->huge_pages,
                            .page_size = os_page_size(),
                            .descriptor = -1};
    if (gpu && pages->huge == HUGE_AUTO)
        pages->huge = HUGE_TRANSPARENT;
    if (is_explicit(pages)) {
        pages->page_size = pages->huge == HUGE_1G ? GIB : HUGE_PAGE;
        TRY(check_page_size(pages));
    }
    TRY(placement_choose(settings, gpu, &pages->placement));
    return wants_sharing ? open_shared(pages) : TARN_OK;
}

void pages_close(const struct pages *pages)
{
    if (is_shared(pages))
        close(pages->descriptor);
}

/* Turns fresh anonymous pages into the sort that is wanted. */
static tarn_status prepare(const struct pages *pages, void *base, size_t size, int protection)
{
    int flags = MAP_FIXED | MAP_NORESERVE;

    if (is_shared(pages)) {
        if (mmap(base, size, protection, flags | MAP_SHARED, pages->descriptor,
                 (off_t)(uintptr_t)base) == MAP_FAILED)
            return fail_errno("mmap of shared memory");
        /* A core dump would fill every hole. */
        if (protection == PROT_NONE)
            madvise(base, size, MADV_DONTDUMP);
    } else if (is_explicit(pages)) {
        flags |= MAP_PRIVATE | MAP_ANONYMOUS | MAP_HUGETLB | (int)size_flag(pages);
        if (mmap(base, size, protection, flags, -1, 0) == MAP_FAILED)
            return fail_errno("mmap of huge pages");
        /* Copy-on-write with no huge page to spare would raise SIGBUS. */
        madvise(base, size, MADV_DONTFORK);
    }
    if (pages->huge == HUGE_TRANSPARENT || pages->huge == HUGE_OFF)
        madvise(base, size, pages->huge == HUGE_OFF ? MADV_NOHUGEPAGE : MADV_HUGEPAGE);
    return placement_apply(&pages->placement, base, size, pages->page_size);
}

static tarn_status map(const struct pages *pages, size_t size, size_t alignment, int protection,
                       void **base)
{
    /* Whole huge pages are placed so that the kernel can use them, and the tracker's slots fit. */
    bool fills_huge_page =
        size % HUGE_PAGE == 0 || (pages->huge == HUGE_TRANSPARENT && size > HUGE_PAGE);

    size = align_up(size, pages->page_size);
    alignment = max_size(max_size(alignment, pages->page_size), fills_huge_page ? HUGE_PAGE : 1);
    *base = os_map(size, alignment, protection, 0);
    if (!*base)
        return fail_errno("mmap");

    tarn_status status = prepare(pages, *base, size, protection);
    if (status != TARN_OK)
        munmap(*base, size);
    return status;
}

/* Takes explicit huge pages now. The kernel's own reservations know nothing of nodes or cgroups, so
 * relying on them could still end in SIGBUS. */
static tarn_status claim(const struct pages *pages, void *base, size_t size)
{
    if (!is_explicit(pages) || madvise(base, size, POPULATE_WRITE) == 0)
        return TARN_OK;
    if (errno == EINVAL)
        return tarn_fail(TARN_ERROR_UNSUPPORTED, "explicit huge pages need Linux 5.18 or later");
    pages_unback(pages, base, size);
    return tarn_fail(TARN_ERROR_OUT_OF_MEMORY,
                     "too few huge pages are free for %s: raise "
                     "/sys/kernel/mm/hugepages/hugepages-%zukB/nr_hugepages",
                     size_text(size).text, pages->page_size / KIB);
}

tarn_status pages_alloc(const struct pages *pages, size_t size, size_t alignment, void **base)
{
    TRY(map(pages, size, alignment, PROT_READ | PROT_WRITE, base));
    size = align_up(size, pages->page_size);

    tarn_status status = claim(pages, *base, size);
    if (status != TARN_OK)
        munmap(*base, size);
    return status;
}

tarn_status pages_reserve(const struct pages *pages, size_t size, size_t alignment, void **base)
{
    return map(pages, size, alignment, PROT_NONE, base);
}

tarn_status pages_unmap(const struct pages *pages, void *base, size_t size)
{
    size = align_up(size, pages->page_size);
    if (is_shared(pages))
        TRY(pages_unback(pages, base, size));
    return munmap(base, size) == 0 ? TARN_OK : fail_errno("munmap");
}

tarn_status pages_back(const struct pages *pages, void *base, size_t size)
{
    if (mprotect(base, size, PROT_READ | PROT_WRITE) != 0)
        return fail_errno("mprotect");
    if (is_shared(pages))
        madvise(base, size, MADV_DODUMP);
    return claim(pages, base, size);
}

/* The pages stay accessible: each protected hole would cost two of the process's 65,530 mappings.
 */
tarn_status pages_unback(const struct pages *pages, void *base, size_t size)
{
    if (is_shared(pages))
        return punch_hole(pages->descriptor, (uintptr_t)base, size) ? TARN_OK
                                                                    : fail_errno("fallocate");
    return madvise(base, size, MADV_DONTNEED) == 0 ? TARN_OK : fail_errno("madvise");
}
