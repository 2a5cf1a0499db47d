/* A half-band filter that keeps every other output. Each lane is one output.
 *
 * Its middle tap is a half, and of the others every second one is 0. So the rest read only the
 * even places of the signal, which are gathered first. */

#define SIDE_TAPS ASR_DECIMATOR_DELAY
#define RUN_VECTORS 4 /* sums that do not wait for each other */
#define RUN (RUN_VECTORS * LANES)
#define ROUND_OUTPUTS (8 * RUN)

/* Writes `count` outputs, rounded up to whole runs. */
static void filter_half_band(const float *signal, int count, float *outputs)
{
    float gathered[ROUND_OUTPUTS + 2 * SIDE_TAPS + LANES];
    for (int n = 0; n < (count + RUN - 1) / RUN * RUN + 2 * SIDE_TAPS; n += LANES)
        store(gathered + n, every_other(signal + 2 * n));
    for (int first = 0; first < count; first += RUN) {
        floats sums[RUN_VECTORS];
        ASR_UNROLLED
        for (int n = 0; n < RUN_VECTORS; n++)
            sums[n] = every_other(signal + 2 * (first + n * LANES) + ASR_DECIMATOR_SPAN / 2) * 0.5f;
        for (int tap = 0; tap < SIDE_TAPS; tap++) {
            const float *early = gathered + first + tap;
            const float *late = gathered + first + 2 * SIDE_TAPS - 1 - tap;
            ASR_UNROLLED
            for (int n = 0; n < RUN_VECTORS; n++)
                sums[n] += (load(early + n * LANES) + load(late + n * LANES)) * HALF_BAND[tap];
        }
        ASR_UNROLLED
        for (int n = 0; n < RUN_VECTORS; n++)
            store(outputs + first + n * LANES, sums[n]);
    }
}

static size_t decimate(asr_decimator *decimator, const float *samples, size_t count, float *outputs)
{
    enum { ROOM = 2 * ROUND_OUTPUTS + ASR_DECIMATOR_SPAN - 1, SPARE = 2 * (RUN + LANES) };
    float signal[ROOM + SPARE], filtered[ROUND_OUTPUTS];
    size_t filled = (size_t)decimator->filled, made = 0;
    memcpy(signal, decimator->samples, sizeof decimator->samples);
    while (count > 0) {
        const size_t taken = count < ROOM - filled ? count : ROOM - filled;
        memcpy(signal + filled, samples, taken * sizeof(float));
        samples += taken, count -= taken, filled += taken;
        if (filled < ASR_DECIMATOR_SPAN)
            break;
        const size_t ready = (filled - ASR_DECIMATOR_SPAN) / 2 + 1;
        memset(signal + filled, 0, SPARE * sizeof(float));
        filter_half_band(signal, (int)ready, filtered);
        memcpy(outputs + made, filtered, ready * sizeof(float));
        made += ready, filled -= 2 * ready;
        memmove(signal, signal + 2 * ready, filled * sizeof(float));
    }
    memcpy(decimator->samples, signal, sizeof decimator->samples);
    decimator->filled = (int)filled;
    return made;
}
