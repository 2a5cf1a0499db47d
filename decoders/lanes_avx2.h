/* A vector of 8 lanes, with AVX2. */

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

#define HAS_ROUND_BLOCK /* in place of the one in lanes_network.h */
static inline void round_block(uint8_t *to, const float *from, float gain)
{
    __m256i words = _mm256_packs_epi32(_mm256_cvtps_epi32(_mm256_loadu_ps(from) * gain),
                                       _mm256_cvtps_epi32(_mm256_loadu_ps(from + LANES) * gain));
    __m128i low = _mm256_castsi256_si128(words), high = _mm256_extracti128_si256(words, 1);
    _mm_storeu_si128((void *)to, _mm_shuffle_epi32(_mm_packs_epi16(low, high), _MM_SHUFFLE(3, 1, 2, 0)));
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
