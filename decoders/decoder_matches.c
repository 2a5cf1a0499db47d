/* With a grammar: when a match is final, whether it was really said, and its confidence.
 *
 * The search proposes matches freely. The log odds that one was said are a weighted sum of its
 * evidence, and sensitivity moves the least that is accepted. Its confidence is that probability,
 * times logistic(word_bias + margin_weight * log(1 + margin / 10)) for the least of its margins. */
#include "decoder_private.h"

#define SHORT_WORD_STEPS 8      /* a word this long counts half, in finding the one that fits worst */
#define FEW_WORDS_STEPS 60      /* of other speech, which may surround a match */

static float log_of_steps(int steps) { return asr_log(1.0f + (float)steps / 10); }

void asr_match_evidence(const asr_graph *graph, const asr_event *words, int count, int speech_after,
                        float *evidence)
{
    float steps = 0, states = 0, shortfall = 0, worst = 0, pace;
    int inside = 0;
    for (int at = 0; at < count; at++) {
        const float own = (float)(words[at].end - words[at].start), lost = words[at].fit * own;
        steps += own;
        states += asr_word_of(graph, words[at].word).states;
        shortfall += lost;
        if (lost > worst * (own + SHORT_WORD_STEPS)) worst = lost / (own + SHORT_WORD_STEPS);
        if (at > 0) inside += words[at].speech;
    }
    pace = asr_log(steps / states);
    evidence[0] = 1.0f;
    evidence[1] = shortfall / steps;
    evidence[2] = worst;
    evidence[3] = asr_log(states);
    evidence[4] = pace;
    evidence[5] = pace * pace;
    evidence[6] = (float)inside / steps;
    evidence[7] = log_of_steps(asr_min(words->speech + speech_after, FEW_WORDS_STEPS));
    evidence[8] = (float)asr_max(words->speech + speech_after - FEW_WORDS_STEPS, 0) / steps;
}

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

static void judge(asr_decoder *decoder, int speech_after)
{
    const asr_task *task = decoder->task;
    asr_event *words = decoder->held, match;
    const int count = decoder->held_count;
    float evidence[ASR_EVIDENCE], log_odds, presence;
    asr_match_evidence(&task->graph, words, count, speech_after, evidence);
    log_odds = asr_log_odds(task, evidence);
    presence = asr_logistic(log_odds);
    for (int at = 0; at < count; at++)
        words[at].confidence = presence * asr_belief(task, task->word_bias, words[at].margin);

    asr_start_event(&match, ASR_EVENT_PHRASE);
    match.speech = (uint8_t)speech_after;
    match.start = words->start;
    match.end = words[count - 1].end;
    match.fit = log_odds;
    match.margin = asr_in_nats(decoder->match_margin);
    match.confidence = presence * asr_belief(task, task->word_bias, match.margin);
    asr_judge_phrase(decoder, &match, asr_is_likely_enough(decoder, log_odds) && has_wanted_digits(decoder));
}

void asr_matches_take(void *context, const asr_link *word, int margin, int gap_margin)
{
    asr_decoder *decoder = context;
    if (word->word == ASR_GIVEN_UP) {
        decoder->held_count = decoder->is_open = decoder->is_too_long = 0;
        return;
    }
    if (!decoder->is_open) decoder->match_margin = gap_margin = ASR_SURE;
    decoder->match_margin = asr_min(decoder->match_margin, asr_min(margin, gap_margin));
    decoder->is_open = 1;
    if (word->word == ASR_MATCH_END) {
        if (decoder->task->decides_early) judge(decoder, 0);
    } else if (decoder->held_count < decoder->task->most_words) {
        asr_word_event(&decoder->held[decoder->held_count++], word, margin, gap_margin);
    } else {
        decoder->is_too_long = 1;
    }
}

void asr_matches_decide(asr_decoder *decoder)
{
    const asr_task *task = decoder->task;
    asr_search *search = &decoder->search;
    const asr_link *links = search->links;
    uint16_t mark = ASR_NONE, shared = ASR_NONE;
    /* The best path's first end of a match, or else the last place where it gave one up. */
    for (uint16_t at = asr_search_best(search, NULL).link; at != ASR_NONE; at = links[at].previous)
        if (links[at].word == ASR_MATCH_END || (links[at].word == ASR_GIVEN_UP && mark == ASR_NONE))
            mark = at;
    if (mark == ASR_NONE) return;
    if (links[mark].word == ASR_MATCH_END) shared = links[mark].previous;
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
    if (!decoder->task->decides_early && ending->is_whole && decoder->held_count > 0) {
        decoder->match_margin = asr_min(decoder->match_margin, ending->gap_margin);
        judge(decoder, ending->speech);
    }
    done->confidence = decoder->kept_some ? decoder->kept_confidence : 0;
}
