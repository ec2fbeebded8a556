/* What a test and its exporter say to each other, and what both do to the memory of --spec. */
#ifndef TEST_IPC_PROTOCOL_H
#define TEST_IPC_PROTOCOL_H

#include "support/host.h"

constexpr int MOST_DESCRIPTORS = 64;

enum action {
    ACTION_OPEN_POOL,
    ACTION_ALLOC,
    ACTION_WRITE,
    ACTION_VERIFY,
    ACTION_EXPORT,
    ACTION_FREE,
    ACTION_TRIM,
    ACTION_COUNT_DESCRIPTORS,
};

/* A request, which comes back with the answer filled in. */
typedef struct message {
    enum action action;
    char *address; /* in the exporter */
    size_t size;
    unsigned seed;
    tarn_status status;
    char text[256]; /* the pool's spec, or the error */
    tarn_ipc_handle handle;
    size_t descriptor_count;
    int descriptors[MOST_DESCRIPTORS];
} message;

/* Both carry the message's descriptors. Receiving gives false once the other side has gone. */
void message_send(int socket, message *sent);
bool message_receive(int socket, message *received);

const char *memory_spec(void);
bool is_on_gpu(void);

/* Skips the test if the spec names a GPU that is absent. */
void memory_require(void);

/* The pattern differs from page to page, so pieces in the wrong order show. */
void pattern_write(void *base, size_t size, unsigned seed);
bool pattern_is_at(const void *base, size_t size, unsigned seed);

#endif
