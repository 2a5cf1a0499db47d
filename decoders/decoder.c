/* Rows become the search's scores, and its words go to the rules of numbers or of matches. */
#include "decoder_private.h"

#define ASR_INLINE static inline
#include "lanes_scalar.h"
#include "lanes_math.h"

#if defined(__GNUC__) && defined(__SSE2__) && !defined(ASR_PORTABLE_ONLY)
#define HAS_SSE2
#include <emmintrin.h>
#endif

#define SENSITIVITY_NATS 2      /* a step, that the whole range of sensitivity takes from other speech */
#define SENSITIVITY_LOG_ODDS 12 /* that it adds to a match */
#define SENSITIVITY_REFUSAL 8.8f /* that it adds to the logarithm of the refusal cost */
#define CUE_FLOOR (-6.0f)
#define CUE_CEILING 2.0f
#define FADE_STEPS 16
#define FADE (4 * ASR_SCORE_SCALE)

float asr_log(float value) { return logarithm(value); }
float asr_exp(float value) { return exponential(value); }
float asr_logistic(float log_odds) { return 1.0f / (1.0f + asr_exp(-log_odds)); }

float asr_belief(const asr_task *task, float bias, float margin)
{
    return asr_logistic(bias + task->margin_weight * asr_log(1.0f + margin / 10));
}

/* A gap without a rival costs nothing, however many of them a recording has. */
float asr_gap_belief(const asr_task *task, const asr_event *event)
{
    if (event->gap_margin >= asr_in_nats(ASR_SURE)) return 1.0f;
    return asr_belief(task, task->gap_bias, event->gap_margin);
}

int asr_is_likely_enough(const asr_decoder *decoder, float log_odds)
{
    return log_odds + (decoder->sensitivity - 0.5f) * SENSITIVITY_LOG_ODDS >= decoder->task->least_log_odds;
}

void asr_start_event(asr_event *event, int kind)
{
    memset(event, 0, sizeof *event);
    event->kind = (uint8_t)kind;
    event->word = ASR_NO_WORD;
    event->gap_margin = asr_in_nats(ASR_SURE);
}

void asr_word_event(asr_event *event, const asr_link *word, int margin, int gap_margin)
{
    asr_start_event(event, ASR_EVENT_WORD);
    event->word = word->word;
    event->speech = word->speech;
    event->start = word->end - word->steps;
    event->end = word->end;
    event->margin = asr_in_nats(margin);
    event->gap_margin = asr_in_nats(gap_margin);
    event->fit = asr_in_nats(word->fit);
}

void asr_emit(asr_decoder *decoder, asr_event *event)
{
    event->time = decoder->search.steps + decoder->task->lag_steps;
    decoder->sink(decoder->context, event);
}

void asr_end_phrase(asr_decoder *decoder, asr_event *phrase, int is_wanted)
{
    const int count = decoder->held_count;
    decoder->held_count = 0;
    decoder->is_open = 0;
    decoder->confidence *= phrase->confidence;
    if (!is_wanted || decoder->is_too_long || phrase->confidence < decoder->task->min_confidence) {
        decoder->left_some_out = 1;
        decoder->is_too_long = 0;
        return;
    }
    decoder->kept_some = 1;
    decoder->kept_confidence *= phrase->confidence;
    if (decoder->task->takes_turns) asr_turns_result(decoder);
    for (int at = 0; at < count; at++) asr_emit(decoder, &decoder->held[at]);
    asr_emit(decoder, phrase);
}

static asr_word_sink taker_of(const asr_task *task)
{
    return ASR_HAS_MATCHES && task->rules.has_matches ? asr_matches_take : asr_numbers_take;
}

static int16_t whole_bonus(float nats)
{
    const float most = (float)ASR_MAX_BONUS / 2;
    return (int16_t)clamp(nats * ASR_SCORE_SCALE, -most, most);
}

/* Raised above 0, so that the cast rounds. */
static void make_whole(const float *restrict row, int count, int16_t *restrict scores)
{
    int at = 0;
#ifdef HAS_SSE2 /* GCC does not vectorize a cast of what was clamped */
    for (; at + 8 <= count; at += 8) {
        __m128i halves[2];
        for (int half = 0; half < 2; half++) {
            const __m128 raised = _mm_loadu_ps(row + at + 4 * half) * ASR_SCORE_SCALE + 16000.5f;
            halves[half] =
                _mm_cvttps_epi32(_mm_min_ps(_mm_max_ps(raised, _mm_setzero_ps()), _mm_set1_ps(32000)));
        }
        _mm_storeu_si128((void *)(scores + at), _mm_packs_epi32(halves[0], halves[1]));
    }
#endif
    for (; at < count; at++)
        scores[at] = (int16_t)(int32_t)clamp(row[at] * ASR_SCORE_SCALE + 16000.5f, 0, 32000);
}

/* Scores each unit against the best. Returns the lead of the best unit of speech over silence. */
static int score_units(const asr_scoring *scoring, const float *restrict row, int16_t *restrict scores)
{
    const int units = scoring->units, silent_units = scoring->silent_units;
    const int16_t least = -ASR_SCORE_RANGE;
    int16_t silence = 0, speech = 0, top;
    make_whole(row, units, scores);
    for (int unit = 0; unit < silent_units; unit++) silence = (int16_t)asr_max(silence, scores[unit]);
    for (int unit = silent_units; unit < units; unit++)
        speech = scores[unit] > speech ? scores[unit] : speech;
    top = speech > silence ? speech : silence;
    for (int unit = 0; unit < units; unit++) {
        const int16_t below = (int16_t)(scores[unit] - top);
        scores[unit] = below > least ? below : least;
    }
    scores[units] = (int16_t)asr_max(asr_max(speech - top, least) - scoring->garbage_penalty,
                                     -ASR_SCORE_RANGE);
    return speech - silence;
}

