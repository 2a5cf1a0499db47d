/* The kernels in plain C: the reference for the tuned ones. */
#include "kernels.h"

#if !defined(ASR_HAS_DSP) && !defined(ASR_HAS_WASM) /* where they would only take room */
#include "lanes_scalar.h"

#include "lanes_math.h"

#define GROUP 1 /* the blocks of outputs that `multiply` takes at once */

/* One tap of a dense layer: for each output, the whole-number sum of weight times input. */
static void multiply(const asr_layer *layer, const int8_t *weights, const int8_t *inputs,
                     int blocks, floats *terms)
{
    int32_t sums[ASR_BLOCK * ASR_QUAD] = {0};
    (void)blocks;
    for (int quad = 0; quad < layer->inputs; quad += ASR_QUAD, weights += ASR_BLOCK * ASR_QUAD) {
        int8_t repeated[ASR_BLOCK * ASR_QUAD]; /* so that a compiler can vectorize the products */
        for (int row = 0; row < ASR_BLOCK; row++)
            memcpy(repeated + row * ASR_QUAD, inputs + quad, ASR_QUAD);
        for (int n = 0; n < ASR_BLOCK * ASR_QUAD; n++)
            sums[n] += weights[n] * repeated[n];
    }
    for (int row = 0; row < ASR_BLOCK; row++) {
        const int32_t *four = sums + row * ASR_QUAD;
        terms[row] = (float)(four[0] + four[1] + four[2] + four[3]);
    }
}

#include "lanes_kernels.h"

asr_kernels asr_portable_kernels(void) { return all_kernels(); }
#endif
