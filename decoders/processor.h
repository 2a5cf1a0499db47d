/* Which kernels run. All of them give the same bits; they differ only in speed. */
#ifndef ASR_PROCESSOR_H
#define ASR_PROCESSOR_H

typedef enum {
    ASR_PORTABLE,
    ASR_NEON,
    ASR_DSP,
    ASR_WASM,
    ASR_AVX2, /* each from here on implies those before it, back to this one */
    ASR_AVX512,
    ASR_VNNI
} asr_processor;

/* The fastest that this machine has. One may ask for it, or for one that it implies. */
asr_processor asr_best_processor(void);

#endif
