/* The host provider's NUMA policies, huge pages and shared mappings. */
#include "support/host.h"

#include <dlfcn.h>
#include <linux/mempolicy.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define INVALID TARN_ERROR_INVALID_ARGUMENT

/* While `is_on`, bindings are noted in place of the kernel, which lacks the pretended nodes. */
static struct {
    bool is_on;
    size_t count;
    struct binding {
        long base, size, mode;
        uint64_t nodes;
    } list[8];
} bindings;

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
[[gnu::visibility("default"), gnu::no_sanitize("address")]] long syscall(long number, ...)
{
    long (*real)(long, ...) = (long (*)(long, ...))dlsym(RTLD_NEXT, "syscall");
    long words[6];
    va_list arguments;
    va_start(arguments, number);
    for (size_t i = 0; i < COUNT_OF(words); i++)
        words[i] = va_arg(arguments, long);
    va_end(arguments);

    if (number != SYS_mbind || !bindings.is_on || bindings.count == COUNT_OF(bindings.list))
        return real(number, words[0], words[1], words[2], words[3], words[4], words[5]);
    bindings.list[bindings.count++] =
        (struct binding){words[0], words[1], words[2], *(const uint64_t *)words[3]};
    return 0;
}

static uint64_t nodes_for(const char *settings)
{
    return placement_of(pool_open("host,%s", settings)).nodes[0];
}

ISOLATED_TEST(hwloc_is_loaded_only_for_placement)
{
    leave_idle(pool_open("host"), MIB);
    leave_idle(pool_open("host,huge_pages=transparent,mapping=shared,numa=off"), MIB);
    CHECK(!is_hwloc_loaded());
    pool_open("host,nodes=all");
    CHECK(is_hwloc_loaded());
}

TEST(the_kernel_reports_each_policy)
{
    static const struct {
        const char *settings;
        int mode;
    } cases[] = {
        {"numa=auto", MPOL_DEFAULT},
        {"nodes=0", MPOL_BIND},
        {"nodes=0,growth=regions", MPOL_BIND},
        {"nodes=0,mapping=shared", MPOL_BIND},
        {"nodes=0,numa=prefer", MPOL_PREFERRED},
        {"nodes=0,numa=interleave", MPOL_INTERLEAVE},
        {"nodes=0,numa=split", MPOL_BIND},
    };
    int thread_mode = policy_at(nullptr).mode;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        tarn_pool *pool = pool_open("host,%s", cases[i].settings);
        leave_idle(pool, 4 * MIB);
        CHECK_OK(tarn_pool_trim(pool, 0));
        for (size_t size = 64; size <= 4 * MIB; size *= 256) {
            kernel_policy policy = policy_at(memset(NOT_NULL(tarn_alloc(pool, size)), 1, size));
            CHECK_EQ(policy.mode, cases[i].mode);
            CHECK_EQ(policy.nodes[0], cases[i].mode != MPOL_DEFAULT);
        }
    }
    CHECK_EQ(policy_at(nullptr).mode, thread_mode);
}

ISOLATED_TEST(a_list_of_nodes_is_read_as_people_type_it)
{
    use_topology("tiered-memory");
    CHECK_EQ(nodes_for("nodes=0,2-3"), 0xd);
    CHECK_EQ(nodes_for("nodes=0, 2 - 3, 6,limit=1G"), 0x4d);
    CHECK_EQ(nodes_for("nodes=\"0,2-3\",name=a"), 0xd);
    CHECK_EQ(nodes_for("nodes='1,4'"), 0x12);
    CHECK_EQ(nodes_for("nodes=1,2,nodes=5"), 0x20);

    tarn_provider *provider;
    tarn_placement placement;
    REQUIRE_OK(tarn_provider_create(tarn_pool_device(pool_open("host")),
                                    &(tarn_provider_options){.settings = "nodes=1,3,numa=prefer"},
                                    &provider));
    CHECK_OK(tarn_provider_get_placement(provider, &placement));
    CHECK_EQ(placement.policy, TARN_NUMA_PREFER);
    CHECK_EQ(placement.nodes[0], 0xa);
    CHECK_OK(tarn_provider_destroy(provider));

    setenv("TARN_CONF", "host.nodes=4,6,2nd.nodes=1,2;limit=1G", 1);
    CHECK_EQ(nodes_for("nodes=0"), 0x50);
    CHECK_EQ(nodes_for("name=2nd"), 0x6);
}

