/* The fake Level Zero driver's allocations, residency and virtual memory. It follows Intel's driver
 * on size limits and page sizes. It honours no alignment beyond the model's, and refuses a large
 * one. */
#include "level_zero.h"

// NOLINTBEGIN(misc-unused-parameters,readability-inconsistent-declaration-parameter-name)

constexpr size_t SMALL_PAGE = (size_t)64 << 10;

/* In both, the tag is a fake_memory. The owner is the device's handle. */
static range_set allocations; /* and mappings */
static range_set deferred;
static range_set resident;

static bool is_relaxed(const void *description)
{
    for (const ze_base_desc_t *link = description; link; link = link->pNext)
        if (link->stype == ZE_STRUCTURE_TYPE_RELAXED_ALLOCATION_LIMITS_EXP_DESC)
            return ((const ze_relaxed_allocation_limits_exp_desc_t *)link)->flags &
                   ZE_RELAXED_ALLOCATION_LIMITS_EXP_FLAG_MAX_SIZE;
    return false;
}

static fake_result free_now(const range *item)
{
    fake_memory type = item->tag == FAKE_MEMORY_PINNED ? FAKE_MEMORY_PINNED : FAKE_MEMORY_DEVICE;
    return fake_free(&machine.primary[0], type, item->base);
}

void finish_deferred_frees(void)
{
    for (size_t i = deferred.count; i-- > 0;) {
        range *item = &deferred.items[i];
        if (!fake_work_uses(item->base, item->size)) {
            free_now(item);
            ranges_remove(&deferred, item);
        }
    }
}

static void note_user(ze_context_handle_t context, ze_device_handle_t device)
{
    fake_level_zero.last_context = context;
    fake_level_zero.last_device = device;
}

static fake_result take_memory(ze_context_handle_t context, range item, const void *description,
                               void **base)
{
    FAKE_TRY(check_type(description, item.tag == FAKE_MEMORY_PINNED
                                         ? ZE_STRUCTURE_TYPE_HOST_MEM_ALLOC_DESC
                                         : ZE_STRUCTURE_TYPE_DEVICE_MEM_ALLOC_DESC));
    if (is_relaxed(description) && fake_level_zero.lacks_extensions)
        return fake_violation(FAKE_INVALID, "the driver has no relaxed limits");
    finish_deferred_frees();
    FAKE_TRY(fake_alloc(context_on(context, ordinal_of(item.owner)), (fake_memory)item.tag,
                        item.size, &item.base));
    ranges_insert(&allocations, item);
    fake_level_zero.relaxed_allocations += is_relaxed(description);
    note_user(context, item.owner);
    *base = (void *)item.base;
    return FAKE_OK;
}

static ze_result_t allocate(ze_context_handle_t context, ze_device_handle_t device,
                            fake_memory type, const void *description, size_t size,
                            size_t alignment, void **base)
{
    range item = {.size = size, .owner = device, .tag = type};
    if (size > (is_relaxed(description) ? FAKE_GPU_CAPACITY : FAKE_LARGEST_PLAIN_SIZE))
        return ZE_RESULT_ERROR_UNSUPPORTED_SIZE;
    if (alignment > FAKE_GPU_GRANULE)
        return ZE_RESULT_ERROR_UNSUPPORTED_ALIGNMENT;
    return DRIVER(ALLOC, take_memory(context, item, description, base));
}

static ze_result_t alloc_device(ze_context_handle_t context,
                                const ze_device_mem_alloc_desc_t *description, size_t size,
                                size_t alignment, ze_device_handle_t device, void **base)
{
    return allocate(context, device, FAKE_MEMORY_DEVICE, description, size, alignment, base);
}

static ze_result_t alloc_host(ze_context_handle_t context,
                              const ze_host_mem_alloc_desc_t *description, size_t size,
                              size_t alignment, void **base)
{
    return allocate(context, nullptr, FAKE_MEMORY_PINNED, description, size, alignment, base);
}

