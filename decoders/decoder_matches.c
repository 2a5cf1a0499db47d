/* With a grammar: when a match is final, whether it was really said, and its confidence.
 *
 * The search proposes matches freely. One is wrong if it is other speech altogether, or if any one
 * of its words is. Each of these has log odds that are a weighted sum of evidence, and their odds
 * add up. Sensitivity moves the least that is accepted. The confidence is the probability that it
 * was said, times logistic(word_bias + margin_weight * log(1 + margin / 10)) for its least margin. */
#include "decoder_private.h"

#define SHORT_WORD_STEPS 8      /* a word this long counts half, in finding the one that fits worst */
#define FEW_WORDS_STEPS 60      /* of other speech, which may surround a match */
#define EDGE_STEPS 12           /* beside a match, in which speech may be the rest of its word */
#define CLEAR_SPEECH (3 * ASR_SCORE_SCALE)  /* a lead over silence */
#define SPREAD_SCALE 8
#define SPREAD_STEPS 32         /* of speech, over which the spread is averaged */
#define USUAL_SPREAD 8.0f       /* nats */
#define USUAL_OF_SPREAD 0.19f   /* of it, the most that true words fall short by */
#define PAUSE_STEPS 3           /* after which an aside is more likely */
#define SETTLED_STEPS 32        /* after which an aside with no match behind it may be final */
#define VERIFY_EVERY 8          /* steps */

static float log_of(float value, float scale) { return asr_log(1.0f + value / scale); }
static float steps_of(const asr_event *word) { return (float)(word->end - word->start); }
static int is_dictated(const asr_graph *graph, const asr_event *word) { return word->word >= graph->word_count; }

/* Evidence */

typedef struct {
    float words, steps, states, shortfall, worst, inside, clear;
} totals;

/* Dictated words may be anything, so they count only where there are no others. */
static totals totals_of(const asr_graph *graph, const asr_event *words, int count)
{
    totals sum = {0, 0, 0, 0, 0, 0, 0};
    for (int takes_all = 0; sum.words == 0; takes_all = 1)
        for (const asr_event *word = words; word < words + count; word++) {
            const float steps = steps_of(word), lost = word->fit * steps;
            if (is_dictated(graph, word) && !takes_all) continue;
            sum.words++;
            sum.steps += steps;
            sum.states += takes_all ? steps / 2 : asr_word_of(graph, word->word).states;
            sum.shortfall += lost;
            sum.clear += word->clear;
            if (lost > sum.worst * (steps + SHORT_WORD_STEPS)) sum.worst = lost / (steps + SHORT_WORD_STEPS);
            if (word > words) sum.inside += word->speech;
        }
    return sum;
}

static void evidence_of_whole(const totals *sum, int around, int spread, float *evidence)
{
    const float flatness = USUAL_SPREAD * SPREAD_SCALE / (float)asr_max(spread, SPREAD_SCALE);
    const float of_spread = sum->shortfall / sum->steps * flatness / USUAL_SPREAD;
    evidence[0] = 1.0f;
    evidence[1] = sum->shortfall / sum->steps;
    evidence[2] = sum->worst;
    evidence[3] = asr_log(sum->states);
    evidence[4] = asr_log(sum->steps / sum->states);
    evidence[5] = of_spread > USUAL_OF_SPREAD ? 10 * (of_spread - USUAL_OF_SPREAD) : 0;
    evidence[6] = sum->inside / sum->steps;
    evidence[7] = log_of((float)asr_min(around, FEW_WORDS_STEPS), 10);
    evidence[8] = (float)asr_max(around - FEW_WORDS_STEPS, 0) / sum->steps;
    evidence[9] = 1.0f - sum->clear / sum->steps;
    evidence[10] = flatness * flatness * evidence[3] / 3;   /* where anything fits, length proves less */
}

