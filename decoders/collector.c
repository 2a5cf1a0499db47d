#include "collector.h"

#include <stdlib.h>

static void keep(void *context, const asr_event *event)
{
    asr_collector *collector = context;
    if (collector->count == collector->capacity) {
        const size_t capacity = 2 * (size_t)collector->capacity + 32;
        asr_event *events =
            capacity > INT32_MAX ? NULL : realloc(collector->events, capacity * sizeof *events);
        if (!events) {
            collector->count = ASR_COLLECTOR_NO_MEMORY;
            return;
        }
        collector->events = events;
        collector->capacity = (int32_t)capacity;
    }
    if (collector->count >= 0) collector->events[collector->count++] = *event;
}

asr_collector *asr_collector_new(const asr_task *task, uint32_t first_step)
{
    const size_t bytes = asr_decoder_bytes(task);
    asr_collector *collector = malloc(sizeof *collector + bytes);
    if (!collector) return NULL;
    collector->events = NULL;
    collector->count = collector->capacity = 0;
    if (!asr_decoder_init(&collector->decoder, task, collector + 1, bytes, first_step, keep, collector))
        return collector;
    free(collector);
    return NULL;
}

void asr_collector_free(asr_collector *collector)
{
    free(collector->events);
    free(collector);
}

int asr_collect(asr_collector *collector, const float *rows, size_t steps, float sensitivity,
                int rank)
{
    const asr_task *task = collector->decoder.task;
    const size_t width = (size_t)(task->scoring.units + task->scoring.cues);
    collector->count = 0;
    collector->decoder.sensitivity = sensitivity;
    for (size_t step = 0; step < steps; step++) asr_decoder_step(&collector->decoder, rows + step * width);
    if (rank >= 0) asr_decoder_finish(&collector->decoder, rank);
    return collector->count;
}
