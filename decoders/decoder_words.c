/* Without a grammar: whether a word that the search proposes was really said.
 *
 * No penalty tells "two" from "to", nor suits both a lone digit in an accent and one in a sentence.
 * So the search is lenient, and a word's log odds are a weighted sum of its evidence. */
#include "decoder_private.h"

#define NEAR 10                 /* steps on either side of a word */
#define LEAST_WAIT 6
#define MOST_WAIT 26            /* for a doubtful word to be followed by another */
#define SURE_LOG_ODDS 2.5f

void asr_word_evidence(const asr_graph *graph, const asr_event *word, float *evidence)
{
    const asr_word *known = &graph->words[word->word];
    const float amid_speech = (float)asr_max(word->speech_before, word->speech_after) / NEAR;
    evidence[0] = 1.0f;
    evidence[1] = word->fit;
    evidence[2] = word->fit * amid_speech;
    evidence[3] = (float)word->speech_before / NEAR;
    evidence[4] = (float)word->speech_after / NEAR;
    evidence[5] = (float)word->cue / 8;
    evidence[6] = asr_in_nats(known->odds) * amid_speech;
    evidence[7] = evidence[3] * evidence[4];
    evidence[8] = asr_log((float)(word->end - word->start) / NEAR);
}

void asr_words_note(asr_decoder *decoder, float cue, int is_speech)
{
    decoder->recent[(decoder->search.steps - 1) % ASR_RECENT_STEPS] = (int8_t)(2 * (int)(4 * cue) + is_speech);
}

/* The mean of the bits `mask` of these steps, times `scale`. Steps too long ago are left out. */
static int recent_mean(const asr_decoder *decoder, uint32_t first, int steps, int mask, int scale)
{
    int sum = 0, count = 0;
    for (; steps > 0; steps--, first++)
        if (decoder->search.steps - 1 - first < ASR_RECENT_STEPS) {
            sum += decoder->recent[first % ASR_RECENT_STEPS] & mask;
            count++;
        }
    return count ? sum * scale / count : 0;
}

static float log_odds_of(const asr_decoder *decoder, const asr_link *word, int is_followed, asr_event *event)
{
    const int is_preceded = event->start - decoder->last_likely <= NEAR && word->speech == 0;
    float evidence[ASR_EVIDENCE];
    event->cue = (int8_t)recent_mean(decoder, event->start, word->steps, ~1, 1);
    if (!is_preceded) event->speech_before = (uint8_t)recent_mean(decoder, event->start - NEAR, NEAR, 1, NEAR);
    if (!is_followed) event->speech_after = (uint8_t)recent_mean(decoder, event->end, NEAR, 1, NEAR);
    asr_word_evidence(&decoder->task->graph, event, evidence);
    return asr_log_odds(decoder->task, evidence);
}

/* `next` is the link of the word after, or the one at which that began. */
static int follows(const asr_link *word, const asr_link *next)
{
    const int has_ended = next->word != ASR_NO_WORD;
    return next == word || (next->end - (has_ended ? next->steps : 0) - word->end <= NEAR && next->speech == 0);
}

int asr_words_can_judge(asr_decoder *decoder, uint16_t word)
{
    const asr_link *links = decoder->search.links;
    const uint32_t age = decoder->search.steps - links[word].end;
    const asr_arc *arc;
    uint16_t next = asr_search_best(&decoder->search, &arc).link;
    const int is_last = asr_last_word(links, next) == word;
    asr_event event;
    while (!is_last && links[next].previous != word) next = links[next].previous;
    decoder->is_followed = (!is_last || (arc->flags & ASR_KIND) >= ASR_SPOKEN) && follows(&links[word], &links[next]);
    if (decoder->is_followed || age >= MOST_WAIT) return 1;
    asr_word_event(&event, &links[word], 0, 0);
    return age >= LEAST_WAIT
           && (log_odds_of(decoder, &links[word], 0, &event) >= SURE_LOG_ODDS || event.speech_after < NEAR / 3);
}

float asr_words_judge(asr_decoder *decoder, const asr_link *word, asr_event *event)
{
    const int is_followed =
        word->next == ASR_NONE ? decoder->is_followed : follows(word, &decoder->search.links[word->next]);
    const float log_odds = log_odds_of(decoder, word, is_followed, event);
    if (log_odds >= 0) decoder->last_likely = word->end;
    return log_odds;
}
