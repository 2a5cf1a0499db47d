/* The arithmetic that is compiled once for each processor.
 *
 * Each kernels_*.c defines a vector of LANES floats and a few operations on it, then includes the
 * shared lanes_*.h. A lane does just what the portable code does, in the same order, so results
 * are identical as long as the compiler fuses no multiply-adds (-ffp-contract=off). */
#ifndef ASR_KERNELS_H
#define ASR_KERNELS_H

#include "decimator.h"
#include "frontend.h"
#include "network.h"

#if defined(ASR_PORTABLE_ONLY) || !defined(__GNUC__)
#elif defined(__x86_64__)
#define ASR_HAS_AVX
#if __GNUC__ >= 8 || __clang_major__ >= 8
#define ASR_HAS_VNNI
#endif
#elif defined(__aarch64__) && defined(__ARM_NEON) && !defined(__ARM_BIG_ENDIAN)
#define ASR_HAS_NEON
#elif defined(__ARM_FEATURE_SIMD32) && !defined(__ARM_BIG_ENDIAN)
#define ASR_HAS_DSP
#elif defined(__wasm_simd128__)
#define ASR_HAS_WASM
#endif

#ifdef __GNUC__
#define ASR_INLINE static inline __attribute__((always_inline))
#else
#define ASR_INLINE static inline
#endif

/* So that arrays stay in registers at -O2 too. */
#if defined(__wasm__) || (__GNUC__ < 8 && __clang_major__ < 14)
#define ASR_UNROLLED
#elif defined(__x86_64__) || defined(__aarch64__)
#define ASR_UNROLLED _Pragma("GCC unroll 16")
#else
#define ASR_UNROLLED _Pragma("GCC unroll 4")
#endif

#ifdef ASR_HAS_AVX
#define ASR_MOST_LANES 16
#elif defined(ASR_HAS_DSP)
#define ASR_MOST_LANES 1 /* which spares a small chip's stack */
#else
#define ASR_MOST_LANES 8
#endif

#define ASR_PADDED(count) (((count) + ASR_BLOCK - 1) / ASR_BLOCK * ASR_BLOCK)
#define ASR_INPUTS ASR_PADDED(ASR_FEATURES)

/* A layer's latest inputs. A row is one float, the worth of an int8 step, and then the int8s. */
typedef struct {
    float *rows;
    int stride, capacity;
} asr_ring;

static inline int asr_row_after(const asr_ring *ring, int row, int distance)
{
    return row + distance < ring->capacity ? row + distance : row + distance - ring->capacity;
}

/* The network's kernels take several frames at once, as rows of `values`, so that the processor has
 * other work while it waits for one frame's results. */
typedef struct {
    size_t (*decimate)(asr_decimator *decimator, const float *samples, size_t count, float *outputs);
    /* Takes samples that complete at most ASR_MOST_LANES frames, and returns how many. */
    int (*analyse)(asr_frontend *frontend, const float *samples, int count, asr_frame *frames);
    /* Features as the first layer reads them, in rows of ASR_INPUTS. */
    void (*normalize)(const asr_network *network, const float *features, int count, float *values);
    /* Writes the rows of a ring that follow `newest`. */
    void (*quantize)(const float *values, int count, const asr_ring *ring, int newest);
    /* A layer's outputs when its last tap is row `newest`, and then every `distance` rows. */
    void (*apply)(const asr_layer *layer, const asr_ring *ring, int newest, int distance, int count,
                  float *values);
    /* Adds the rows of a ring from `first` on. */
    void (*add_rows)(const asr_ring *ring, int first, int count, float *values);
    /* Turns logits into frame scores, in place. */
    void (*score)(const asr_network *network, int count, float *values);
} asr_kernels;

asr_kernels asr_kernels_for(asr_processor processor);
asr_kernels asr_portable_kernels(void);
asr_kernels asr_tuned_kernels(void);
asr_kernels asr_avx512_kernels(void);
asr_kernels asr_vnni_kernels(void);

#endif
