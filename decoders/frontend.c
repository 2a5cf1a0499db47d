/* The stream of frames, and their deltas. lanes_frontend.h makes the cepstra. */
#include "frontend.h"

#include <string.h>

#include "kernels.h"

#define ROOT_OF_BANDS 4.47213595f

void asr_frontend_init(asr_frontend *frontend, asr_processor processor)
{
    memset(frontend, 0, sizeof *frontend);
    frontend->processor = processor;
}

/* The features of the middle one of five frames. */
static void write_features(const asr_frame *restrict five, float *restrict features)
{
    memcpy(features, five[2].values, ASR_CEPSTRA * sizeof(float));
    for (int k = 0; k < ASR_CEPSTRA; k++)
        features[ASR_CEPSTRA + k] = 0.1f * (five[3].values[k] - five[1].values[k]) +
                                    0.2f * (five[4].values[k] - five[0].values[k]);
    /* Only the static energy is normalized, so its delta still shows an onset. */
    features[0] -= ROOT_OF_BANDS * five[2].values[ASR_CEPSTRA];
}

size_t asr_frontend_room(const asr_frontend *frontend, int frames)
{
    return (size_t)(ASR_FRAME + (frames - 1) * ASR_HOP - frontend->filled);
}

size_t asr_frontend_feed(asr_frontend *frontend, const float *samples, size_t count,
                         float *features)
{
    const asr_kernels kernels = asr_kernels_for(frontend->processor);
    asr_frame frames[ASR_DELTA_HISTORY + ASR_MOST_LANES], *fresh = frames + ASR_DELTA_HISTORY;
    size_t written = 0;
    while (count > 0) {
        /* Up to the end of a frame, so that each round fills every lane just once. */
        size_t taken = asr_frontend_room(frontend, ASR_MOST_LANES);
        taken = count < taken ? count : taken;
        int made = kernels.analyse(frontend, samples, (int)taken, fresh);
        samples += taken, count -= taken;
        if (made == 0)
            break;
        for (int n = 0; n < ASR_DELTA_HISTORY; n++)
            frames[n] = frontend->pending ? frontend->history[n] : fresh[0];
        for (int n = 0; n < made; n++) {
            if (frontend->pending < ASR_DELTA_REACH)
                frontend->pending++;
            else
                write_features(frames + n, features + ASR_FEATURES * written++);
        }
        memcpy(frontend->history, frames + made, sizeof frontend->history);
    }
    return written;
}

size_t asr_frontend_finish(asr_frontend *frontend, float *features)
{
    asr_frame frames[ASR_DELTA_HISTORY + ASR_DELTA_REACH];
    size_t written = 0;
    for (int n = 0; n < ASR_DELTA_HISTORY + ASR_DELTA_REACH; n++)
        frames[n] = frontend->history[n < ASR_DELTA_HISTORY ? n : ASR_DELTA_HISTORY - 1];
    for (int n = ASR_DELTA_REACH - frontend->pending; n < ASR_DELTA_REACH; n++)
        write_features(frames + n, features + ASR_FEATURES * written++);
    frontend->pending = 0;
    return written;
}
