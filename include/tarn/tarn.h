/* Tarn: pooled host and GPU memory. This header includes all the others.
 *
 * Every call is thread-safe and there is no init call. A call that fails changes nothing and
 * leaves its cause in tarn_last_error(). In an option struct zero means default, and a NULL
 * pointer to one means all defaults. Leave `reserved` words zero. Output structs need no
 * initialising. */
#ifndef TARN_TARN_H
#define TARN_TARN_H

#include <tarn/affinity.h>
#include <tarn/copy.h>
#include <tarn/device.h>
#include <tarn/heap.h>
#include <tarn/ipc.h>
#include <tarn/log.h>
#include <tarn/numa.h>
#include <tarn/peer.h>
#include <tarn/plugin.h>
#include <tarn/pointer.h>
#include <tarn/pool.h>
#include <tarn/pressure.h>
#include <tarn/provider.h>
#include <tarn/settings.h>
#include <tarn/stats.h>
#include <tarn/status.h>
#include <tarn/stream.h>
#include <tarn/tuner.h>
#include <tarn/types.h>

#endif
