#include "base/os.h"

#include <errno.h>
#include <linux/membarrier.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/single_threaded.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <time.h>
#include <unistd.h>

#ifdef __SANITIZE_THREAD__
constexpr size_t ADDRESS_BUDGET = 256 * GIB; /* it leaves a program about a terabyte */
#else
constexpr size_t ADDRESS_BUDGET = 16384 * GIB; /* an eighth of what x86-64 has */
#endif

/* Each new range may take this fraction of the addresses that are left. */
constexpr int ADDRESS_SHARES = 32;

static atomic_size_t counted_addresses;

size_t os_page_size(void)
{
    return (size_t)getpagesize();
}

size_t os_total_bytes(void)
{
    struct sysinfo info;

    return sysinfo(&info) == 0 ? (info.totalram + info.totalswap) * info.mem_unit : 0;
}

size_t os_free_bytes(void)
{
    struct sysinfo info;

    return sysinfo(&info) == 0 ? info.freeram * info.mem_unit : 0;
}

size_t os_address_share(void)
{
    struct rlimit limit = {.rlim_cur = RLIM_INFINITY};

    getrlimit(RLIMIT_AS, &limit);

    size_t budget = min_size(limit.rlim_cur / 2, ADDRESS_BUDGET);
    return (budget - min_size(LOAD(counted_addresses, relaxed), budget)) / ADDRESS_SHARES;
}

void os_count_addresses(size_t change)
{
    atomic_fetch_add(&counted_addresses, change);
}

void *os_map(size_t size, size_t alignment, int protection, int extra_flags)
{
    size_t page = os_page_size();
    size_t slack = max_size(alignment, page) - page;

    size = align_up(size, page);
    char *raw =
        mmap(nullptr, size + slack, protection, MAP_PRIVATE | MAP_ANONYMOUS | extra_flags, -1, 0);
    if (raw == MAP_FAILED)
        return nullptr;

    size_t head = align_up((uintptr_t)raw, slack + page) - (uintptr_t)raw;
    if (head > 0)
        munmap(raw, head);
    if (head < slack)
        munmap(raw + head + size, slack - head);
    return raw + head;
}

uint64_t os_milliseconds(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    return (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / 1000000;
}

void os_backoff(unsigned round)
{
    if (round < 16) {
        for (unsigned spin = 0; spin < 1U << min_size(round, 6); spin++) {
#if defined(__x86_64__)
            __builtin_ia32_pause();
#elif defined(__aarch64__)
            __asm__ volatile("isb");
#endif
        }
    } else if (round < 32) {
        sched_yield();
    } else {
        /* Sleeping lets a holder of lower priority run. nanosleep itself is a cancellation point.
         */
        int saved = errno;

        syscall(SYS_nanosleep, &(struct timespec){.tv_nsec = 50000}, nullptr);
        errno = saved;
    }
}

static long membarrier(int command)
{
    return syscall(SYS_membarrier, command, 0, 0);
}

bool os_can_fence_threads(void)
{
    long commands = membarrier(MEMBARRIER_CMD_QUERY);

    return commands > 0 && (commands & MEMBARRIER_CMD_PRIVATE_EXPEDITED);
}

static atomic_bool is_registered;

static bool register_for_fences(void)
{
    if (!LOAD(is_registered, relaxed) && membarrier(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED) == 0)
        STORE(is_registered, true, relaxed);
    return LOAD(is_registered, relaxed);
}

/* Once there is a second thread, registering takes milliseconds, and is left until it is needed. */
[[gnu::constructor(101)]] static void register_while_alone(void)
{
    if (__libc_single_threaded)
        register_for_fences();
}

bool os_can_fence_threads_quickly(void)
{
    return LOAD(is_registered, relaxed);
}

bool os_fence_threads(void)
{
    return register_for_fences() && membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED) == 0;
}
