/* Memspaces and their targets, on a pretended machine with nodes 0 to 6. */
#include "support/host.h"

#include "support.h"

static unsigned id_of(umf_const_memtarget_handle_t target)
{
    unsigned id = 0;

    MUST(umfMemtargetGetId(target, &id));
    return id;
}

/* A digit for each target, in order. */
static const char *ids_of(umf_const_memspace_handle_t memspace)
{
    size_t count = umfMemspaceMemtargetNum(memspace);
    char *ids = test_scratch(count + 1);

    for (unsigned i = 0; i < count; i++)
        ids[i] = (char)('0' + id_of(umfMemspaceMemtargetGet(memspace, i)));
    CHECK(!umfMemspaceMemtargetGet(memspace, (unsigned)count));
    return ids;
}

ISOLATED_TEST(the_predefined_memspaces_rank_the_nodes)
{
    umf_memtarget_type_t type = {};
    size_t capacity = 0;

    use_topology("tiered-memory");
    CHECK_TEXT(ids_of(umfMemspaceHostAllGet()), "0123456");
    CHECK_TEXT(ids_of(umfMemspaceHighestCapacityGet()), "4501236");
    CHECK_TEXT(ids_of(umfMemspaceHighestBandwidthGet()), "236");
    CHECK_TEXT(ids_of(umfMemspaceLowestLatencyGet()), "01");

    umf_const_memtarget_handle_t target = umfMemspaceMemtargetGet(umfMemspaceHostAllGet(), 4);
    MUST(umfMemtargetGetCapacity(target, &capacity));
    CHECK_EQ(capacity, 512 * GIB);
    MUST(umfMemtargetGetType(target, &type));
    CHECK_EQ(type, UMF_MEMTARGET_TYPE_NUMA);
}

ISOLATED_TEST(a_target_is_in_a_memspace_once_wherever_it_came_from)
{
    umf_memspace_handle_t listed = nullptr;
    umf_memspace_handle_t own = nullptr;
    size_t capacity = 0;

    use_topology("tiered-memory");
    CHECK_INVALID(umfMemspaceCreateFromNumaArray((unsigned[]){0}, 0, &listed));
    MUST(umfMemspaceCreateFromNumaArray((unsigned[]){5, 9, 2}, 3, &listed));
    CHECK_INVALID(umfMemtargetGetCapacity(umfMemspaceMemtargetGet(listed, 1), &capacity));
    MUST(umfMemspaceNew(&own));
    CHECK_INVALID(umfMemspaceMemtargetAdd(own, nullptr));
    for (unsigned i = 0; i < 3; i++)
        MUST(umfMemspaceMemtargetAdd(own, umfMemspaceMemtargetGet(listed, i)));
    MUST(umfMemspaceDestroy(listed));

    umf_const_memtarget_handle_t five = umfMemspaceMemtargetGet(umfMemspaceHostAllGet(), 5);
    CHECK_INVALID(umfMemspaceMemtargetAdd(own, five));
    CHECK_TEXT(ids_of(own), "592");
    MUST(umfMemspaceMemtargetRemove(own, five));
    CHECK_INVALID(umfMemspaceMemtargetRemove(own, five));
    CHECK_TEXT(ids_of(own), "92");
    MUST(umfMemspaceDestroy(own));
}

static int keep_odd(umf_const_memspace_handle_t, umf_const_memtarget_handle_t target,
                    void *failing_id)
{
    return id_of(target) == *(unsigned *)failing_id ? -1 : (int)(id_of(target) % 2);
}

ISOLATED_TEST(filters_narrow_a_clone_unless_they_fail)
{
    umf_memspace_handle_t clone = nullptr;

    use_topology("tiered-memory");
    MUST(umfMemspaceClone(umfMemspaceHostAllGet(), &clone));
    CHECK_RESULT(umfMemspaceUserFilter(clone, keep_odd, &(unsigned){4}), USER_SPECIFIC);
    CHECK_INVALID(umfMemspaceFilterById(clone, nullptr, 1));
    CHECK_INVALID(umfMemspaceFilterByCapacity(clone, -1));
    CHECK_TEXT(ids_of(clone), "0123456");
    MUST(umfMemspaceFilterById(clone, (unsigned[]){5, 9, 3, 1, 0}, 5));
    CHECK_TEXT(ids_of(clone), "0135");
    MUST(umfMemspaceFilterByCapacity(clone, (int64_t)(64 * GIB)));
    CHECK_TEXT(ids_of(clone), "015");
    MUST(umfMemspaceUserFilter(clone, keep_odd, &(unsigned){9}));
    CHECK_TEXT(ids_of(clone), "15");
    CHECK_TEXT(ids_of(umfMemspaceHostAllGet()), "0123456");
    MUST(umfMemspaceDestroy(clone));
}
