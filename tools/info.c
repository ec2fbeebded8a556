/* tarn info: each backend's devices and what they can do, or why it has none. The facts are
 * gathered as JSON, and the text is printed from that. */
#include "command.h"

#include <stdlib.h>
#include <string.h>

constexpr double GIB_BYTES = 1024.0 * MIB;

static void append_word(json_object *array, const char *word)
{
    json_object_array_add(array, json_object_new_string(word));
}

static void put_uuid(json_object *object, const uint8_t uuid[16])
{
    static const uint8_t unknown[16];
    char text[40];
    char *end = text;

    for (int i = 0; i < 16; i++)
        end += sprintf(end, i >= 4 && i <= 10 && i % 2 == 0 ? "-%02x" : "%02x", uuid[i]);
    put_text(object, "uuid", memcmp(uuid, unknown, sizeof unknown) == 0 ? "unknown" : text);
}

static void put_abilities(json_object *object, const tarn_device *device)
{
    tarn_capabilities can;

    require_ok(tarn_device_get_capabilities(device, &can));

    json_object *kinds = put_array(object, "kinds");
    for (size_t kind = TARN_KIND_HOST; kind < COUNT_OF(can.kinds); kind++)
        if (can.kinds[kind])
            append_word(kinds, tarn_kind_name((tarn_memory_kind)kind));

    const struct {
        const char *name;
        bool is_present;
    } features[] = {
        {"peer_access", can.peer_access},
        {"ipc", can.ipc},
        {"streams", can.streams},
        {"timers", can.timers},
        {"virtual_memory", can.virtual_memory},
        {"virtual_memory_ipc", can.virtual_memory_ipc},
    };
    json_object *names = put_array(object, "capabilities");
    for (size_t i = 0; i < COUNT_OF(features); i++)
        if (features[i].is_present)
            append_word(names, features[i].name);
}

/* One row of the peer matrix. A device that is not open is NULL. */
static void put_peers(json_object *object, tarn_device *const *devices, int count, int own)
{
    json_object *row = put_array(object, "peers");

    for (int owner = 0; owner < count; owner++) {
        const char *answer = "unknown";
        tarn_peer_info peer;

        if (owner == own)
            answer = "self";
        else if (devices[own] && devices[owner] &&
                 tarn_peer_query(devices[own], devices[owner], &peer) == TARN_OK)
            answer = !peer.can_access ? "no" : peer.has_atomics ? "atomics" : "access";
        append_word(row, answer);
    }
}

static void describe(json_object *object, tarn_device *device)
{
    tarn_device_info info;
    tarn_affinity affinity;
    char pci[TARN_PCI_TEXT_BYTES];

    require_ok(tarn_device_get_info(device, &info));
    put_text(object, "name", info.name);
    put_count(object, "total_bytes", info.total_bytes);
    put_text(object, "pci", tarn_pci_format(info.pci, pci));
    put_uuid(object, info.uuid);
    put_text(object, "numa_nodes",
             tarn_device_affinity(device, &affinity) == TARN_OK ? affinity.numa_nodes.text
                                                                : "unknown");
    put_abilities(object, device);
}

/* A device that cannot be opened is listed with its error, and hides no other. */
static json_object *new_backend(tarn_backend backend)
{
    json_object *object = json_object_new_object();
    int count = 0;

    put_text(object, "name", tarn_backend_name(backend));
    if (tarn_device_count(backend, &count) != TARN_OK)
        put_text(object, "absent", tarn_last_error());
    else if (count == 0)
        put_text(object, "absent", "its driver finds no device");

    json_object *entries = put_array(object, "devices");
    tarn_device **devices = new_array((size_t)count, sizeof(tarn_device *));
    for (int i = 0; i < count; i++) {
        json_object *entry = json_object_new_object();
        char *name =
            new_text(backend == TARN_BACKEND_HOST ? "%s" : "%s:%d", tarn_backend_name(backend), i);

        put_text(entry, "device", name);
        if (tarn_device_open(name, &devices[i]) == TARN_OK)
            describe(entry, devices[i]);
        else
            put_text(entry, "error", tarn_last_error());
        json_object_array_add(entries, entry);
        free(name);
    }
    for (int i = 0; i < count; i++)
        put_peers(json_object_array_get_idx(entries, (size_t)i), devices, count, i);
    for (int i = 0; i < count; i++)
        tarn_device_close(devices[i]);
    free(devices);
    return object;
}

/* NULL if there is no such field. */
static const char *text_at(json_object *object, const char *key)
{
    return json_object_get_string(json_object_object_get(object, key));
}

static void print_words(const char *label, json_object *words)
{
    size_t count = json_object_array_length(words);

    printf("  %-14s%s", label, count ? "" : "none");
    for (size_t i = 0; i < count; i++)
        printf("%s%s", i ? ", " : "", json_object_get_string(json_object_array_get_idx(words, i)));
    putchar('\n');
}

static void print_device(json_object *device)
{
    if (text_at(device, "error")) {
        printf("%s: cannot be opened: %s\n", text_at(device, "device"), text_at(device, "error"));
        return;
    }
    printf("%s: %s, %.1f GiB\n", text_at(device, "device"), text_at(device, "name"),
           json_object_get_double(json_object_object_get(device, "total_bytes")) / GIB_BYTES);
    if (strcmp(text_at(device, "device"), "host") != 0)
        printf("  PCI address   %s\n  UUID          %s\n  NUMA nodes    %s\n",
               text_at(device, "pci"), text_at(device, "uuid"), text_at(device, "numa_nodes"));
    print_words("Kinds", json_object_object_get(device, "kinds"));
    print_words("Capabilities", json_object_object_get(device, "capabilities"));
}

static void print_peers(json_object *devices)
{
    size_t count = json_object_array_length(devices);

    printf("Peer access, from each row to the memory of each column:\n  %-14s", "");
    for (size_t owner = 0; owner < count; owner++)
        printf("%8zu", owner);
    for (size_t i = 0; i < count; i++) {
        json_object *device = json_object_array_get_idx(devices, i);
        json_object *row = json_object_object_get(device, "peers");

        printf("\n  %-14s", text_at(device, "device"));
        for (size_t owner = 0; owner < count; owner++)
            printf("%8s", json_object_get_string(json_object_array_get_idx(row, owner)));
    }
    putchar('\n');
}

static void print_backend(json_object *backend)
{
    json_object *devices = json_object_object_get(backend, "devices");

    if (text_at(backend, "absent"))
        printf("%s: absent: %s\n", text_at(backend, "name"), text_at(backend, "absent"));
    for (size_t i = 0; i < json_object_array_length(devices); i++)
        print_device(json_object_array_get_idx(devices, i));
    if (json_object_array_length(devices) > 1)
        print_peers(devices);
}

int run_info(int argc, char **argv)
{
    arguments given = read_arguments(argc, argv, 0, 0);
    json_object *report = json_object_new_object();
    json_object *backends = put_array(report, "backends");

    for (tarn_backend backend = TARN_BACKEND_HOST; backend <= TARN_BACKEND_LEVEL_ZERO; backend++)
        json_object_array_add(backends, new_backend(backend));
    if (given.json) {
        print_json(report, stdout);
        return EXIT_SUCCESS;
    }
    for (size_t i = 0; i < json_object_array_length(backends); i++)
        print_backend(json_object_array_get_idx(backends, i));
    json_object_put(report);
    return EXIT_SUCCESS;
}
