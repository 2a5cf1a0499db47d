/* For stages.py. Reads 16 kHz clips (a count, then that many floats) from standard input, and prints
 * the CPU seconds that the path up to each stage takes on them, and the processor's int8 peak. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "asr_decimator.h"
#include "asr_frontend.h"
#include "asr_model.h"
#include "asr_recognizer.h"

#define PASSES 5
#define BATCH ASR_MOST_BATCH
#define MOST_CLIPS 10000

enum { FRONTEND, NETWORK, SEARCH, STAGES };

static float memory[ASR_FASTEST_BYTES / sizeof(float) + 1];
static float features[(BATCH + ASR_DELTA_REACH) * ASR_FEATURES];

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec + 1e-9 * time.tv_nsec;
}

static void drop_scores(void *context, const float *scores) { (void)context, (void)scores; }
static void drop_result(void *context, const asr_result *result) { (void)context, (void)result; }

static void run(int stage, const float *samples, size_t count)
{
    if (stage == SEARCH) {
        const asr_settings settings = {16000, 0, NULL, 0};
        asr_recognizer *recognizer;
        asr_recognizer_start_with(&recognizer, memory, sizeof memory, drop_result, NULL, &settings);
        asr_recognizer_feed_floats(recognizer, samples, count);
        asr_recognizer_finish(recognizer);
        return;
    }
    asr_decimator decimator;
    asr_frontend frontend;
    asr_network_stream network;
    float halved[BATCH * ASR_HOP];
    asr_decimator_init(&decimator, asr_best_processor());
    asr_frontend_init(&frontend, asr_best_processor());
    asr_network_init(&network, &asr_model_network, asr_best_processor(), BATCH, memory);
    for (size_t taken = 1; taken > 0; samples += taken, count -= taken) {
        taken = count < 2 * BATCH * ASR_HOP ? count : 2 * BATCH * ASR_HOP;
        const size_t kept = taken ? asr_decimator_feed(&decimator, samples, taken, halved)
                                  : asr_decimator_finish(&decimator, halved);
        size_t frames = asr_frontend_feed(&frontend, halved, kept, features);
        if (!taken)
            frames += asr_frontend_finish(&frontend, features + frames * ASR_FEATURES);
        if (stage == NETWORK)
            asr_network_feed(&network, features, frames, drop_scores, NULL);
    }
    asr_network_finish(&network, drop_scores, NULL);
}

/* The network's time for a second of the clips joined, so that no ends are padded. */
static double steady_seconds(float *const *clips, const uint32_t *counts, int total)
{
    double seconds = 0, frames = 0;
    asr_decimator decimator;
    asr_frontend frontend;
    asr_network_stream network;
    asr_decimator_init(&decimator, asr_best_processor());
    asr_frontend_init(&frontend, asr_best_processor());
    asr_network_init(&network, &asr_model_network, asr_best_processor(), BATCH, memory);
    size_t held = 0;
    for (int clip = 0; clip < total; clip++)
        for (size_t at = 0; at + 2 * ASR_HOP <= counts[clip]; at += 2 * ASR_HOP) {
            float halved[ASR_HOP];
            const size_t kept = asr_decimator_feed(&decimator, clips[clip] + at, 2 * ASR_HOP, halved);
            held += asr_frontend_feed(&frontend, halved, kept, features + held * ASR_FEATURES);
            if (held < BATCH)
                continue;
            double least = 1e9;
            for (int pass = 0; pass < PASSES; pass++) {
                const double started = now();
                asr_network_feed(&network, features, held, drop_scores, NULL);
                const double taken = now() - started;
                least = taken < least ? taken : least;
            }
            seconds += least, frames += held, held = 0;
        }
    return seconds * ASR_SAMPLE_RATE / (frames * ASR_HOP);
}

#define TWELVE_TIMES(instructions)                                                            \
    __asm__ volatile(".irp n,3,4,5,6,7,8,9,10,11,12,13,14\n" instructions "\n.endr" ::: "xmm2", \
                     "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", "xmm9", "xmm10", "xmm11",  \
                     "xmm12", "xmm13", "xmm14", "xmm15")
#define THREE_INSTRUCTIONS(v)                                                                  \
    TWELVE_TIMES("vpmaddubsw %%" v "0, %%" v "1, %%" v "2\n vpmaddwd %%" v "0, %%" v "1, %%" v \
                 "15\n vpaddd %%" v "0, %%" v "1, %%" v "\\n")

/* Multiply-adds a second with nothing to load or wait for. Before VNNI, it takes three instructions
 * to make one for each byte of a vector. */
static double int8_peak(asr_processor kernels)
{
    double best = 0;
#ifdef __x86_64__
    const int rounds = 100000;
    for (int pass = 0; pass < 20 * PASSES && kernels != ASR_PORTABLE; pass++) {
        const double started = now();
        for (int round = 0; round < rounds; round++) {
            if (kernels == ASR_VNNI)
                TWELVE_TIMES("vpdpbusd %%zmm0, %%zmm1, %%zmm\\n");
            else if (kernels == ASR_AVX512)
                THREE_INSTRUCTIONS("zmm");
            else
                THREE_INSTRUCTIONS("ymm");
        }
        const double rate = 12.0 * (kernels == ASR_AVX2 ? 32 : 64) * rounds / (now() - started);
        best = rate > best ? rate : best;
    }
#endif
    return best;
}

int main(void)
{
    static float *clips[MOST_CLIPS];
    static uint32_t counts[MOST_CLIPS];
    static double each_best[STAGES][MOST_CLIPS], best[STAGES];
    int total = 0;
    for (; total < MOST_CLIPS && fread(counts + total, sizeof *counts, 1, stdin) == 1; total++) {
        clips[total] = malloc(counts[total] * sizeof(float));
        if (fread(clips[total], sizeof(float), counts[total], stdin) != counts[total])
            return 1;
    }
    for (int pass = 0; pass < PASSES; pass++)
        for (int stage = 0; stage < STAGES; stage++)
            for (int clip = 0; clip < total; clip++) {
                double started = now(), *least = &each_best[stage][clip];
                run(stage, clips[clip], counts[clip]);
                double seconds = now() - started;
                *least = pass == 0 || seconds < *least ? seconds : *least;
                best[stage] += pass == PASSES - 1 ? *least : 0;
            }
    printf("frontend %g\nnetwork %g\nsearch %g\nsteady %g\npeak %g\n", best[FRONTEND], best[NETWORK],
           best[SEARCH], steady_seconds(clips, counts, total), int8_peak(asr_best_processor()));
    return 0;
}
