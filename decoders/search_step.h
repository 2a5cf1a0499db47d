/* One step within one arc: each state keeps its token or takes that of the state before, and adds
 * its unit's score and `bonus`. It returns the best score. Both forms give the same bits. */
#include <string.h>

#if defined(__GNUC__) && !defined(ASR_PORTABLE_ONLY) \
    && (defined(__SSE2__) || defined(__ARM_NEON) || defined(__wasm_simd128__))

typedef int16_t lanes __attribute__((vector_size(2 * ASR_ARC_STATES)));

static inline lanes load_lanes(const void *from)
{
    lanes values;
    memcpy(&values, from, sizeof values);
    return values;
}

static inline void store_lanes(void *to, lanes values) { memcpy(to, &values, sizeof values); }
static inline lanes in_all(int value) { return (lanes){0} + (int16_t)value; }
static inline lanes pick(lanes mask, lanes yes, lanes no) { return no ^ ((yes ^ no) & mask); }

#ifdef __SSE2__
#include <emmintrin.h>
static inline lanes higher(lanes a, lanes b) { return (lanes)_mm_max_epi16((__m128i)a, (__m128i)b); }
static inline lanes lower(lanes a, lanes b) { return (lanes)_mm_min_epi16((__m128i)a, (__m128i)b); }

static inline int highest(lanes values)
{
    values = higher(values, (lanes)_mm_shuffle_epi32((__m128i)values, 0x4E));
    values = higher(values, (lanes)_mm_shuffle_epi32((__m128i)values, 0xB1));
    return higher(values, (lanes)_mm_srli_epi32((__m128i)values, 16))[0];
}
#else
static inline lanes higher(lanes a, lanes b) { return pick(a > b, a, b); }
static inline lanes lower(lanes a, lanes b) { return pick(a < b, a, b); }

static inline int highest(lanes values)
{
    int best = values[0];
    for (int lane = 1; lane < ASR_ARC_STATES; lane++) best = asr_max(best, values[lane]);
    return best;
}
#endif

static inline int advance(asr_active *active, const uint16_t *units, int states, const int16_t *scores,
                          int bonus, int floor)
{
    const lanes order = {0, 1, 2, 3, 4, 5, 6, 7};
    const lanes gains = {scores[units[0]], scores[units[1]], scores[units[2]], scores[units[3]],
                         scores[units[4]], scores[units[5]], scores[units[6]], scores[units[7]]};
#define BOTH(field) {load_lanes(active->field + 1), load_lanes(active->field)}
    const lanes score[] = BOTH(score), margin[] = BOTH(margin);
    const lanes link[] = BOTH(link), history[] = BOTH(history);
#undef BOTH
    const lanes moves = score[1] > score[0], high = higher(score[0], score[1]);
    const lanes low = higher(lower(score[0], score[1]), high - in_all(ASR_SURE));
    const lanes swap = (margin[0] ^ margin[1]) & moves;
    const lanes lead = high - low + ((margin[1] ^ swap) & (history[0] == history[1]));
    const lanes lives = (high > in_all(floor - 1)) & (in_all(states) > order);
    const lanes kept = pick(lives, (high & lives) + gains + in_all(bonus), in_all(ASR_DEAD));
    store_lanes(active->score + 1, kept);
    store_lanes(active->margin + 1, lower(lead, margin[0] ^ swap));
    store_lanes(active->link + 1, pick(moves, link[1], link[0]));
    store_lanes(active->history + 1, pick(moves, history[1], history[0]));
    return highest(kept);
}

#else

static inline int advance(asr_active *active, const uint16_t *units, int states, const int16_t *scores,
                          int bonus, int floor)
{
    int best = ASR_DEAD;
    for (int lane = states; lane > 0; lane--) {
        const int moves = active->score[lane - 1] > active->score[lane];
        const asr_token winner = asr_token_at(active, lane - moves);
        if (winner.score < floor) {
            active->score[lane] = ASR_DEAD;
            continue;
        }
        active->margin[lane] = asr_margin_over(winner, asr_token_at(active, lane - 1 + moves));
        active->score[lane] = (int16_t)(winner.score + scores[units[lane - 1]] + bonus);
        active->link[lane] = winner.link;
        active->history[lane] = winner.history;
        best = asr_max(best, active->score[lane]);
    }
    return best;
}

#endif
