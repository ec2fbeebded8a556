/* Ends Tarn's hold on a graph's memory when PyTorch deletes the graph, and does the other work that
 * has to wait for a device, which nothing may do during a capture. */
#ifndef TARN_PYTHON_GRAPHS_H
#define TARN_PYTHON_GRAPHS_H

#include <tarn/tarn.h>

/* c10::MempoolId_t, a std::pair that is passed like this struct. Graphs may share one. */
typedef struct mempool_id {
    unsigned long long first, second;
} mempool_id;

/* PyTorch calls these just before a capture begins, just after it ends, and when its graph is
 * deleted. `filter` is a std::function, passed by address, that the caller destroys. */
TARN_API void tarn_torch_begin_capture(int device, mempool_id id, const void *filter);
TARN_API void tarn_torch_end_capture(int device, mempool_id id);
TARN_API void tarn_torch_release_graph(int device, mempool_id id);

/* Call when a stream is about to be given to Tarn: it is the only chance to learn which of the
 * driver's captures a mempool stands for. Costs one load while PyTorch is not capturing. */
void graphs_note_stream(int device, tarn_stream *stream);

/* Returns all idle memory of every pool to the driver. Unless PyTorch is capturing, it first waits
 * for any device that has pending frees. */
TARN_API tarn_status tarn_python_trim(void);

/* Waits for the device, then ends the hold of one capture. */
TARN_API tarn_status tarn_python_release_capture(int device, uint64_t capture_id);

#endif
