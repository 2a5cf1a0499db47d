/* What recognizer.mjs calls besides the recognizer's own functions, and how it is called back. */
#include <wasm_simd128.h>

#include "recognizer.h"

#define EXPORTED(name) __attribute__((export_name(name)))
#define IMPORTED(name) __attribute__((import_module("listeners"), import_name(name)))

IMPORTED("result")
void hand_result(const asr_result *result, int kind, const char *word, const char *digits,
                 const char *intent, const char *written, uint32_t start_ms, uint32_t end_ms,
                 uint32_t time_ms, float confidence);
IMPORTED("turn") void hand_turn(void *context, asr_turn_event event, uint32_t time_ms, const char *text);

extern char __heap_base[];

EXPORTED("about") const char *about(void) { return ${about}; }
EXPORTED("free_memory") char *free_memory(void) { return __heap_base; }
EXPORTED("stream_bytes") size_t stream_bytes(void) { return ASR_FASTEST_BYTES; }

static void on_result(void *context, const asr_result *result)
{
    (void)context;
    hand_result(result, (int)result->kind, result->word, result->digits, result->intent,
                result->written, result->start_ms, result->end_ms, result->time_ms, result->confidence);
}

EXPORTED("start")
asr_recognizer *start(void *memory, uint32_t sample_rate, int find, int events, uint32_t no_input_ms)
{
    const asr_settings settings = {sample_rate, find, events ? hand_turn : NULL, no_input_ms};
    asr_recognizer *recognizer;
    asr_recognizer_start_with(&recognizer, memory, ASR_FASTEST_BYTES, on_result, NULL, &settings);
    return recognizer;
}

EXPORTED("slot") size_t slot(const asr_result *result, int index, char *value, size_t capacity)
{
    return asr_result_slot(result, asr_slot_names[index], value, capacity);
}

/* A polyphase filter to 8 kHz, whose taps are a multiple of 16. The first output reads from
 * `samples` on, and lies `place` 8,000ths of a sample later than phase 0 does. */
EXPORTED("resample")
void resample(const float *filters, int phases, int taps, const float *samples, int rate, int place,
              int count, float *outputs)
{
    for (; count > 0; count--, place += rate, samples += place / 8000, place %= 8000) {
        const float *filter = filters + place * phases / 8000 * taps;
        __f32x4 sums[4] = {{0}};
        for (int n = 0; n < taps; n += 16)
#pragma unroll
            for (int part = 0; part < 4; part++)
                sums[part] += (__f32x4)wasm_v128_load(samples + n + 4 * part) *
                              (__f32x4)wasm_v128_load(filter + n + 4 * part);
        const __f32x4 four = sums[0] + sums[1] + (sums[2] + sums[3]);
        *outputs++ = four[0] + four[1] + (four[2] + four[3]);
    }
}
