/* Moves frames through the layers' rings. lanes_network.h does the arithmetic.
 *
 * The memory holds one layer's outputs for a batch, and then each ring. */
#include "network.h"

#include <string.h>

#include "kernels.h"

#define CACHE_LINE 64

static int scratch_floats(const asr_network *network, int batch)
{
    const int steps = (batch + network->step - 1) / network->step;
    int most = batch * ASR_INPUTS;
    for (int n = 0; n < network->layer_count; n++)
        if (steps * network->layers[n].outputs > most)
            most = steps * network->layers[n].outputs;
    return most;
}

static asr_ring ring_of(const asr_layer *layer, int batch, float *rows)
{
    const int stride = 1 + ASR_PADDED(layer->inputs) / (int)sizeof(float);
    asr_ring ring = {rows, stride, layer->lags[0] + batch};
    return ring;
}

size_t asr_network_floats(const asr_network *network, int batch)
{
    size_t floats = CACHE_LINE / sizeof(float) + (size_t)scratch_floats(network, batch);
    for (int n = 0; n < network->layer_count; n++) {
        asr_ring ring = ring_of(network->layers + n, batch, NULL);
        floats += (size_t)ring.stride * (size_t)ring.capacity;
    }
    return floats;
}

void asr_network_init(asr_network_stream *stream, const asr_network *network,
                      asr_processor processor, int batch, float *memory)
{
    memset(stream, 0, sizeof *stream);
    stream->network = network;
    stream->processor = processor;
    stream->values = memory + (0 - (uintptr_t)memory) % CACHE_LINE / sizeof(float);
    stream->rings = stream->values + scratch_floats(network, batch);
    stream->batch = batch;
    stream->steps_to_ignore = (network->look_ahead + network->step - 1) / network->step;
}

/* Copies a row to those from `nearest` to `furthest` after it. */
static void repeat_row(const asr_ring *ring, int row, int nearest, int furthest)
{
    for (int ahead = nearest; ahead <= furthest; ahead++)
        memmove(ring->rows + asr_row_after(ring, row, ahead) * ring->stride,
                ring->rows + row * ring->stride, (size_t)ring->stride * sizeof(float));
}

/* Adds to a layer's outputs what the first of the `skip` layers up to it read at offset 0. */
static void add_residual(const asr_network_stream *stream, const asr_kernels *kernels, int index,
                         float *rows, int steps)
{
    const asr_layer *layer = stream->network->layers + index;
    asr_ring ring = ring_of(layer, stream->batch, rows);
    for (int skip = layer->skip; skip > 1; skip--, index--) {
        ring = ring_of(--layer, stream->batch, NULL);
        ring.rows = rows -= ring.stride * ring.capacity;
    }
    const int first = stream->newest[index] - layer->look_ahead - (steps - 1);
    kernels->add_rows(&ring, first < 0 ? first + ring.capacity : first, steps, stream->values);
}

static void give_scores(const asr_network *network, const asr_kernels *kernels, int steps,
                        float *values, asr_score_sink sink, void *context)
{
    const int width = network->layers[network->layer_count - 1].outputs;
    float cues[ASR_MOST_BATCH];
    for (int n = 0; n < steps && network->cues; n++)
        cues[n] = values[n * width + network->units];
    kernels->score(network, steps, values);
    for (int n = 0; n < steps; n++, values += width) {
        if (network->cues)
            values[network->units] = cues[n];
        sink(context, values);
    }
}

/* Takes up to a batch of frames, one layer at a time. Without features, the newest repeats. */
static void advance(asr_network_stream *stream, const float *features, int frames,
                    asr_score_sink sink, void *context)
{
    const asr_network *network = stream->network;
    const asr_kernels kernels = asr_kernels_for(stream->processor);
    float *values = stream->values, *rows = stream->rings;
    int count = frames, waiting = stream->frames_to_step, distance = network->step, steps = 0;
    for (; stream->frames_to_step < frames; stream->frames_to_step += network->step)
        steps++;
    stream->frames_to_step -= frames;
    if (features)
        kernels.normalize(network, features, frames, values);

    for (int index = 0; index < network->layer_count; index++) {
        const asr_layer *layer = network->layers + index;
        const asr_ring ring = ring_of(layer, stream->batch, rows);
        const int row = stream->newest[index];
        if (features || index > 0)
            kernels.quantize(values, count, &ring, row);
        else
            repeat_row(&ring, row, 1, count);
        stream->newest[index] = (uint16_t)asr_row_after(&ring, row, count);
        /* A first frame that has always been there makes every layer's past constant too. So a
         * ring's first row is copied into its past, and nothing has to be computed for it. */
        if (!stream->started)
            repeat_row(&ring, stream->newest[index], stream->batch, ring.capacity - 1);
        if (index == network->layer_count - 1)
            for (; steps > 0 && stream->steps_to_ignore > 0; steps--, waiting += distance)
                stream->steps_to_ignore--;
        if (steps == 0)
            return;
        kernels.apply(layer, &ring, asr_row_after(&ring, row, waiting + 1), distance, steps, values);
        if (layer->skip)
            add_residual(stream, &kernels, index, rows, steps);
        rows += ring.stride * ring.capacity;
        count = steps, waiting = 0, distance = 1;
    }
    give_scores(network, &kernels, steps, values, sink, context);
}

void asr_network_feed(asr_network_stream *stream, const float *features, size_t frames,
                      asr_score_sink sink, void *context)
{
    while (frames > 0) {
        size_t most = stream->started ? (size_t)stream->batch : 1;
        size_t taken = frames < most ? frames : most;
        advance(stream, features, (int)taken, sink, context);
        if (!stream->started) {
            /* From here on, the first layer runs when its last tap meets a step's own frame. */
            const asr_network *network = stream->network;
            stream->frames_to_step =
                (network->first_look_ahead + network->step - 1) % network->step;
            stream->started = 1;
        }
        features += taken * ASR_FEATURES, frames -= taken;
    }
}

void asr_network_finish(asr_network_stream *stream, asr_score_sink sink, void *context)
{
    for (int left = stream->network->look_ahead; stream->started && left > 0; left -= stream->batch)
        advance(stream, NULL, left < stream->batch ? left : stream->batch, sink, context);
}