static ze_result_t alloc_shared(ze_context_handle_t context,
                                const ze_device_mem_alloc_desc_t *on_device,
                                const ze_host_mem_alloc_desc_t *on_host, size_t size,
                                size_t alignment, ze_device_handle_t device, void **base)
{
    return allocate(context, device, FAKE_MEMORY_MANAGED, on_device, size, alignment, base);
}

static void forget(uintptr_t base, size_t size)
{
    for (range *item; (item = ranges_overlap(&resident, base, size));) {
        fake_level_zero.resident_bytes -= item->size;
        ranges_remove(&resident, item);
    }
    for (range *item; (item = ranges_overlap(&allocations, base, size));)
        ranges_remove(&allocations, item);
}

static fake_result give_memory(ze_context_handle_t context, uintptr_t base, uint32_t policy)
{
    FAKE_TRY(fake_check_context(context_on(context, 0)));
    const range *found = ranges_at(&allocations, base);
    if (!found)
        return fake_violation(FAKE_INVALID, "a free of something that is no allocation");

    range item = *found;
    forget(item.base, item.size);
    if (policy == ZE_DRIVER_MEMORY_FREE_POLICY_EXT_FLAG_DEFER_FREE) {
        fake_level_zero.deferred_frees++;
        ranges_insert(&deferred, item);
        finish_deferred_frees();
        return FAKE_OK;
    }
    if (policy == ZE_DRIVER_MEMORY_FREE_POLICY_EXT_FLAG_BLOCKING_FREE) {
        fake_level_zero.blocking_frees++;
        if (fake_work_uses(item.base, item.size))
            fake_work_finish_all();
    }
    return free_now(&item);
}

static ze_result_t free_memory(ze_context_handle_t context, void *base)
{
    return DRIVER(FREE, give_memory(context, (uintptr_t)base, 0));
}

static ze_result_t free_with_policy(ze_context_handle_t context,
                                    const ze_memory_free_ext_desc_t *description, void *base)
{
    if (fake_level_zero.lacks_extensions)
        return ZE_RESULT_ERROR_UNSUPPORTED_FEATURE;
    return DRIVER(FREE, check_type(description, ZE_STRUCTURE_TYPE_MEMORY_FREE_EXT_DESC)
                            ? FAKE_INVALID
                            : give_memory(context, (uintptr_t)base, description->freePolicy));
}

/* Like Intel's driver, this answers for every context. */
static fake_result describe_pointer(uintptr_t address, ze_memory_allocation_properties_t *found,
                                    ze_device_handle_t *device)
{
    FAKE_TRY(check_type(found, ZE_STRUCTURE_TYPE_MEMORY_ALLOCATION_PROPERTIES));
    const range *item = ranges_overlap(&allocations, address, 1);
    if (!item)
        return GIVE(&found->type, ZE_MEMORY_TYPE_UNKNOWN);
    if (device)
        *device = item->owner;
    if (item->tag == FAKE_MEMORY_PINNED)
        return GIVE(&found->type, ZE_MEMORY_TYPE_HOST);
    return GIVE(&found->type,
                item->tag == FAKE_MEMORY_MANAGED ? ZE_MEMORY_TYPE_SHARED : ZE_MEMORY_TYPE_DEVICE);
}

static ze_result_t get_allocation(ze_context_handle_t context, const void *ptr,
                                  ze_memory_allocation_properties_t *found,
                                  ze_device_handle_t *device)
{
    return DRIVER(POINTER, describe_pointer((uintptr_t)ptr, found, device));
}

static ze_result_t get_bounds(ze_context_handle_t context, const void *ptr, void **base,
                              size_t *size)
{
    /* Either output may be left out. */
    return DRIVER(POINTER, fake_bounds((uintptr_t)ptr, base ? base : &(void *){nullptr},
                                       size ? size : &(size_t){0}));
}

