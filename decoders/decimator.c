/* The ends of the stream, beyond which lies silence. lanes_decimator.h has the filter. */
#include "decimator.h"

#include <string.h>

#include "kernels.h"

void asr_decimator_init(asr_decimator *decimator, asr_processor processor)
{
    memset(decimator, 0, sizeof *decimator);
    decimator->processor = processor;
    decimator->filled = ASR_DECIMATOR_SPAN / 2;
}

size_t asr_decimator_feed(asr_decimator *decimator, const float *samples, size_t count,
                          float *outputs)
{
    return asr_kernels_for(decimator->processor).decimate(decimator, samples, count, outputs);
}

size_t asr_decimator_finish(asr_decimator *decimator, float *outputs)
{
    const float silence[ASR_DECIMATOR_SPAN / 2] = {0};
    return asr_decimator_feed(decimator, silence, ASR_DECIMATOR_SPAN / 2, outputs);
}
