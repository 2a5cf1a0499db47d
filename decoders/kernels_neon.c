/* The kernels for 64-bit Arm with NEON. */
#include "kernels.h"

#ifdef ASR_HAS_NEON
#include <arm_neon.h>
#include <string.h>

#define LANES 4
typedef float32x4_t floats;
typedef uint32x4_t bits;

static inline floats splat(float value) { return vdupq_n_f32(value); }
static inline floats larger(floats a, floats b) { return vmaxnmq_f32(a, b); }
static inline floats smaller(floats a, floats b) { return vminnmq_f32(a, b); }
static inline float largest_lane(floats values) { return vmaxnmvq_f32(values); }
static inline floats to_floats(bits whole) { return vcvtq_f32_u32(whole); }
static inline floats every_other(const float *from) { return vld2q_f32(from).val[0]; }

/* Four bytes, four times over. */
static inline int8x16_t load_quad(const int8_t *from)
{
    int32_t four;
    memcpy(&four, from, sizeof four);
    return vreinterpretq_s8_s32(vdupq_n_s32(four));
}

static inline floats products(const int8_t *a, const int8_t *b)
{
    int16x8_t narrow = vmull_s8(vget_low_s8(load_quad(a)), vget_low_s8(load_quad(b)));
    return vcvtq_f32_s32(vmovl_s16(vget_low_s16(narrow)));
}

static inline floats load_halves(const uint16_t *from)
{
    return vcvt_f32_f16(vreinterpret_f16_u16(vld1_u16(from)));
}

static inline void store_low_bytes(uint8_t *to, bits values)
{
    uint16x4_t halves = vmovn_u32(values);
    uint32_t four = vget_lane_u32(vreinterpret_u32_u8(vmovn_u16(vcombine_u16(halves, halves))), 0);
    memcpy(to, &four, sizeof four);
}

static inline void load_columns(const float *rows, int stride, floats *columns)
{
    float32x4x2_t even = vzipq_f32(vld1q_f32(rows), vld1q_f32(rows + 2 * stride));
    float32x4x2_t odd = vzipq_f32(vld1q_f32(rows + stride), vld1q_f32(rows + 3 * stride));
    for (int half = 0; half < 2; half++) {
        columns[2 * half] = vzip1q_f32(even.val[half], odd.val[half]);
        columns[2 * half + 1] = vzip2q_f32(even.val[half], odd.val[half]);
    }
}

#include "lanes_math.h"

/* Adds to each of four sums the product of its four weights with the quad. */
static inline int32x4_t add_products(int32x4_t sums, int8x16_t tile, int8x16_t quad)
{
#ifdef __ARM_FEATURE_DOTPROD
    return vdotq_s32(sums, tile, quad);
#else
    /* Both sides stay within 127, so a pair of products fits in 16 bits. */
    int16x8_t low = vmull_s8(vget_low_s8(tile), vget_low_s8(quad));
    return vpadalq_s16(sums, vpaddq_s16(low, vmull_high_s8(tile, quad)));
#endif
}

#define GROUP 2

ASR_INLINE void multiply(const asr_layer *layer, const int8_t *weights, const int8_t *inputs,
                         const int blocks, floats *terms)
{
    const ptrdiff_t count = layer->inputs;
    int32x4_t sums[4 * GROUP] = {{0}};
    for (ptrdiff_t n = 0; n < count; n += ASR_QUAD) {
        int8x16_t quad = load_quad(inputs + n);
        ASR_UNROLLED
        for (int part = 0; part < 4 * blocks; part++) {
            const int8_t *block = weights + (part / 4 * count + n) * ASR_BLOCK;
            sums[part] =
                add_products(sums[part], vld1q_s8(block + part % 4 * LANES * ASR_QUAD), quad);
        }
    }
    ASR_UNROLLED
    for (int part = 0; part < 4 * blocks; part++)
        terms[part] = vcvtq_f32_s32(sums[part]);
}

#include "lanes_kernels.h"

asr_kernels asr_tuned_kernels(void) { return all_kernels(); }
#endif