static ze_result_t get_handle(ze_context_handle_t context, const void *base,
                              ze_ipc_mem_handle_t *handle)
{
    return DRIVER(EXPORT, fake_export((uintptr_t)base, handle));
}

static fake_result add_import(fake_context *context, ze_device_handle_t device,
                              const ze_ipc_mem_handle_t *handle, void **base)
{
    range item = {.owner = device, .tag = FAKE_MEMORY_IMPORTED};
    FAKE_TRY(fake_import(context, handle, true, base));
    item.base = (uintptr_t)*base;
    FAKE_TRY(fake_bounds(item.base, base, &item.size));
    ranges_insert(&allocations, item);
    return FAKE_OK;
}

static ze_result_t open_handle(ze_context_handle_t context, ze_device_handle_t device,
                               ze_ipc_mem_handle_t handle, ze_ipc_memory_flags_t flags, void **base)
{
    return DRIVER(IMPORT,
                  add_import(context_on(context, ordinal_of(device)), device, &handle, base));
}

static fake_result remove_import(fake_context *context, uintptr_t base)
{
    FAKE_TRY(fake_close_import(context, base));
    forget(base, ranges_at(&allocations, base)->size);
    return FAKE_OK;
}

static ze_result_t close_handle(ze_context_handle_t context, const void *base)
{
    return DRIVER(CLOSE_IMPORT, remove_import(context_on(context, 0), (uintptr_t)base));
}

TABLE(Mem, mem)
{
    table->pfnGetAllocProperties = get_allocation;
    table->pfnGetAddressRange = get_bounds;
    table->pfnGetIpcHandle = get_handle;
    table->pfnOpenIpcHandle = open_handle;
    table->pfnCloseIpcHandle = close_handle;
    table->pfnAllocDevice = alloc_device;
    table->pfnAllocHost = alloc_host;
    table->pfnAllocShared = alloc_shared;
    table->pfnFree = free_memory;
    table->pfnFreeExt = free_with_policy;
    return ZE_RESULT_SUCCESS;
}

static fake_result set_resident(int device, uintptr_t base, size_t size, bool is_resident)
{
    if (!ranges_around(&allocations, base, size))
        return fake_violation(FAKE_INVALID, "residency goes by one allocation or mapping");
    FAKE_TRY(
        fake_admit_peer(ranges_overlap(&fake_allocations, base, 1)->owner, device, is_resident));
    if (is_resident && ranges_insert(&resident, (range){.base = base, .size = size}))
        fake_level_zero.resident_bytes += size;
    return FAKE_OK;
}

ze_result_t make_resident(ze_context_handle_t context, ze_device_handle_t device, void *base,
                          size_t size)
{
    return DRIVER(SET_ACCESS, set_resident(ordinal_of(device), (uintptr_t)base, size, true));
}

ze_result_t evict(ze_context_handle_t context, ze_device_handle_t device, void *base, size_t size)
{
    return DRIVER(SET_ACCESS, set_resident(ordinal_of(device), (uintptr_t)base, size, false));
}

static fake_result find_page_size(size_t size, size_t *page)
{
    *page = size < FAKE_GPU_GRANULE ? SMALL_PAGE : FAKE_GPU_GRANULE;
    return machine.virtual_memory ? FAKE_OK : FAKE_INVALID;
}

static ze_result_t query_page_size(ze_context_handle_t context, ze_device_handle_t device,
                                   size_t size, size_t *page)
{
    ze_result_t result = DRIVER(INFO, find_page_size(size, page));
    return result == ZE_RESULT_ERROR_INVALID_ARGUMENT ? ZE_RESULT_ERROR_UNSUPPORTED_FEATURE
                                                      : result;
}

static ze_result_t reserve(ze_context_handle_t context, const void *hint, size_t size, void **base)
{
    uintptr_t address = 0;
    ze_result_t result = DRIVER(RESERVE, fake_reserve(size, 0, &address));
    *base = (void *)address;
    return result;
}