static void evidence_of_word(const asr_graph *graph, const totals *sum, const asr_event *words, int at,
                             int count, float *evidence)
{
    const asr_event *word = words + at;
    const float steps = steps_of(word), lost = word->fit * steps;
    const int is_first = at == 0, is_last = at + 1 == count;
    const int inside = (is_first ? 0 : word->speech) + (is_last ? 0 : word[1].speech);
    /* The search puts a boundary where it likes, so the steps beside a true one lose next to nothing. */
    const int seams = (is_first ? 0 : word[-1].verdict.last_loss) + word->verdict.first_loss
                      + word->verdict.last_loss + (is_last ? 0 : word[1].verdict.first_loss);
    evidence[0] = 1.0f;
    evidence[1] = lost * asr_exp(-0.5f * asr_log(steps)) / 5;
    evidence[2] = (sum->shortfall - lost + 10) / (sum->steps - steps + 10);
    evidence[3] = asr_log((float)asr_word_of(graph, word->word).states / 8);
    evidence[4] = asr_log(sum->words / 5);
    evidence[5] = log_of((float)inside, 5);
    evidence[6] = log_of(word->abutting, 5);
    evidence[7] = log_of(word->verdict.rival_lead, 10);
    evidence[8] = log_of(word->verdict.excess, 2 * ASR_EXCESS_SCALE);
    evidence[9] = (asr_word_of(graph, word->word).flags & ASR_IS_GUESSED) != 0;
    evidence[10] = (float)seams / (8 * ASR_LOSS_SCALE);
}

void asr_match_evidence(const asr_graph *graph, const asr_event *words, int count, int speech_after,
                        float *evidence)
{
    const totals sum = totals_of(graph, words, count);
    evidence_of_whole(&sum, words->speech + speech_after, words->spread, evidence);
    for (int at = 0; at < count; at++)
        evidence_of_word(graph, &sum, words, at, count, evidence + (at + 1) * ASR_EVIDENCE);
}

static float odds_of(const float *weights, const float *evidence)
{
    float sum = 0;
    for (int at = 0; at < ASR_EVIDENCE; at++) sum += weights[at] * evidence[at];
    return asr_exp(sum < -30 ? -30 : sum > 30 ? 30 : sum);
}

static float log_odds_of(const asr_task *task, const asr_event *words, int count, int speech_after)
{
    const totals sum = totals_of(&task->graph, words, count);
    float evidence[ASR_EVIDENCE], against;
    evidence_of_whole(&sum, words->speech + speech_after, words->spread, evidence);
    against = odds_of(task->whole_weights, evidence);
    for (int at = 0; at < count; at++) {
        if (is_dictated(&task->graph, words + at)) continue;
        evidence_of_word(&task->graph, &sum, words, at, count, evidence);
        against += odds_of(task->word_weights, evidence);
    }
    return -asr_log(against);
}

/* The verifier */

static int verifies(const asr_decoder *decoder, const asr_link *word)
{
    return ASR_HAS_LANGUAGE_MODEL && decoder->task->pronunciations.ways
           && word->word < decoder->task->graph.word_count;
}

static void verify(asr_decoder *decoder, const asr_link *word, asr_event *event)
{
    if (!ASR_HAS_LANGUAGE_MODEL || !verifies(decoder, word)) return; /* so that it links unoptimized */
    if (!asr_verify(&decoder->verifier, word->word, event->start, event->end, &event->verdict)) {
        const int beyond_usual = (word->fit - ASR_SCORE_SCALE) * word->steps / ASR_SCORE_SCALE;
        event->verdict.rival_lead = event->verdict.excess = (uint8_t)asr_clamp(beyond_usual, 0, UINT8_MAX);
    }
}

/* Speech that nothing explains. The search may pass it off as silence, which costs it less. */

static int is_noted(const asr_decoder *decoder, uint32_t step)
{
    return decoder->search.steps - step - 1 < ASR_NOTED_STEPS;
}

static void note_speech(asr_decoder *decoder, uint32_t step, int is_speech)
{
    uint8_t *cell = &decoder->unexplained[step % ASR_NOTED_STEPS / 8];
    if (is_noted(decoder, step))
        *cell = (uint8_t)((*cell & ~(1 << step % 8)) | is_speech << step % 8);
}

static void explain(asr_decoder *decoder, const asr_link *word)
{
    for (uint32_t step = word->end - word->steps; step != word->end; step++) note_speech(decoder, step, 0);
}

