/* 16 kHz samples to 8 kHz, as a stream. Output n lies at the time of input 2 n. */
#ifndef ASR_DECIMATOR_H
#define ASR_DECIMATOR_H

#include <stddef.h>

#include "processor.h"

#define ASR_DECIMATOR_DELAY 20 /* the most outputs that wait for their look-ahead */
#define ASR_DECIMATOR_SPAN 79  /* the inputs that one output reads */

typedef struct {
    asr_processor processor;
    int filled;
    float samples[ASR_DECIMATOR_SPAN];
} asr_decimator;

void asr_decimator_init(asr_decimator *decimator, asr_processor processor);

/* Writes the outputs that these samples complete, at most (count + 1) / 2, and returns their
 * number. They do not depend on how the input is cut. `outputs` may be `samples`. */
size_t asr_decimator_feed(asr_decimator *decimator, const float *samples, size_t count,
                          float *outputs);

/* Ends the stream, which then has given half as many samples as it took, rounded up. */
size_t asr_decimator_finish(asr_decimator *decimator, float *outputs);

#endif
