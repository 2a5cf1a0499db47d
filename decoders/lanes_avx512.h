/* A vector of 16 lanes, with AVX-512 F and BW. */

#define LANES 16
typedef float floats __attribute__((vector_size(64)));
typedef uint32_t bits __attribute__((vector_size(64)));

static inline floats splat(float value) { return _mm512_set1_ps(value); }
static inline floats larger(floats a, floats b) { return _mm512_max_ps(a, b); }
static inline floats smaller(floats a, floats b) { return _mm512_min_ps(a, b); }
static inline float largest_lane(floats values) { return _mm512_reduce_max_ps(values); }
static inline floats to_floats(bits whole) { return _mm512_cvtepi32_ps((__m512i)whole); }

/* vpmaddwd is a cheaper vpmulld if one side's upper halves are 0. A shuffle does that while it
 * widens, but keeps the sign only by leaving the value 256 times too large. */
#define PRODUCT_UNIT (1.0f / 256)

static inline floats products(const int8_t *a, const int8_t *b)
{
    const bits lanes = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    __m512i wide = _mm512_cvtepi8_epi32(_mm_loadu_si128((const void *)a));
    __m512i other = _mm512_shuffle_epi8(_mm512_broadcast_i32x4(_mm_loadu_si128((const void *)b)),
                                        (__m512i)(lanes << 8 | 0x80800080u));
    return _mm512_cvtepi32_ps(_mm512_madd_epi16(wide, other));
}

static inline floats load_halves(const uint16_t *from)
{
    return _mm512_cvtph_ps(_mm256_loadu_si256((const void *)from));
}

static inline floats every_other(const float *from)
{
    const bits places = {0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30};
    return _mm512_permutex2var_ps(_mm512_loadu_ps(from), (__m512i)places,
                                  _mm512_loadu_ps(from + LANES));
}

static inline void store_low_bytes(uint8_t *to, bits values)
{
    _mm_storeu_si128((void *)to, _mm512_cvtepi32_epi8((__m512i)values));
}

static inline void load_columns(const float *rows, int stride, floats *columns)
{
    ASR_UNROLLED
    for (int first = 0; first < LANES; first += 4) {
        floats r[4];
        ASR_UNROLLED
        for (int n = 0; n < 4; n++) {
            const float *row = rows + n * stride + first;
            r[n] = _mm512_broadcast_f32x4(_mm_loadu_ps(row));
            r[n] = _mm512_insertf32x4(r[n], _mm_loadu_ps(row + 4 * stride), 1);
            r[n] = _mm512_insertf32x4(r[n], _mm_loadu_ps(row + 8 * stride), 2);
            r[n] = _mm512_insertf32x4(r[n], _mm_loadu_ps(row + 12 * stride), 3);
        }
        floats low01 = _mm512_unpacklo_ps(r[0], r[1]), high01 = _mm512_unpackhi_ps(r[0], r[1]);
        floats low23 = _mm512_unpacklo_ps(r[2], r[3]), high23 = _mm512_unpackhi_ps(r[2], r[3]);
        columns[first] = _mm512_shuffle_ps(low01, low23, 0x44);
        columns[first + 1] = _mm512_shuffle_ps(low01, low23, 0xEE);
        columns[first + 2] = _mm512_shuffle_ps(high01, high23, 0x44);
        columns[first + 3] = _mm512_shuffle_ps(high01, high23, 0xEE);
    }
}