static ze_result_t unreserve(ze_context_handle_t context, const void *base, size_t size)
{
    return DRIVER(UNRESERVE, fake_unreserve((uintptr_t)base, size));
}

static fake_result add_mapping(uintptr_t base, size_t size, size_t offset, fake_piece *piece,
                               ze_memory_access_attribute_t access)
{
    FAKE_TRY(fake_map(base, size, offset, piece));
    ranges_insert(&allocations, (range){.base = base, .size = size, .tag = FAKE_MEMORY_MAPPED});
    return fake_set_access(base, size, piece->device,
                           access == ZE_MEMORY_ACCESS_ATTRIBUTE_READWRITE);
}

static ze_result_t map(ze_context_handle_t context, const void *base, size_t size,
                       ze_physical_mem_handle_t piece, size_t offset,
                       ze_memory_access_attribute_t access)
{
    return DRIVER(MAP, add_mapping((uintptr_t)base, size, offset, (fake_piece *)piece, access));
}

static fake_result remove_mapping(uintptr_t base, size_t size)
{
    FAKE_TRY(fake_unmap(base, size));
    forget(base, size);
    return FAKE_OK;
}

static ze_result_t unmap(ze_context_handle_t context, const void *base, size_t size)
{
    return DRIVER(UNMAP, remove_mapping((uintptr_t)base, size));
}

TABLE(VirtualMem, virtual_mem)
{
    table->pfnQueryPageSize = query_page_size;
    table->pfnReserve = reserve;
    table->pfnFree = unreserve;
    table->pfnMap = map;
    table->pfnUnmap = unmap;
    return ZE_RESULT_SUCCESS;
}

/* Intel's driver makes every piece shareable, asked or not. */
static fake_result add_piece(ze_context_handle_t context, ze_device_handle_t device,
                             const ze_physical_mem_desc_t *description, fake_piece **piece)
{
    FAKE_TRY(check_type(description, ZE_STRUCTURE_TYPE_PHYSICAL_MEM_DESC));
    FAKE_TRY(fake_check_context(context_on(context, 0)));
    note_user(context, device);
    const ze_external_memory_import_fd_t *imported = description->pNext;
    if (imported && imported->stype == ZE_STRUCTURE_TYPE_EXTERNAL_MEMORY_IMPORT_FD)
        return fake_piece_import(imported->fd, piece);
    return fake_piece_create(ordinal_of(device), description->size, true, piece);
}

static ze_result_t create_piece(ze_context_handle_t context, ze_device_handle_t device,
                                ze_physical_mem_desc_t *description,
                                ze_physical_mem_handle_t *piece)
{
    return DRIVER(CREATE, add_piece(context, device, description, (fake_piece **)piece));
}

static ze_result_t destroy_piece(ze_context_handle_t context, ze_physical_mem_handle_t piece)
{
    return DRIVER(RELEASE, fake_piece_release((fake_piece *)piece));
}

static ze_result_t get_piece_properties(ze_context_handle_t context, ze_physical_mem_handle_t piece,
                                        ze_base_properties_t *properties)
{
    ze_external_memory_export_fd_t *exported = properties->pNext;
    return DRIVER(EXPORT, check_type(exported, ZE_STRUCTURE_TYPE_EXTERNAL_MEMORY_EXPORT_FD)
                              ? FAKE_INVALID
                              : fake_piece_export((fake_piece *)piece, false, &exported->fd));
}

TABLE(PhysicalMem, physical_mem)
{
    SET_LATER_ENTRY(2, 15, get_piece_properties);
    table->pfnCreate = create_piece;
    table->pfnDestroy = destroy_piece;
    return ZE_RESULT_SUCCESS;
}

// NOLINTEND(misc-unused-parameters,readability-inconsistent-declaration-parameter-name)