static int unexplained(const asr_decoder *decoder, uint32_t first, int steps)
{
    int count = 0;
    for (uint32_t step = first; steps-- > 0; step++)
        if (is_noted(decoder, step))
            count += decoder->unexplained[step % ASR_NOTED_STEPS / 8] >> step % 8 & 1;
    return count;
}

/* How far the mean unit trails the best. In distorted speech that is little, and anything fits. */
static void note_spread(asr_decoder *decoder)
{
    const int units = decoder->task->scoring.units;
    int32_t sum = 0;
    for (int unit = 0; unit < units; unit++) sum -= decoder->scores[unit];
    const int32_t spread = sum / units * SPREAD_STEPS;
    decoder->spread += (spread - decoder->spread) / (decoder->spread ? SPREAD_STEPS : 1);
}

/* The best path's words are verified before they are out of reach, and the verdicts kept. */
void asr_matches_step(asr_decoder *decoder, int speech)
{
    const asr_search *search = &decoder->search;
    note_speech(decoder, search->steps - 1, speech >= CLEAR_SPEECH);
    if (speech >= CLEAR_SPEECH) note_spread(decoder);
    if (!(ASR_HAS_LANGUAGE_MODEL && decoder->task->pronunciations.ways)) return;
    asr_verifier_step(&decoder->verifier, decoder->scores);
    if (search->steps % VERIFY_EVERY) return;
    for (uint16_t at = asr_search_best(search, NULL).link; at != ASR_NONE; at = search->links[at].previous) {
        const asr_link *word = &search->links[at];
        const uint32_t start = word->end - word->steps;
        asr_verdict verdict;
        if (search->steps - word->end > ASR_RECENT_STEPS) break;
        if (verifies(decoder, word) && search->steps - start >= ASR_VERIFY_AFTER)
            asr_verify(&decoder->verifier, word->word, start, word->end, &verdict);
    }
}

/* Judging */

static int has_wanted_digits(const asr_decoder *decoder)
{
    const asr_task *task = decoder->task;
    asr_progress progress = 0;
    if (!task->rules.acceptor) return 1;
    for (int at = 0; at < decoder->held_count; at++)
        progress = asr_after_word(&task->rules, progress,
                                  asr_word_of(&task->graph, decoder->held[at].word).meaning, NULL);
    return asr_is_accepted(&task->rules, progress);
}

void asr_matches_forget(asr_decoder *decoder)
{
    decoder->held_count = decoder->is_open = decoder->is_too_long = decoder->is_refuted = 0;
    decoder->skipped_speech = 0;
}

int asr_is_awake(const asr_decoder *decoder, uint32_t step)
{
    const uint32_t steps = decoder->task->wake_steps;
    return !steps || (decoder->has_woken && step - decoder->woke_at <= steps);
}

static void wake(asr_decoder *decoder)
{
    const int count = decoder->held_count;
    if (count && asr_is_likely_enough(decoder, log_odds_of(decoder->task, decoder->held, count, 0))) {
        decoder->has_woken = 1;
        decoder->woke_at = decoder->held[count - 1].end;
        decoder->is_negated = 0;
        if (decoder->task->takes_turns) asr_turns_wake(decoder);
    }
    asr_matches_forget(decoder);
}

static void judge(asr_decoder *decoder, int speech)
{
    const asr_task *task = decoder->task;
    asr_event *words = decoder->held, match;
    const int count = decoder->held_count;
    const int speech_after = asr_min(speech + (int)decoder->skipped_speech, UINT8_MAX);
    if (count > 0 && !decoder->is_refuted && asr_is_awake(decoder, words->start)) {
        asr_event *last = words + count - 1;
        last->abutting = (uint8_t)asr_max(last->abutting, unexplained(decoder, last->end, EDGE_STEPS));
        const float log_odds = log_odds_of(task, words, count, speech_after), presence = asr_logistic(log_odds);
        for (int at = 0; at < count; at++)
            words[at].confidence = presence * asr_belief(task, task->word_bias, words[at].margin);
        asr_start_event(&match, ASR_EVENT_PHRASE);
        match.speech = (uint8_t)speech_after;
        match.start = words->start;
        match.end = last->end;
        match.fit = log_odds;
        match.margin = asr_in_nats(decoder->match_margin);
        match.confidence = presence * asr_belief(task, task->word_bias, match.margin);
        const int is_wanted = asr_is_likely_enough(decoder, log_odds) && has_wanted_digits(decoder);
        decoder->may_retract = is_wanted && match.confidence >= task->min_confidence && !decoder->is_too_long;
        decoder->matched_at = match.end;
        if (decoder->may_retract) decoder->has_woken = 0;
        asr_end_phrase(decoder, &match, is_wanted);
    }
    asr_matches_forget(decoder);
}

