#include "kernels.h"

#define HAS __builtin_cpu_supports

asr_processor asr_best_processor(void)
{
#if defined(ASR_HAS_AVX)
    /* A virtual machine may hide any one of these, and a compiler takes AVX2 to mean them all. */
    if (!(HAS("ssse3") && HAS("sse4.1") && HAS("sse4.2") && HAS("popcnt") && HAS("avx") &&
          HAS("avx2")))
        return ASR_PORTABLE;
    if (!(HAS("avx512f") && HAS("avx512bw")))
        return ASR_AVX2;
#ifdef ASR_HAS_VNNI
    if (HAS("avx512vnni"))
        return ASR_VNNI;
#endif
    return ASR_AVX512;
#elif defined(ASR_HAS_NEON)
    return ASR_NEON;
#elif defined(ASR_HAS_DSP)
    return ASR_DSP;
#elif defined(ASR_HAS_WASM)
    return ASR_WASM;
#else
    return ASR_PORTABLE;
#endif
}

asr_kernels asr_kernels_for(asr_processor processor)
{
    (void)processor;
#if defined(ASR_HAS_DSP) || defined(ASR_HAS_WASM)
    return asr_tuned_kernels();
#elif defined(ASR_HAS_AVX) || defined(ASR_HAS_NEON)
#ifdef ASR_HAS_VNNI
    if (processor == ASR_VNNI)
        return asr_vnni_kernels();
#endif
#ifdef ASR_HAS_AVX
    if (processor == ASR_AVX512)
        return asr_avx512_kernels();
#endif
    return processor == ASR_PORTABLE ? asr_portable_kernels() : asr_tuned_kernels();
#else
    return asr_portable_kernels();
#endif
}
