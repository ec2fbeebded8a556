#include "protocol.h"

#include "support/gpu.h"

#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

typedef union control {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(sizeof(int[MOST_DESCRIPTORS]))];
} control;

void message_send(int socket, message *sent)
{
    size_t bytes = sent->descriptor_count * sizeof(int);
    control rights = {.bytes = {}};
    struct msghdr header = {.msg_iov = &(struct iovec){sent, sizeof *sent},
                            .msg_iovlen = 1,
                            .msg_control = &rights,
                            .msg_controllen = bytes ? CMSG_SPACE(bytes) : 0};

    rights.header.cmsg_len = CMSG_LEN(bytes);
    rights.header.cmsg_level = SOL_SOCKET;
    rights.header.cmsg_type = SCM_RIGHTS;
    memcpy(rights.bytes + CMSG_LEN(0), sent->descriptors, bytes);
    REQUIRE(sendmsg(socket, &header, MSG_NOSIGNAL) == sizeof *sent);
}

bool message_receive(int socket, message *received)
{
    control rights;
    struct msghdr header = {.msg_iov = &(struct iovec){received, sizeof *received},
                            .msg_iovlen = 1,
                            .msg_control = &rights,
                            .msg_controllen = sizeof rights};

    if (recvmsg(socket, &header, MSG_CMSG_CLOEXEC) != sizeof *received)
        return false;
    memcpy(received->descriptors, rights.bytes + CMSG_LEN(0),
           received->descriptor_count * sizeof(int));
    return true;
}

const char *memory_spec(void)
{
    return test_spec("host,mapping=shared");
}

bool is_on_gpu(void)
{
    return strncmp(memory_spec(), "host", strlen("host")) != 0;
}

void memory_require(void)
{
    if (is_on_gpu())
        gpu_require();
}

static void copy(void *to, const void *from, size_t size)
{
    if (is_on_gpu())
        gpu.vendor->copy(to, from, size);
    else
        memcpy(to, from, size);
}

static uint8_t *new_pattern(size_t size, unsigned seed)
{
    uint8_t *bytes = NOT_NULL(malloc(size));

    for (size_t i = 0; i < size; i += 4 * KIB)
        memset(bytes + i, (int)(seed + i / (4 * KIB) % 251),
               size - i < 4 * KIB ? size - i : 4 * KIB);
    return bytes;
}

void pattern_write(void *base, size_t size, unsigned seed)
{
    uint8_t *pattern = new_pattern(size, seed);

    copy(base, pattern, size);
    free(pattern);
}

bool pattern_is_at(const void *base, size_t size, unsigned seed)
{
    uint8_t *pattern = new_pattern(size, seed);
    uint8_t *found = new_pattern(size, seed + 1);

    copy(found, base, size);

    bool is_same = memcmp(found, pattern, size) == 0;
    free(found);
    free(pattern);
    return is_same;
}