/* The words of the best path, as they become final */

/* Takes in the gap before a word or a mark, and returns its steps of silence. In spotting, a pause
 * undoes the speech before it. */
static int pass_gap(asr_decoder *decoder, const asr_link *word)
{
    const uint32_t whole = word->end - word->steps - decoder->end;
    const int gap = (int)(whole < UINT8_MAX ? whole : UINT8_MAX);
    const int is_within = decoder->is_open && word->word < ASR_MAX_WORDS;
    const int speech = asr_max(word->speech, is_within ? unexplained(decoder, decoder->end, gap) : 0);
    const int quiet = asr_max(gap - speech, 0);
    int skipped = (int)decoder->skipped_speech;
    if (decoder->task->search.forgets_speech) skipped = asr_speech_after_pause(skipped, quiet);
    decoder->skipped_speech = (uint32_t)asr_min(skipped + speech, UINT8_MAX);
    decoder->quiet = (uint8_t)asr_min(decoder->quiet + quiet, UINT8_MAX);
    decoder->end = word->end;
    return quiet;
}

/* A negation reaches over a pause or a word or two, and twice as far through unbroken speech. */
static int is_negated(const asr_decoder *decoder, uint32_t start)
{
    const uint32_t reach = decoder->task->negation_steps, gap = start - decoder->negated_at;
    return decoder->is_negated && (gap <= reach || (gap <= 2 * reach && 3u * decoder->quiet <= reach));
}

/* A match is not held back in case this follows. It also ends the reach of a negation. */
static void retract(asr_decoder *decoder, const asr_link *aside)
{
    asr_event event;
    asr_start_event(&event, ASR_EVENT_RETRACTION);
    event.start = aside->end - aside->steps;
    event.end = aside->end;
    if (decoder->may_retract && event.start - decoder->matched_at <= 2 * decoder->task->negation_steps)
        asr_emit(decoder, &event);
    decoder->may_retract = decoder->is_negated = 0;
    decoder->skipped_speech = 0;
}

/* The search would rather take any speech for an aside than for garbage, so its fit must be good:
 * more so if it could hide a part of a word. */
static void take_aside(asr_decoder *decoder, const asr_link *aside, int pause)
{
    const int could_hide = aside->word <= ASR_CORRECTION && pause < PAUSE_STEPS;
    const float most = decoder->task->aside_fit * (float)(aside->steps + (could_hide ? 0 : SHORT_WORD_STEPS));
    if (asr_in_nats(aside->fit * aside->steps) > most) {
        decoder->skipped_speech += aside->steps;
        return;
    }
    explain(decoder, aside);
    if (aside->word == ASR_CONTINUATION || (aside->word >= ASR_RETRACTION && decoder->is_open)) {
        decoder->is_refuted = 1;
    } else if (aside->word == ASR_RETRACTION) {
        retract(decoder, aside);
    } else if (aside->word == ASR_NEGATION) {
        decoder->is_negated = 1;
        decoder->negated_at = aside->end;
        decoder->quiet = 0;
    } else if (aside->word == ASR_CORRECTION) {
        decoder->is_negated = 0;
        decoder->skipped_speech = 0;
    } else if (!decoder->is_open && decoder->task->search.forgets_speech) {
        decoder->skipped_speech = 0;
    }
}

