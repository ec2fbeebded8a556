/* The drop-in's functions and tables, declared again after UMF's own headers: a signature that
 * differs does not compile. */
#include "facts.h"

#include <umf.h>
#include <umf/experimental/ctl.h>
#include <umf/experimental/mempolicy.h>
#include <umf/experimental/memspace.h>
#include <umf/ipc.h>
#include <umf/pools/pool_disjoint.h>
#include <umf/pools/pool_proxy.h>
#include <umf/pools/pool_scalable.h>
#include <umf/providers/provider_cuda.h>
#include <umf/providers/provider_devdax_memory.h>
#include <umf/providers/provider_file_memory.h>
#include <umf/providers/provider_fixed_memory.h>
#include <umf/providers/provider_level_zero.h>
#include <umf/providers/provider_os_memory.h>

/* What the package may lack. */
#if __has_include(<umf/pools/pool_jemalloc.h>)
#include <umf/pools/pool_jemalloc.h>
#else
typedef struct jemalloc_params *umf_jemalloc_pool_params_handle_t;
#endif
#if __has_include(<umf/experimental/memory_properties.h>)
#include <umf/experimental/memory_properties.h>
#else
#include "abi/properties.h"
#endif

#include "abi/functions.h"

const struct fact packaged_facts[] = {FACTS};

#define umf_memory_provider_ops_t own_provider_ops
#define umf_memory_pool_ops_t own_pool_ops
#include "abi/tables.h"
#undef umf_memory_provider_ops_t
#undef umf_memory_pool_ops_t

#define SAME_TYPE(theirs, ours, field)                                                          \
    static_assert(                                                                              \
        __builtin_types_compatible_p(typeof(((theirs *)0)->field), typeof(((ours *)0)->field)), \
        #field);
#define SAME_IN_PROVIDER(field) SAME_TYPE(umf_memory_provider_ops_t, own_provider_ops, field)
#define SAME_IN_POOL(field) SAME_TYPE(umf_memory_pool_ops_t, own_pool_ops, field)

PROVIDER_FIELDS(SAME_IN_PROVIDER)
POOL_FIELDS(SAME_IN_POOL)
