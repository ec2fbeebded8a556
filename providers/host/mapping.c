#include "providers/host/mapping.h"

#include "base/error.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

bool punch_hole(int descriptor, uint64_t offset, size_t size)
{
    return fallocate(descriptor, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)offset,
                     (off_t)size) == 0;
}

void mapping_export(struct file_location location, tarn_ipc_part *part)
{
    uint64_t words[] = {location.offset, location.page_size};

    part->descriptor = location.descriptor;
    part->flags = TARN_IPC_FILE;
    memcpy(part->bytes, words, sizeof words);
}

tarn_status mapping_open(void *, const tarn_ipc_part *part, void **base, uint64_t *handle)
{
    uint64_t words[2];
    struct stat file;

    memcpy(words, part->bytes, sizeof words);

    size_t offset = words[0];
    size_t page_size = words[1];
    if (fstat(part->descriptor, &file) != 0)
        return fail_errno("fstat");
    if (offset >= SIZE_LIMIT || !is_power_of_two(page_size) || page_size > GIB ||
        (S_ISREG(file.st_mode) && offset + part->size > (size_t)file.st_size))
        return tarn_fail(TARN_ERROR_INVALID_ARGUMENT, "the exported bytes are not in their file");

    size_t start = align_down(offset, page_size);
    char *pages =
        mmap(nullptr, align_up(offset + part->size, page_size) - start, PROT_READ | PROT_WRITE,
             MAP_SHARED | MAP_NORESERVE, part->descriptor, (off_t)start);
    if (pages == MAP_FAILED)
        return fail_errno("mmap of the exporter's memory");
    *base = pages + (offset - start);
    *handle = page_size;
    return TARN_OK;
}

tarn_status mapping_close(void *, void *base, size_t size, uint64_t page_size)
{
    uintptr_t start = align_down((uintptr_t)base, page_size);

    return munmap((void *)start, align_up((uintptr_t)base + size, page_size) - start) == 0
               ? TARN_OK
               : fail_errno("munmap");
}
