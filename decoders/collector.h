/* A decoder whose events gather in a growing array. For Python, which pays for each call. */
#ifndef ASR_COLLECTOR_H
#define ASR_COLLECTOR_H

#include "decoder.h"

#define ASR_COLLECTOR_NO_MEMORY -3

typedef struct {
    asr_decoder decoder;
    asr_event *events;
    int32_t count, capacity;
} asr_collector;

/* NULL if there is no memory, or the task is bad. */
asr_collector *asr_collector_new(const asr_task *task, uint32_t first_step);
void asr_collector_free(asr_collector *collector);

/* Feeds `steps` rows, and then finishes at `rank` unless that is negative. Returns how many
 * `events` that made, or an error. */
int asr_collect(asr_collector *collector, const float *rows, size_t steps, float sensitivity,
                int rank);

#endif
