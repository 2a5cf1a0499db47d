/* The kernels for Arm's DSP instructions, as on the Cortex-M4 and M7: two multiply-adds at once.
 * They are in assembly, because GCC has had intrinsics for them only since version 10. */
#include "kernels.h"

#ifdef ASR_HAS_DSP
#include "lanes_scalar.h"

#include "lanes_math.h"

/* Four int8s as two pairs of int16s: the even ones, and the odd ones. */
typedef struct {
    int32_t even, odd;
} widened;

ASR_INLINE widened widen(const int8_t *from)
{
    int32_t four;
    widened pairs;
    __builtin_memcpy(&four, __builtin_assume_aligned(from, 4), sizeof four);
    __asm__("sxtb16 %0, %1" : "=r"(pairs.even) : "r"(four));
    __asm__("sxtb16 %0, %1, ror #8" : "=r"(pairs.odd) : "r"(four));
    return pairs;
}

ASR_INLINE int32_t add_products(int32_t sum, const int8_t *weights, widened quad)
{
    widened row = widen(weights);
    __asm__("smlad %0, %1, %2, %0" : "+r"(sum) : "r"(row.even), "r"(quad.even));
    __asm__("smlad %0, %1, %2, %0" : "+r"(sum) : "r"(row.odd), "r"(quad.odd));
    return sum;
}

/* Four outputs at a time, which is what the registers hold. */
static __attribute__((noinline)) void multiply_four(const int8_t *weights, const int8_t *inputs,
                                                    const int8_t *end, floats *terms)
{
    int32_t a = 0, b = 0, c = 0, d = 0;
    do {
        widened quad = widen(inputs);
        a = add_products(a, weights, quad);
        b = add_products(b, weights + ASR_QUAD, quad);
        c = add_products(c, weights + 2 * ASR_QUAD, quad);
        d = add_products(d, weights + 3 * ASR_QUAD, quad);
        weights += ASR_BLOCK * ASR_QUAD, inputs += ASR_QUAD;
    } while (inputs != end);
    terms[0] = (float)a, terms[1] = (float)b, terms[2] = (float)c, terms[3] = (float)d;
}

#define GROUP 1

ASR_INLINE void multiply(const asr_layer *layer, const int8_t *weights, const int8_t *inputs,
                         int blocks, floats *terms)
{
    (void)blocks;
    ASR_UNROLLED
    for (int first = 0; first < ASR_BLOCK; first += 4)
        multiply_four(weights + first * ASR_QUAD, inputs, inputs + layer->inputs, terms + first);
}

#include "lanes_kernels.h"

asr_kernels asr_tuned_kernels(void) { return all_kernels(); }
#endif
