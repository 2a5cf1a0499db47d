/* The frontend and the network joined, with whole arrays of scores as results. For Python. */
#ifndef ASR_ACOUSTICS_H
#define ASR_ACOUSTICS_H

#include "frontend.h"
#include "network.h"

#define ASR_ACOUSTICS_BATCH 80 /* whole vectors of frames, and whole tiles of steps */

typedef struct {
    asr_frontend frontend;
    asr_network_stream network;
} asr_acoustics;

/* `memory` has asr_network_floats(network, ASR_ACOUSTICS_BATCH) floats. */
void asr_acoustics_init(asr_acoustics *acoustics, const asr_network *network,
                        asr_processor processor, float *memory);

/* Each function writes units + cues scores for each step that it completes, and returns the steps. */

/* With `last`, the stream ends after these samples. */
size_t asr_acoustics_feed(asr_acoustics *acoustics, const float *samples, size_t count, int last,
                          float *scores);

size_t asr_score_clip(const asr_network *network, asr_processor processor, float *memory,
                      const float *samples, size_t count, float *scores);

size_t asr_score_features(const asr_network *network, asr_processor processor, float *memory,
                          const float *features, size_t frames, float *scores);

#endif
