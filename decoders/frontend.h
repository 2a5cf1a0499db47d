/* 8 kHz samples to 13 MFCCs and their deltas, every 10 ms, as a stream. */
#ifndef ASR_FRONTEND_H
#define ASR_FRONTEND_H

#include <stddef.h>

#include "processor.h"

#define ASR_SAMPLE_RATE 8000
#define ASR_FRAME 128
#define ASR_HOP 80
#define ASR_BINS 64
#define ASR_BANDS 20
#define ASR_CEPSTRA 13
#define ASR_FEATURES 26
#define ASR_DELTA_REACH 2
#define ASR_DELTA_HISTORY 4
#define ASR_FRAME_VALUES 16

typedef struct {
    float values[ASR_FRAME_VALUES]; /* the cepstra, then the logarithm of the level */
} asr_frame;

typedef struct {
    asr_processor processor;
    float samples[ASR_FRAME]; /* pre-emphasized */
    float previous_sample;
    int filled;
    int met_bad_samples;
    float level;
    asr_frame history[ASR_DELTA_HISTORY]; /* oldest first */
    int pending;                          /* frames that wait for their look-ahead */
} asr_frontend;

void asr_frontend_init(asr_frontend *frontend, asr_processor processor);

/* Takes samples (full scale is 1) and writes ASR_FEATURES values for each frame that they
 * complete, at most count / ASR_HOP frames, rounded up. Returns the number of frames.
 * A sample that is not finite, or is 2^32 or more, counts as 0 and sets `met_bad_samples`. */
size_t asr_frontend_feed(asr_frontend *frontend, const float *samples, size_t count,
                         float *features);

/* The number of samples that would complete exactly `frames` more frames, at least 1. */
size_t asr_frontend_room(const asr_frontend *frontend, int frames);

/* Ends the stream: writes the last frames, at most ASR_DELTA_REACH, and returns their number. */
size_t asr_frontend_finish(asr_frontend *frontend, float *features);

#endif
