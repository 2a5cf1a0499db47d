/* A vector of one lane, in plain C. */

#define LANES 1
typedef float floats;
typedef uint32_t bits;

ASR_INLINE floats splat(float value) { return value; }
ASR_INLINE floats larger(floats a, floats b) { return a > b ? a : b; }
ASR_INLINE floats smaller(floats a, floats b) { return a < b ? a : b; }
ASR_INLINE float largest_lane(floats values) { return values; }
/* For whole numbers below 2^31. */
ASR_INLINE floats to_floats(bits whole) { return (float)(int32_t)whole; }
ASR_INLINE floats products(const int8_t *a, const int8_t *b) { return (float)(*a * *b); }
ASR_INLINE floats every_other(const float *from) { return *from; }
ASR_INLINE void store_low_bytes(uint8_t *to, bits values) { *to = (uint8_t)values; }

ASR_INLINE floats load_halves(const uint16_t *from)
{
#if defined(ASR_HAS_DSP) && defined(__ARM_FP) && __ARM_FP & 2
    float value;
    __asm__("vmov %0, %1\n vcvtb.f32.f16 %0, %0" : "=t"(value) : "r"(*from));
    return value;
#else
    /* A finite half-precision number is a float with a shorter exponent. */
    union {
        uint32_t pattern;
        float value;
    } shifted = {(uint32_t)(*from & 0x8000) << 16 | (uint32_t)(*from & 0x7FFF) << 13};
    return shifted.value * 0x1p112f;
#endif
}

/* Lane l of columns[c] becomes rows[l * stride + c], for LANES columns. */
ASR_INLINE void load_columns(const float *rows, int stride, floats *columns)
{
    (void)stride;
    *columns = *rows;
}
