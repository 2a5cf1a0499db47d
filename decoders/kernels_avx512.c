/* The kernels for x86-64 with AVX-512 F and BW. Like those for AVX2, they need no compiler flag. */
#include "kernels.h"

#ifdef ASR_HAS_AVX
#include <immintrin.h>
#include <string.h>

#ifdef __clang__
#pragma clang attribute push(__attribute__((target("avx512bw"))), apply_to = function)
#else
#pragma GCC target("avx512bw")
#endif

#include "lanes_avx512.h"

#include "lanes_math.h"

#define GROUP 5

/* As in kernels_avx2.c, but a masked subtraction stands in for vpsignb, which AVX-512 lacks. */
ASR_INLINE void add_products(const int8_t *weights, const int8_t *inputs, ptrdiff_t count,
                             const int blocks, const int is_signed, bits *sums)
{
    for (ptrdiff_t n = 0; n < count; n += ASR_QUAD) {
        int32_t four;
        memcpy(&four, inputs + n, sizeof four);
        __m512i quad = _mm512_set1_epi32(four), sizes = is_signed ? _mm512_abs_epi8(quad) : quad;
        __mmask64 negative = _mm512_movepi8_mask(quad);
        ASR_UNROLLED
        for (int block = 0; block < blocks; block++) {
            __m512i tile = _mm512_loadu_si512(weights + (block * count + n) * ASR_BLOCK);
            if (is_signed)
                tile = _mm512_mask_sub_epi8(tile, negative, _mm512_setzero_si512(), tile);
            sums[block] +=
                (bits)_mm512_madd_epi16(_mm512_maddubs_epi16(sizes, tile), _mm512_set1_epi16(1));
        }
    }
}

ASR_INLINE void multiply(const asr_layer *layer, const int8_t *weights, const int8_t *inputs,
                         const int blocks, floats *terms)
{
    bits sums[GROUP] = {{0}};
    if (layer->signed_inputs)
        add_products(weights, inputs, layer->inputs, blocks, 1, sums);
    else
        add_products(weights, inputs, layer->inputs, blocks, 0, sums);
    ASR_UNROLLED
    for (int block = 0; block < blocks; block++)
        terms[block] = to_floats(sums[block]);
}

#include "lanes_kernels.h"

asr_kernels asr_avx512_kernels(void) { return all_kernels(); }

#ifdef __clang__
#pragma clang attribute pop
#endif
#endif