/* Node 7 is the best in every way, but the process may not use it. */
ISOLATED_TEST(nodes_are_chosen_by_their_figures)
{
    use_topology("tiered-memory");
    CHECK_EQ(nodes_for("numa=interleave"), 0x7f);
    CHECK_EQ(nodes_for("nodes=capacity"), 0x30);
    CHECK_EQ(nodes_for("nodes=bandwidth"), 0x4c);
    CHECK_EQ(nodes_for("nodes=latency"), 0x03);
    check_spec_refused("host,nodes=7", INVALID, "no NUMA node 7, only 0-6");
    CHECK_FAILS(tarn_alloc(pool_open("host,nodes=2"), 9 * GIB), TARN_ERROR_OUT_OF_MEMORY);
}

ISOLATED_TEST(nodes_beyond_the_first_word_are_chosen)
{
    setenv("HWLOC_SYNTHETIC", "numa:130 pu:1", 1);
    tarn_placement placement = placement_of(pool_open("host,nodes=63-64,129"));
    CHECK_EQ(placement.nodes[0], (uint64_t)1 << 63);
    CHECK_EQ(placement.nodes[1], 1);
    CHECK_EQ(placement.nodes[2], 2);
    check_spec_refused("host,nodes=bandwidth", TARN_ERROR_UNSUPPORTED, "bandwidth");
}

ISOLATED_TEST(a_binding_that_the_kernel_refuses_fails_the_allocation)
{
    policy_at(nullptr);
    setenv("HWLOC_SYNTHETIC", "numa:1(indexes=1000) pu:1", 1);
    CHECK_FAILS(tarn_alloc(pool_open("host,nodes=1000"), 64), TARN_ERROR_PROVIDER);
    CHECK_ERROR_SAYS("mbind");
}

ISOLATED_TEST(a_split_gives_each_node_one_run)
{
    static const struct binding runs[] = {
        {0, 4, .nodes = 1}, {4, 3, .nodes = 4}, {7, 3, .nodes = 8}};
    long page = getpagesize();
    use_topology("tiered-memory");
    tarn_pool *pool = pool_open("host,numa=split,nodes=0,2-3,pool=proxy");
    bindings.is_on = true;
    long base = (long)NOT_NULL(tarn_alloc(pool, 10 * (size_t)page));
    REQUIRE(bindings.count == COUNT_OF(runs));
    for (size_t i = 0; i < COUNT_OF(runs); i++) {
        CHECK_EQ(bindings.list[i].base, base + runs[i].base * page);
        CHECK_EQ(bindings.list[i].size, runs[i].size * page);
        CHECK_EQ(bindings.list[i].mode, MPOL_BIND);
        CHECK_EQ(bindings.list[i].nodes, runs[i].nodes);
    }
    NOT_NULL(tarn_alloc(pool, 1));
    CHECK_EQ(bindings.count, COUNT_OF(runs) + 1);
}

ISOLATED_TEST(a_key_with_no_use_is_refused_unless_it_is_for_every_pool)
{
    check_spec_refused("host,nodes=3-1", INVALID, "3-1");
    check_spec_refused("host,nodes=0-", INVALID, "0-");
    check_spec_refused("host,nodes=0,1024", INVALID, "0,1024");
    check_spec_refused("host,nodes=,1", INVALID, "nodes");
    check_spec_refused("host,nodes=0;1", INVALID, "unknown setting '1'");
    check_spec_refused("host,numa=off,nodes=0", INVALID, "numa=off");
    check_spec_refused("host,huge_pages=3M", INVALID, "2M");
    check_spec_refused("host,resident=off", INVALID, "level_zero");
    check_spec_refused("host,file_size=1G", INVALID, "file=PATH");
    check_spec_refused("host,file=.,nodes=0", INVALID, "nodes");
    check_spec_refused("host,file=.,mapping=shared", INVALID, "mapping");

    setenv("TARN_CONF", "resident=off,file_size=1G,huge_pages=off", 1);
    leave_idle(pool_open("host"), 64);
    leave_idle(pool_open("host,file=."), 64);
    setenv("TARN_CONF", "cuda.device.nodes=0", 1);
    check_spec_refused("host", INVALID, "TARN_CONF: setting nodes");
}

