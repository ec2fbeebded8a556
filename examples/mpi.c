/* MPI ranks on one machine each pick a device and a NIC, then read a neighbour's pooled buffer
 * through an IPC handle. Run it as `mpiexec -n 2 example-mpi`, or add cuda, hip or level_zero. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tarn/tarn.h>

constexpr int GREETING_BYTES = 64;

[[noreturn]] static void give_up(const char *cause)
{
    (void)fprintf(stderr, "mpi: %s\n", cause);
    MPI_Abort(MPI_COMM_WORLD, 1);
    exit(1);
}

static void check(tarn_status status)
{
    if (status != TARN_OK)
        give_up(tarn_last_error());
}

/* MPI cannot carry descriptors, so these are the pools whose handles need the least permission. */
static tarn_pool *open_pool(const char *backend, int rank)
{
    tarn_device *first = nullptr;
    tarn_device_info info;
    tarn_pool *pool = nullptr;
    int count = 0;
    char spec[64];

    check(tarn_device_open(backend, &first));
    check(tarn_device_get_info(first, &info));
    check(tarn_device_count(info.backend, &count));
    (void)snprintf(spec, sizeof spec, "%s:%d,%s", tarn_backend_name(info.backend), rank % count,
                   info.backend == TARN_BACKEND_HOST ? "mapping=shared" : "growth=regions");
    check(tarn_pool_open(spec, &pool));
    check(tarn_device_close(first));
    return pool;
}

static const char *pick_nic(const tarn_pool *pool, int rank)
{
    tarn_affinity affinity;

    check(tarn_device_affinity(tarn_pool_device(pool), &affinity));

    const tarn_nic *nic = tarn_nic_pick(&affinity, (unsigned)rank, false);
    return nic ? nic->name : "none";
}

static void write_greeting(char text[GREETING_BYTES], int rank)
{
    (void)snprintf(text, GREETING_BYTES, "hello from rank %d", rank);
}

static void exchange(MPI_Comm machine, tarn_pool *pool, int rank, int size)
{
    int previous = (rank + size - 1) % size;
    char text[GREETING_BYTES] = "";
    char expected[GREETING_BYTES] = "";
    tarn_ipc_handle mine;
    tarn_ipc_handle theirs;
    void *neighbour = nullptr;

    char *buffer = tarn_alloc(pool, GREETING_BYTES);
    if (!buffer)
        give_up(tarn_last_error());
    write_greeting(text, rank);
    check(tarn_copy(buffer, text, sizeof text));
    check(tarn_ipc_export(buffer, &mine));
    MPI_Sendrecv(&mine, sizeof mine, MPI_BYTE, (rank + 1) % size, 0, &theirs, sizeof theirs,
                 MPI_BYTE, previous, 0, machine, MPI_STATUS_IGNORE);

    check(tarn_ipc_open(&theirs, sizeof theirs, nullptr, &neighbour));
    check(tarn_copy(text, neighbour, sizeof text));
    check(tarn_ipc_close(neighbour));
    write_greeting(expected, previous);
    if (memcmp(text, expected, strlen(expected) + 1) != 0)
        give_up("the neighbour's buffer holds something else");
    printf("rank %d on %s, with NIC %s, read \"%s\"\n", rank, tarn_pool_name(pool),
           pick_nic(pool, rank), text);

    /* Every importer lets go before any exporter does. */
    check(tarn_ipc_purge(nullptr));
    MPI_Barrier(machine);
    check(tarn_free(buffer));
}

int main(int argc, char **argv)
{
    MPI_Comm machine;
    int rank = 0;
    int size = 0;

    MPI_Init(&argc, &argv);
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
    MPI_Comm_rank(machine, &rank);
    MPI_Comm_size(machine, &size);

    tarn_pool *pool = open_pool(argc > 1 ? argv[1] : "host", rank);
    exchange(machine, pool, rank, size);
    check(tarn_pool_destroy(pool));
    MPI_Comm_free(&machine);
    MPI_Finalize();
    return 0;
}