void asr_decoder_step(void *context, const float *row)
{
    asr_decoder *decoder = context;
    asr_search *search = &decoder->search;
    const asr_task *task = decoder->task;
    const asr_scoring *scoring = &task->scoring;
    const int speech = score_units(scoring, row, decoder->scores);
    int16_t bonuses[ASR_KINDS] = {0};
    bonuses[ASR_SILENT] = (int16_t)scoring->silence_bonus;
    if (!task->rules.has_matches)
        bonuses[ASR_FILLER] = whole_bonus((0.5f - decoder->sensitivity) * SENSITIVITY_NATS);
    if (ASR_HAS_ACCEPTOR && search->options.follows_acceptor) {
        const float times = asr_exp((decoder->sensitivity - 0.5f) * SENSITIVITY_REFUSAL);
        const int32_t cost = (int32_t)clamp(times * (float)task->refusal_cost, 0, ASR_MAX_COST);
        search->refusal_cost = asr_min(cost, task->refusal_cost);
        search->early_refusal_cost = cost - search->refusal_cost;   /* or they would fill the beam */
    }
    const float cue = scoring->cues ? clamp(row[scoring->units], CUE_FLOOR, CUE_CEILING) : 0;
    bonuses[ASR_CUED] = whole_bonus(scoring->cue_weight * cue);
    asr_search_step(search, decoder->scores, bonuses);
    if (ASR_HAS_MATCHES && task->rules.has_matches) asr_matches_step(decoder, speech);
    asr_search_make_room(search, taker_of(task), decoder);
    /* A doubt about some sound long ago says nothing about the next phrase. */
    if (search->steps % FADE_STEPS == 0 && !decoder->is_open
        && asr_last_word(search->links, asr_search_best(search, NULL).link) == ASR_NONE)
        asr_search_ease_doubts(search, FADE, 1);
    if (task->decides_early && search->steps % 2 == 0) {    /* every step is not worth its time */
        if (ASR_HAS_MATCHES && task->rules.has_matches) asr_matches_decide(decoder);
        else asr_numbers_decide(decoder);
    }
    asr_detect_speech(decoder, speech);
    if (task->takes_turns) asr_turns_step(decoder);
}

int asr_decoder_finish(asr_decoder *decoder, int rank)
{
    const asr_task *task = decoder->task;
    const asr_ending ending = asr_search_finish(&decoder->search, rank, taker_of(task), decoder);
    asr_event done;
    asr_start_event(&done, ending.is_whole ? ASR_EVENT_DONE : ASR_EVENT_CUT_OFF);
    done.end = decoder->search.steps;
    done.fit = ending.shortfall;
    done.speech = decoder->speech_steps;
    if (ASR_HAS_MATCHES && task->rules.has_matches) asr_matches_finish(decoder, &ending, &done);
    else asr_numbers_finish(decoder, &ending, &done);
    if (task->takes_turns) asr_turns_finish(decoder);
    asr_emit(decoder, &done);
    return ending.is_whole;
}

static size_t lay_out(asr_decoder *decoder, const asr_task *task, uint32_t first_step, char *memory)
{
    size_t used = 0;
    decoder->scores = asr_carve(memory, &used, (size_t)(task->scoring.units + 1) * sizeof(int16_t));
    used += asr_search_start(&decoder->search, &task->graph, &task->rules, &task->search, first_step,
                             memory ? memory + used : NULL);
    decoder->held = asr_carve(memory, &used, (size_t)task->most_words * sizeof(asr_event));
    if (ASR_HAS_LANGUAGE_MODEL && task->pronunciations.ways)
        used += asr_verifier_start(&decoder->verifier, &task->graph.language, &task->pronunciations,
                                   (uint32_t)task->scoring.units, first_step, memory ? memory + used : NULL);
    return used;
}

void asr_restart_search(asr_decoder *decoder)
{
    lay_out(decoder, decoder->task, decoder->search.steps, (char *)decoder->scores);
    asr_matches_forget(decoder);
}

size_t asr_decoder_bytes(const asr_task *task)
{
    asr_decoder decoder;
    return lay_out(&decoder, task, 0, NULL);
}

static int are_valid(const asr_search_options *options)
{
    return options->beam >= 1 && options->beam <= ASR_MAX_BEAM && options->actives >= 1
           && options->nodes >= 1 && options->links >= 2
           && asr_max(asr_max(options->actives, options->nodes), options->links) <= ASR_MAX_POOL;
}

int asr_decoder_init(asr_decoder *decoder, const asr_task *task, void *memory, size_t bytes,
                     uint32_t first_step, asr_event_sink sink, void *context)
{
    if (!are_valid(&task->search) || task->most_words < 1 || (uintptr_t)memory % 4 != 0)
        return ASR_DECODER_BAD_TASK;
    if (memory == NULL || bytes < asr_decoder_bytes(task)) return ASR_DECODER_SMALL_BUFFER;
    memset(decoder, 0, sizeof *decoder);
    lay_out(decoder, task, first_step, memory);
    decoder->task = task;
    decoder->sink = sink;
    decoder->context = context;
    decoder->sensitivity = 0.5f;
    decoder->confidence = decoder->kept_confidence = 1.0f;
    decoder->end = decoder->last_speech = first_step;
    decoder->waiting_since = first_step ? first_step + task->lag_steps : 0;
    return 0;
}
