/* An int8 network as a stream: features in, frame scores out.
 *
 * Weights have one scale for each output. Activations have one for each frame, found as it is
 * made. Before the first frame and after the last, those frames repeat. */
#ifndef ASR_NETWORK_H
#define ASR_NETWORK_H

#include <stddef.h>
#include <stdint.h>

#include "processor.h"

#define ASR_BLOCK 16 /* outputs are padded to a multiple of this */
#define ASR_QUAD 4   /* and a dense layer's inputs to a multiple of this */
#define ASR_MOST_LAYERS 64
#define ASR_MOST_BATCH 80

typedef enum { ASR_LINEAR, ASR_RELU, ASR_SIGMOID } asr_activation;

typedef struct {
    /* Within +-127, and aligned to 4 bytes. Dense: [taps][outputs / 16][inputs / 4][16][4].
     * Depthwise: [taps][outputs]. */
    const int8_t *weights;
    const uint16_t *scales, *biases; /* [outputs], in half precision */
    const uint16_t *lags;            /* [taps]: how far each lies before the last, descending */
    int taps, inputs, outputs;
    int depthwise, signed_inputs;
    int activation; /* an asr_activation */
    int skip;       /* a residual connection around so many layers; only the first has several taps */
    int look_ahead; /* the lag of the tap at offset 0 */
} asr_layer;

typedef struct {
    const asr_layer *layers;
    const float *input_mean, *input_scale; /* [ASR_FEATURES] */
    const float *scaled_log_priors;        /* [the last layer's outputs] */
    int layer_count, units;
    int cues;             /* 1 if the units' scores are followed by the log odds of a number word */
    int softmax;          /* or else independent sigmoids */
    int step;             /* feature frames for each row of scores */
    int first_look_ahead; /* the first layer's last offset, in frames */
    int look_ahead;       /* the whole network's, in frames */
} asr_network;

/* Receives one step's scores, which last only for the call. */
typedef void (*asr_score_sink)(void *context, const float *scores);

typedef struct {
    const asr_network *network;
    asr_processor processor;
    float *values, *rings;
    int batch, started;
    int frames_to_step;  /* until the first layer runs next */
    int steps_to_ignore; /* those that lie before the first frame */
    uint16_t newest[ASR_MOST_LAYERS];
} asr_network_stream;

/* The floats of memory that a stream needs. Up to `batch` frames (1 to ASR_MOST_BATCH) pass through
 * a layer together, while its weights are in the cache; the results do not depend on it. */
size_t asr_network_floats(const asr_network *network, int batch);

void asr_network_init(asr_network_stream *stream, const asr_network *network,
                      asr_processor processor, int batch, float *memory);

/* Takes ASR_FEATURES values for each frame. */
void asr_network_feed(asr_network_stream *stream, const float *features, size_t frames,
                      asr_score_sink sink, void *context);

/* Ends the stream. In all it has then given frames / step rows of scores, rounded up. */
void asr_network_finish(asr_network_stream *stream, asr_score_sink sink, void *context);

#endif
