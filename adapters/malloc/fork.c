/* Tarn holds all its locks from its prepare handler to its parent and child handlers. Handlers that
 * were registered earlier run inside that span, and would deadlock if they allocated. The loader
 * may well start other libraries before libtarn, so their first registration starts it. */
#include "fork.h"

#include "errors.h"
#include "glibc.h"
#include "heap.h"

#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

typedef void (*handler)(void);

/* What pthread_atfork calls. */
EXPORT int __register_atfork(handler prepare, handler parent, handler child, void *object);

/* A private copy of some of the heap. */
struct copy {
    struct copy *next;
    void *base;
    void *pages;
    size_t size;
};

/* glibc may run the handlers of two forks at once. */
static thread_local struct snapshot {
    struct copy *copies;
    bool is_incomplete;
} snapshot;

static bool needs_snapshot(void)
{
    return LOAD(heap.serving, acquire) && !heap.info.is_private;
}

static void copy_run(void *base, size_t size)
{
    struct copy *copy = __libc_malloc(sizeof *copy);
    void *pages = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    if (copy && pages != MAP_FAILED) {
        *copy = (struct copy){snapshot.copies, base, memcpy(pages, base, size), size};
        snapshot.copies = copy;
        return;
    }
    snapshot.is_incomplete = true;
    __libc_free(copy);
    if (pages != MAP_FAILED)
        munmap(pages, size);
}

/* Other threads' growth is reported too while the watcher is there, and is of no use to a child. */
static void on_backed(void *base, size_t size, uint64_t, void *context)
{
    if (context == &snapshot)
        copy_run(base, size);
}

static void on_released(void *, size_t, uint64_t, void *)
{
}

/* The copy is made before the fork, since the parent goes on writing afterwards. */
static void before_fork(void)
{
    tarn_pool *pool = LOAD(heap.pool, acquire);
    tarn_watcher watcher = {.backed = on_backed, .released = on_released, .context = &snapshot};
    struct errors errors;

    if (!needs_snapshot())
        return;
    errors_save(&errors);
    if (tarn_pool_watch(pool, &watcher) == TARN_OK)
        tarn_pool_unwatch(pool, &snapshot);
    else
        snapshot.is_incomplete = true;
    errors_restore(&errors);
}

/* Returns whether all of the heap was copied, and in a child, put in place. */
static bool finish_snapshot(bool is_child)
{
    bool is_whole = !snapshot.is_incomplete;

    for (struct copy *copy = snapshot.copies, *next; copy; copy = next) {
        next = copy->next;
        if (is_child)
            is_whole &= mremap(copy->pages, copy->size, copy->size, MREMAP_MAYMOVE | MREMAP_FIXED,
                               copy->base) != MAP_FAILED;
        else
            munmap(copy->pages, copy->size);
        __libc_free(copy);
    }
    snapshot = (struct snapshot){};
    return is_whole;
}

static void in_parent(void)
{
    finish_snapshot(false);
}

/* The pool's provider still belongs to the parent, so the child only frees into it. */
static void in_child(void)
{
    if (!needs_snapshot())
        return;
    STORE(heap.serving, nullptr, relaxed);
    if (!finish_snapshot(true)) {
        report("a forked child must stop: there is no memory for its copy of the heap");
        _exit(127);
    }
}

static int register_with_glibc(handler prepare, handler parent, handler child, void *object)
{
    return NEXT(__register_atfork)(prepare, parent, child, object);
}

/* Opening a library that is loaded runs its constructors, if they have not been started. */
static bool start_library(const char *soname)
{
    for (const struct link_map *object = _r_debug.r_map; object; object = object->l_next)
        if (strstr(object->l_name, soname))
            return dlopen(object->l_name, RTLD_LAZY | RTLD_NOLOAD) != nullptr;
    return false;
}

static atomic_bool is_registered;
static atomic_bool has_tarn_started;

void fork_register_first(void)
{
    if (atomic_exchange(&is_registered, true))
        return;
    if (!LOAD(has_tarn_started, relaxed))
        start_library("/libtarn.so");
    start_library("libtarn_jemalloc.so");
    register_with_glibc(before_fork, in_parent, in_child, nullptr);
}

static bool is_in_tarn(const void *address)
{
    Dl_info theirs;
    Dl_info tarn;

    /* The text is libtarn's own, while a function's address may be the program's stub for it. */
    return dladdr(address, &theirs) && dladdr(tarn_status_name(TARN_OK), &tarn) &&
           theirs.dli_fbase == tarn.dli_fbase;
}

int __register_atfork(handler prepare, handler parent, handler child, void *object)
{
    if (!LOAD(is_registered, relaxed) && is_in_tarn(object))
        STORE(has_tarn_started, true, relaxed);
    else
        fork_register_first();
    return register_with_glibc(prepare, parent, child, object);
}
