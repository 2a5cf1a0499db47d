/* The kernels for x86-64 with AVX2. The file asks for the instructions itself, so it needs no
 * compiler flag, and asr_best_processor decides at run time whether it is used. */
#include "kernels.h"

#ifdef ASR_HAS_AVX
#include <immintrin.h>
#include <string.h>

#ifdef __clang__
#pragma clang attribute push(__attribute__((target("avx2"))), apply_to = function)
#else
#pragma GCC target("avx2")
#endif

#define LANES 8
typedef float floats __attribute__((vector_size(32)));
typedef uint32_t bits __attribute__((vector_size(32)));

static inline floats splat(float value) { return _mm256_set1_ps(value); }
static inline floats larger(floats a, floats b) { return _mm256_max_ps(a, b); }
static inline floats smaller(floats a, floats b) { return _mm256_min_ps(a, b); }
static inline floats to_floats(bits whole) { return _mm256_cvtepi32_ps((__m256i)whole); }

static inline float largest_lane(floats values)
{
    __m128 four = _mm_max_ps(_mm256_castps256_ps128(values), _mm256_extractf128_ps(values, 1));
    __m128 two = _mm_max_ps(four, _mm_movehl_ps(four, four));
    return _mm_cvtss_f32(_mm_max_ss(two, _mm_movehdup_ps(two)));
}

static inline floats products(const int8_t *a, const int8_t *b)
{
    __m256i wide = _mm256_cvtepi8_epi32(_mm_loadl_epi64((const void *)a));
    __m256i other = _mm256_cvtepi8_epi32(_mm_loadl_epi64((const void *)b));
    return _mm256_cvtepi32_ps(_mm256_mullo_epi32(wide, other));
}

/* Without F16C, which a virtual machine may hide and older compilers cannot ask about. */
static inline floats load_halves(const uint16_t *from)
{
    bits wide = (bits)_mm256_cvtepi16_epi32(_mm_loadu_si128((const void *)from));
    return (floats)(wide << 13 & 0x8FFFE000u) * 0x1p112f;
}

static inline floats every_other(const float *from)
{
    floats mixed = _mm256_shuffle_ps(_mm256_loadu_ps(from), _mm256_loadu_ps(from + LANES), 0x88);
    return (floats)_mm256_permute4x64_pd((__m256d)mixed, 0xD8);
}

static inline void store_low_bytes(uint8_t *to, bits values)
{
    __m256i packed = _mm256_shuffle_epi8((__m256i)values, _mm256_set1_epi32(0x0C080400));
    __m128i low = _mm256_castsi256_si128(packed), high = _mm256_extracti128_si256(packed, 1);
    _mm_storel_epi64((void *)to, _mm_unpacklo_epi32(low, high));
}

static inline void load_columns(const float *rows, int stride, floats *columns)
{
    for (int half = 0; half < LANES; half += 4) {
        floats r[4];
        for (int n = 0; n < 4; n++) {
            const float *row = rows + n * stride + half;
            r[n] = _mm256_insertf128_ps(_mm256_castps128_ps256(_mm_loadu_ps(row)),
                                        _mm_loadu_ps(row + 4 * stride), 1);
        }
        floats low01 = _mm256_unpacklo_ps(r[0], r[1]), high01 = _mm256_unpackhi_ps(r[0], r[1]);
        floats low23 = _mm256_unpacklo_ps(r[2], r[3]), high23 = _mm256_unpackhi_ps(r[2], r[3]);
        columns[half] = _mm256_shuffle_ps(low01, low23, 0x44);
        columns[half + 1] = _mm256_shuffle_ps(low01, low23, 0xEE);
        columns[half + 2] = _mm256_shuffle_ps(high01, high23, 0x44);
        columns[half + 3] = _mm256_shuffle_ps(high01, high23, 0xEE);
    }
}

#include "lanes_math.h"

#define GROUP 5 /* as many as the registers hold, at two vectors each */

/* vpmaddubsw wants one side unsigned, and saturates at 32,767. Both sides stay within 127, so a
 * pair of products reaches only 32,258; an input's sign, if it has one, moves to the weight. */
ASR_INLINE void add_products(const int8_t *weights, const int8_t *inputs, ptrdiff_t count,
                             const int blocks, const int is_signed, bits *sums)
{
    for (ptrdiff_t n = 0; n < count; n += ASR_QUAD) {
        int32_t four;
        memcpy(&four, inputs + n, sizeof four);
        __m256i quad = _mm256_set1_epi32(four), sizes = is_signed ? _mm256_abs_epi8(quad) : quad;
        ASR_UNROLLED
        for (int half = 0; half < 2 * blocks; half++) {
            const int8_t *block = weights + (half / 2 * count + n) * ASR_BLOCK;
            __m256i tile = _mm256_loadu_si256((const void *)(block + half % 2 * LANES * ASR_QUAD));
            if (is_signed)
                tile = _mm256_sign_epi8(tile, quad);
            sums[half] +=
                (bits)_mm256_madd_epi16(_mm256_maddubs_epi16(sizes, tile), _mm256_set1_epi16(1));
        }
    }
}

ASR_INLINE void multiply(const asr_layer *layer, const int8_t *weights, const int8_t *inputs,
                         const int blocks, floats *terms)
{
    bits sums[2 * GROUP];
    ASR_UNROLLED
    for (int half = 0; half < 2 * blocks; half++)
        sums[half] = bits_of(splat(0));
    if (layer->signed_inputs)
        add_products(weights, inputs, layer->inputs, blocks, 1, sums);
    else
        add_products(weights, inputs, layer->inputs, blocks, 0, sums);
    ASR_UNROLLED
    for (int half = 0; half < 2 * blocks; half++)
        terms[half] = to_floats(sums[half]);
}

#include "lanes_kernels.h"

asr_kernels asr_tuned_kernels(void) { return all_kernels(); }

#ifdef __clang__
#pragma clang attribute pop
#endif
#endif
