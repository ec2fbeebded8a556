/* An exporter in a process of its own, which the test drives, and opening what it exports. */
#ifndef TEST_IPC_REMOTE_H
#define TEST_IPC_REMOTE_H

#include "protocol.h"

/* Starts the exporter on a pool of --spec plus `settings`, or skips the test if it has no such
 * device. It makes no call to Tarn. When the test ends, nothing may be open, the cache is purged,
 * and the exporter must exit cleanly. */
void remote_start(const char *settings);

/* The same after memory_require, as most tests want. */
void remote_require(const char *settings);
void remote_kill(void);

/* Requires success. */
message remote_ask(message request);

char *remote_alloc(size_t size);

/* Frees a block, and returns all idle memory to the provider. */
void remote_release(char *block);

/* The answer has the handle and its descriptors, which are good until the next export. */
message remote_export(char *address);

/* Writes a pattern at the address first. */
message remote_share(char *address, size_t size, unsigned seed);

/* Brings the descriptors only for a GPU on a system that refuses pidfd_getfd. */
tarn_status try_open(const message *exported, void **ptr);
char *must_open(const message *exported);
tarn_status open_carrying(const message *exported, void **ptr);

tarn_ipc_cache_stats cache_stats(void);

#endif