static void take_word(asr_decoder *decoder, const asr_link *word, int margin, int gap_margin)
{
    if (!decoder->is_open) {
        decoder->match_margin = margin;
        decoder->is_refuted |= is_negated(decoder, word->end - word->steps);
        decoder->is_open = 1;
        decoder->may_retract = 0;
    }
    if (word->word == ASR_OPPOSITE) {
        decoder->is_refuted = 1;
    } else if (decoder->held_count < decoder->task->most_words) {
        asr_event *event = &decoder->held[decoder->held_count++];
        asr_word_event(event, word, margin, gap_margin);
        event->speech = (uint8_t)decoder->skipped_speech;
        if (event == decoder->held)
            event->abutting = (uint8_t)unexplained(decoder, event->start - EDGE_STEPS, EDGE_STEPS);
        const int steps = asr_min(word->steps, UINT8_MAX);
        event->clear = (uint8_t)(is_noted(decoder, event->start) ? unexplained(decoder, event->start, steps) : steps);
        const int spread = decoder->spread / (SPREAD_STEPS * ASR_SCORE_SCALE / SPREAD_SCALE);
        event->spread = (uint8_t)(spread ? asr_min(spread, UINT8_MAX) : UINT8_MAX);
        verify(decoder, word, event);
        explain(decoder, word);
    } else {
        decoder->is_too_long = 1;
    }
    decoder->skipped_speech = 0;
}

void asr_matches_take(void *context, const asr_link *word, int margin, int gap_margin)
{
    asr_decoder *decoder = context;
    decoder->match_margin = asr_min(decoder->match_margin, asr_min(margin, gap_margin));
    const int pause = pass_gap(decoder, word);
    if (word->word == ASR_GIVEN_UP) asr_matches_forget(decoder);
    else if (word->word == ASR_WAKE_END) wake(decoder);
    else if (asr_is_aside(word->word)) take_aside(decoder, word, pause);
    else if (word->word != ASR_MATCH_END) take_word(decoder, word, margin, gap_margin);
    else if (decoder->task->decides_early) judge(decoder, 0);
}

/* The best path's first end of a match. Or else the last place where it gave one up, or where it
 * had heard nothing but asides. */
static uint16_t next_to_decide(const asr_decoder *decoder)
{
    const asr_search *search = &decoder->search;
    const asr_link *links = search->links;
    uint16_t mark = ASR_NONE, aside = ASR_NONE;
    for (uint16_t at = asr_search_best(search, NULL).link; at != ASR_NONE; at = links[at].previous) {
        const int word = links[at].word;
        if (word == ASR_MATCH_END || word == ASR_WAKE_END || (word == ASR_GIVEN_UP && mark == ASR_NONE))
            mark = at;
        if (!asr_is_aside(word)) aside = ASR_NONE;
        else if (aside == ASR_NONE && search->steps - links[at].end >= SETTLED_STEPS) aside = at;
    }
    return mark != ASR_NONE || decoder->is_open ? mark : aside;
}

void asr_matches_decide(asr_decoder *decoder)
{
    const asr_task *task = decoder->task;
    asr_search *search = &decoder->search;
    const asr_link *links = search->links;
    const uint16_t mark = next_to_decide(decoder);
    if (mark == ASR_NONE) return;
    const int is_end = links[mark].word == ASR_MATCH_END || links[mark].word == ASR_WAKE_END;
    const uint16_t shared = is_end ? links[mark].previous : ASR_NONE;
    const uint32_t age = search->steps - links[shared == ASR_NONE ? mark : shared].end;
    int kind;
    const asr_token best = asr_search_best(search, &kind);
    /* Nothing that trails the best path all through a pause will win by it. */
    const int has_paused = age >= task->rules.pause_steps && kind == ASR_SILENT
                           && (links[best.link].word != ASR_NO_WORD || links[best.link].speech == 0);
    if (has_paused
        || (age >= (uint32_t)task->commit_steps && !asr_search_has_rival(search, mark, shared, task->commit_lead)))
        asr_search_commit(search, mark, asr_matches_take, decoder);
}

void asr_matches_finish(asr_decoder *decoder, const asr_ending *ending, asr_event *done)
{
    if (!decoder->task->decides_early && ending->is_whole) {
        decoder->match_margin = asr_min(decoder->match_margin, ending->gap_margin);
        judge(decoder, ending->speech);
    }
    done->confidence = decoder->kept_some ? decoder->kept_confidence : 0;
}
