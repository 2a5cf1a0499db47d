#include "acoustics.h"

#include <string.h>

typedef struct {
    float *scores;
    size_t units, steps;
} score_table;

static void keep_row(void *context, const float *scores)
{
    score_table *table = context;
    memcpy(table->scores + table->steps++ * table->units, scores, table->units * sizeof(float));
}

void asr_acoustics_init(asr_acoustics *acoustics, const asr_network *network,
                        asr_processor processor, float *memory)
{
    asr_frontend_init(&acoustics->frontend, processor);
    asr_network_init(&acoustics->network, network, processor, ASR_ACOUSTICS_BATCH, memory);
}

size_t asr_acoustics_feed(asr_acoustics *acoustics, const float *samples, size_t count, int last,
                          float *scores)
{
    const asr_network *network = acoustics->network.network;
    score_table table = {scores, (size_t)(network->units + network->cues), 0};
    float features[ASR_ACOUSTICS_BATCH * ASR_FEATURES];
    while (count > 0) {
        size_t room = asr_frontend_room(&acoustics->frontend, ASR_ACOUSTICS_BATCH);
        size_t taken = count < room ? count : room;
        size_t frames = asr_frontend_feed(&acoustics->frontend, samples, taken, features);
        asr_network_feed(&acoustics->network, features, frames, keep_row, &table);
        samples += taken, count -= taken;
    }
    if (last) {
        size_t frames = asr_frontend_finish(&acoustics->frontend, features);
        asr_network_feed(&acoustics->network, features, frames, keep_row, &table);
        asr_network_finish(&acoustics->network, keep_row, &table);
    }
    return table.steps;
}

size_t asr_score_clip(const asr_network *network, asr_processor processor, float *memory,
                      const float *samples, size_t count, float *scores)
{
    asr_acoustics acoustics;
    asr_acoustics_init(&acoustics, network, processor, memory);
    return asr_acoustics_feed(&acoustics, samples, count, 1, scores);
}

size_t asr_score_features(const asr_network *network, asr_processor processor, float *memory,
                          const float *features, size_t frames, float *scores)
{
    score_table table = {scores, (size_t)(network->units + network->cues), 0};
    asr_network_stream stream;
    asr_network_init(&stream, network, processor, ASR_ACOUSTICS_BATCH, memory);
    asr_network_feed(&stream, features, frames, keep_row, &table);
    asr_network_finish(&stream, keep_row, &table);
    return table.steps;
}
