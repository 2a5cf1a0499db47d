/* Loads, stores, logarithm and exponential for any number of lanes. libm's would be slower, and
 * would round differently from one system to the next. */

#include <string.h>

#define VALUE_LIMIT 1e12f /* keeps every sum finite, whatever the weights */
#define BLOCK_VECTORS (ASR_BLOCK / LANES)
#define LN_2 0.69314718f
/* Adding this rounds a small float to a whole number, and leaves that in the low bits. */
#define ROUNDER 12582912.0f
#define ROUNDER_BITS 0x4B400000u

ASR_INLINE floats load(const float *from)
{
    floats values;
    memcpy(&values, from, sizeof values);
    return values;
}

ASR_INLINE void store(float *to, floats values) { memcpy(to, &values, sizeof values); }

ASR_INLINE bits bits_of(floats values)
{
    bits pattern;
    memcpy(&pattern, &values, sizeof pattern);
    return pattern;
}

ASR_INLINE floats from_bits(bits pattern)
{
    floats values;
    memcpy(&values, &pattern, sizeof values);
    return values;
}

ASR_INLINE floats magnitude(floats values)
{
#if LANES == 1 && defined(__GNUC__)
    return __builtin_fabsf(values);
#else
    return from_bits(bits_of(values) & 0x7FFFFFFFu);
#endif
}

ASR_INLINE floats clamp(floats values, float low, float high)
{
    return smaller(larger(values, splat(low)), splat(high));
}

/* For positive x = m 2^e, with m within a factor of sqrt(2) of 1: the series of atanh. */
ASR_INLINE floats logarithm(floats x)
{
    const uint32_t one = 0x3F800000u, root_half = 0x3F3504F3u;
    bits shifted = bits_of(x) + (one - root_half);
    floats m = from_bits((shifted & 0x007FFFFFu) + root_half),
           e = to_floats(shifted >> 23) - 127.0f;
    floats s = (m - 1.0f) / (m + 1.0f), square = s * s;
    floats series = ((square * (2.0f / 7) + 2.0f / 5) * square + 2.0f / 3) * square + 2.0f;
    return e * LN_2 + s * series;
}

/* For x = e ln 2 + r: Taylor's series in r, good to 3 parts in a million. It levels off at +-60. */
ASR_INLINE floats exponential(floats x)
{
    x = clamp(x, -60, 60);
    bits biased = bits_of(x * (1 / LN_2) + ROUNDER) - (ROUNDER_BITS - 127u);
    floats r = x - (to_floats(biased) - 127.0f) * LN_2;
    floats series = (((r * (1.0f / 120) + 1.0f / 24) * r + 1.0f / 6) * r + 0.5f) * r + 1.0f;
    return (series * r + 1.0f) * from_bits(biased << 23);
}