static bool has_flag(const void *address, const char *flag)
{
    FILE *maps = NOT_NULL(fopen("/proc/self/smaps", "r"));
    char line[512];
    bool is_inside = false;
    while (fgets(line, sizeof line, maps) && !(is_inside && strstr(line, "VmFlags:"))) {
        char *dash;
        uintptr_t start = strtoull(line, &dash, 16);
        if (*dash == '-')
            is_inside = (uintptr_t)address - start < strtoull(dash + 1, nullptr, 16) - start;
    }
    fclose(maps);
    return is_inside && strstr(line, flag);
}

TEST(the_kernel_hears_about_transparent_huge_pages)
{
    test_needs_real_kernel();
    if (access("/sys/kernel/mm/transparent_hugepage", F_OK) != 0)
        test_skip("the kernel has no transparent huge pages");
    CHECK(has_flag(tarn_alloc(pool_open("host,huge_pages=transparent"), 4 * MIB), " hg"));
    CHECK(has_flag(tarn_alloc(pool_open("host,huge_pages=off"), 4 * MIB), " nh"));
    CHECK(!has_flag(tarn_alloc(pool_open("host"), 4 * MIB), " hg"));
}

static size_t huge_page_count(const char *name)
{
    char text[96];
    snprintf(text, sizeof text, "/sys/kernel/mm/hugepages/hugepages-2048kB/%s_hugepages", name);
    FILE *file = fopen(text, "r");
    if (!file)
        test_skip("the kernel has no huge pages of 2 MiB");
    size_t count = fgets(text, sizeof text, file) ? strtoull(text, nullptr, 10) : 0;
    fclose(file);
    return count;
}

static const char *const huge_page_variants[] = {"growth=range", "pool=proxy", "mapping=shared"};

TEST(a_shortage_of_huge_pages_fails_the_allocation)
{
    test_needs_real_kernel();
    if (huge_page_count("nr") + huge_page_count("nr_overcommit") > 512)
        test_skip("there are too many huge pages to use up");
    for (size_t i = 0; i < COUNT_OF(huge_page_variants); i++) {
        tarn_pool *pool = pool_open("host,huge_pages=2M,%s", huge_page_variants[i]);
        CHECK_FAILS(tarn_alloc(pool, GIB + 2 * MIB), TARN_ERROR_OUT_OF_MEMORY);
        CHECK_ERROR_SAYS("nr_hugepages");
        CHECK_EQ(stats_of(pool).reserved_bytes, 0);
    }
}

TEST(explicit_huge_pages_are_taken_at_once_and_given_back)
{
    test_needs_real_kernel();
    if (huge_page_count("free") < 4)
        test_skip("no huge pages are set aside");
    for (size_t i = 0; i < COUNT_OF(huge_page_variants); i++) {
        tarn_pool *pool = pool_open("host,huge_pages=2M,%s", huge_page_variants[i]);
        size_t before = huge_page_count("free");
        void *block = NOT_NULL(tarn_alloc(pool, 3 * MIB));
        CHECK(has_flag(block, " ht"));
        CHECK_EQ(huge_page_count("free"), before - 2);
        CHECK_OK(tarn_free(memset(block, 1, 3 * MIB)));
        check_drains(pool);
        CHECK_EQ(huge_page_count("free"), before);
    }
}

TEST(trimming_a_shared_mapping_frees_its_pages)
{
    tarn_pool *pool = pool_open("host,mapping=shared");
    void *block = memset(NOT_NULL(tarn_alloc_aligned(pool, 8 * MIB, 2 * MIB)), 1, 8 * MIB);
    CHECK_EQ(resident_bytes(block, 8 * MIB), 8 * MIB);
    CHECK_OK(tarn_free(block));
    check_drains(pool);
    CHECK_EQ(resident_bytes(block, 8 * MIB), 0);
}

static void write_then_destroy(void *block)
{
    tarn_pool *pool = tarn_pool_of(block);
    memset(block, 'c', MIB);
    CHECK_FAILS(tarn_alloc(pool, 64 * MIB), TARN_ERROR_UNSUPPORTED);
    CHECK_ERROR_SAYS("fork");
    CHECK_OK(tarn_pool_destroy(pool));
}

TEST(a_forked_child_shares_blocks_but_cannot_take_or_drop_pages)
{
    static const char *const variants[] = {"mapping=shared", "mapping=shared,pool=proxy", "file=."};
    for (size_t i = 0; i < COUNT_OF(variants); i++) {
        char *block = NOT_NULL(tarn_alloc(pool_open("host,%s", variants[i]), MIB));
        run_forked(write_then_destroy, block);
        CHECK(block[0] == 'c' && block[MIB - 1] == 'c');
    }
}
