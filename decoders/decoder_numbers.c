/* Without a grammar: when a word is final, its digits, where a number ends, and confidence.
 *
 * A word is right with probability logistic(word_bias + margin_weight * log(1 + margin / 10)
 * - fit_weight * fit), and a gap lacks no word with logistic(gap_bias + margin_weight *
 * log(1 + margin / 10)). A number's confidence is the product over its words and gaps. */
#include <string.h>

#include "decoder_private.h"

#define ODDS_OF_A_WRONG_EXPECTATION 0.02f   /* before any sound is heard */
#define TRUST_AGAINST_SILENCE 0.8f          /* needed where the unaided search heard no word */

/* A gap without a rival costs nothing, however many of them a recording has. */
static float gap_belief(const asr_task *task, const asr_event *event)
{
    if (event->gap_margin >= asr_in_nats(ASR_SURE)) return 1.0f;
    return asr_belief(task, task->gap_bias, event->gap_margin);
}

static void write_digits(uint8_t *state, asr_reading reading, asr_event *event)
{
    char *digits = event->digits;
    while (*digits) digits++;
    for (int place = reading.digits - 1; place >= 0; place--, reading.value /= 10)
        digits[place] = (char)('0' + reading.value % 10);
    *state = reading.next == ASR_UNFINISHED ? 0 : reading.next;
}

static void read_word(const asr_task *task, uint8_t *state, int is_apart, asr_event *word)
{
    if (is_apart) write_digits(state, asr_read_end(&task->rules, *state), word);
    write_digits(state, asr_read(&task->rules, *state, task->graph.words[word->word].meaning), word);
}

/* Trying the acceptor on each number. Only an audible pause, as in "forty, two", has two readings.
 * A way's cost is how often it took the less likely one, and the cheapest way comes first. */

static int tries_acceptor(const asr_task *task) { return task->decides_early && task->rules.acceptor; }

static void follow_ways(asr_decoder *decoder, asr_event *word, uint32_t gap)
{
    const asr_task *task = decoder->task;
    const asr_rules *rules = &task->rules;
    const int is_long = asr_gap_parts_words(rules, gap, word->speech);
    const int is_audible = is_long || gap >= task->audible_pause_steps;
    uint32_t ways[ASR_WAYS], costs[ASR_WAYS], least = decoder->way_costs[0];
    int count = 0;
    for (uint32_t cost = least; cost < least + ASR_WAYS; cost++)
        for (int choice = 0; choice < 2 * decoder->way_count && count < ASR_WAYS; choice++) {
            asr_progress way = decoder->ways[choice / 2];
            const int apart = choice % 2, may_part = is_audible && asr_can_end(rules, way & 255);
            int at = 0;
            if (apart > may_part
                || decoder->way_costs[choice / 2] + (may_part && apart != is_long) != cost)
                continue;
            if (apart) way = asr_after_end(rules, way, NULL);
            way = asr_after_word(rules, way, task->graph.words[word->word].meaning, NULL);
            while (at < count && ways[at] != way) at++;
            if (way == ASR_REFUSED || at < count) continue;
            ways[count] = way;
            costs[count] = cost;
            word->came_from[count++] = (uint8_t)choice;
        }
    memcpy(decoder->ways, ways, (size_t)count * sizeof *ways);
    memcpy(decoder->way_costs, costs, (size_t)count * sizeof *costs);
    decoder->way_count = count;
}

static int accepted_way(const asr_decoder *decoder)
{
    for (int way = 0; way < decoder->way_count; way++)
        if (asr_is_accepted(&decoder->task->rules, decoder->ways[way])) return way;
    return -1;
}

static void read_again(asr_decoder *decoder, int way)
{
    for (int at = decoder->held_count - 1; at >= 0; at--) {
        uint8_t *came_from = decoder->held[at].came_from;
        came_from[0] = came_from[way];
        way = came_from[0] / 2;
    }
    decoder->reader_state = 0;
    for (asr_event *word = decoder->held; word < decoder->held + decoder->held_count; word++) {
        memset(word->digits, 0, sizeof word->digits);
        read_word(decoder->task, &decoder->reader_state, word->came_from[0] % 2, word);
    }
}

/* Whether a caller whose turn it is has still to finish the number. */
static int is_unfinished(const asr_decoder *decoder)
{
    return decoder->task->takes_turns && tries_acceptor(decoder->task) && decoder->way_count > 0
           && accepted_way(decoder) < 0;
}

/* Whether no word could be added to it, if it is read to its end first, or if it is not. */
static int is_complete(const asr_decoder *decoder, int after_end)
{
    const asr_rules *rules = &decoder->task->rules;
    const asr_progress way = decoder->ways[0];
    return decoder->task->takes_turns && tries_acceptor(decoder->task) && accepted_way(decoder) == 0
           && asr_is_exhausted(rules, after_end ? asr_after_end(rules, way, NULL) : way);
}

static int gap_ends_number(const asr_decoder *decoder, uint32_t steps, uint32_t speech)
{
    const asr_task *task = decoder->task;
    if (is_unfinished(decoder))
        return steps >= task->unfinished_pause_steps || speech >= task->unfinished_speech_steps;
    return asr_gap_ends_number(&task->rules, steps, speech)
           || (steps >= task->rules.join_steps && is_complete(decoder, 1));
}

/* Words and the ends of numbers */

static void release(asr_decoder *decoder, float trust)
{
    for (int at = 0; at < decoder->held_count; at++) {
        decoder->held[at].confidence *= trust;
        asr_emit(decoder, &decoder->held[at]);
    }
    decoder->held_count = 0;
}

/* With no room left, what is held is given out unjudged, or spoils a number that must be tried. */
static void hold(asr_decoder *decoder, const asr_event *event)
{
    if (decoder->held_count == decoder->task->most_words) {
        if (tries_acceptor(decoder->task)) {
            decoder->is_too_long = 1;
            return;
        }
        release(decoder, 1.0f);
    }
    decoder->held[decoder->held_count++] = *event;
}

static void end_number(asr_decoder *decoder, int gap_margin)
{
    const asr_task *task = decoder->task;
    int is_wanted = 1;
    asr_event end;
    if (tries_acceptor(task)) {
        const int way = accepted_way(decoder);
        is_wanted = way >= 0 && !decoder->is_too_long;
        if (is_wanted) read_again(decoder, way);
    }
    asr_start_event(&end, ASR_EVENT_PHRASE);
    write_digits(&decoder->reader_state, asr_read_end(&task->rules, decoder->reader_state), &end);
    end.start = decoder->start;
    end.end = decoder->end;
    end.gap_margin = asr_in_nats(gap_margin);
    end.confidence = decoder->phrase_confidence * gap_belief(task, &end);
    if (task->decides_early) {
        asr_judge_phrase(decoder, &end, is_wanted);
    } else {
        decoder->is_open = 0;
        decoder->confidence *= end.confidence;
        hold(decoder, &end);
    }
}

void asr_numbers_take(void *context, const asr_link *word, int margin, int gap_margin)
{
    asr_decoder *decoder = context;
    const asr_task *task = decoder->task;
    const asr_rules *rules = &task->rules;
    const uint32_t start = asr_later(word->end - word->steps, decoder->end);
    const int can_end = asr_can_end(rules, decoder->reader_state);
    const int is_number = task->graph.words[word->word].meaning != 0;
    const uint32_t speech = word->speech + decoder->skipped_speech;
    uint32_t gap = start - decoder->end;
    float presence = 1.0f;
    asr_event event;

    asr_word_event(&event, word, margin, gap_margin);
    event.start = start;
    event.end = asr_later(word->end, start + 1);
    event.speech = (uint8_t)asr_min((int)speech, UINT8_MAX);
    decoder->skipped_speech = 0;
    if (task->judges_words) {
        const float log_odds = asr_words_judge(decoder, word, &event);
        presence = asr_logistic(log_odds);
        if (can_end && !asr_is_likely_enough(decoder, log_odds)) {  /* then it is other speech */
            decoder->skipped_speech = event.speech + (uint32_t)word->steps;
            if (decoder->is_open && event.speech < rules->speech_steps && gap < rules->pause_steps)
                decoder->phrase_confidence *= 1.0f - presence;
            else decoder->confidence *= 1.0f - presence;
            return;
        }
    }
    if (decoder->is_open && can_end
        && (is_number != decoder->is_number || gap_ends_number(decoder, gap, speech))) {
        end_number(decoder, gap_margin);
        event.gap_margin = asr_in_nats(ASR_SURE);
    }
    if (!decoder->is_open) {
        decoder->is_open = 1;
        decoder->is_number = (uint8_t)is_number;
        decoder->start = start;
        decoder->phrase_confidence = 1.0f;
        decoder->way_count = is_number || rules->counts_words;
        decoder->ways[0] = decoder->way_costs[0] = gap = 0;
    }
    read_word(task, &decoder->reader_state,
              can_end && asr_gap_parts_words(rules, gap, speech) != word->other_reading, &event);
    event.confidence =
        presence * asr_belief(task, task->word_bias - task->fit_weight * event.fit, event.margin);
    decoder->phrase_confidence *= event.confidence * gap_belief(task, &event);
    decoder->end = event.end;
    if (tries_acceptor(task)) follow_ways(decoder, &event, gap);

    if (task->decides_early && !task->takes_turns && !rules->acceptor && task->min_confidence == 0)
        asr_emit(decoder, &event);
    else hold(decoder, &event);
    if (is_complete(decoder, 0)) end_number(decoder, ASR_SURE);
}

static int is_decided(const asr_decoder *decoder, uint16_t word, int is_last, int is_pausing)
{
    const asr_task *task = decoder->task;
    const asr_search *search = &decoder->search;
    const uint32_t age = search->steps - search->links[word].end;
    const int meaning = task->graph.words[search->links[word].word].meaning;
    int lead = ASR_MAX_BEAM;
    if (is_last && !asr_can_end(&task->rules, asr_read(&task->rules, decoder->reader_state, meaning).next))
        return 0;   /* "double" is a word only if a digit follows */
    if (task->patience > 0 && age >= (uint32_t)task->patience) return 1;
    if (task->patience > 0 && age > 0)
        lead = task->commit_lead * (task->commit_steps + (int)age) / (2 * (int)age);
    /* Among common words, "to" trails "two" all through a pause, and waiting tells nothing. */
    if (is_pausing && search->options.twin_steps && age >= (uint32_t)task->commit_steps) lead /= 3;
    return !asr_search_has_rival(search, word, ASR_NONE, lead);
}

void asr_numbers_decide(asr_decoder *decoder)
{
    asr_search *search = &decoder->search;
    const asr_rules *rules = &decoder->task->rules;
    const asr_arc *arc;
    const asr_token best = asr_search_best(search, &arc);
    const uint16_t last = asr_last_word(search->links, best.link);
    uint32_t quiet = search->steps - decoder->end;
    if (last != ASR_NONE) {
        uint16_t first = last;
        while (search->links[first].previous != ASR_NONE) first = search->links[first].previous;
        const int is_pausing = best.link == first && (arc->flags & ASR_KIND) == ASR_SILENT;
        if (is_decided(decoder, first, first == last, is_pausing)
            && (!decoder->task->judges_words || asr_words_can_judge(decoder, first)))
            asr_search_commit(search, first, asr_numbers_take, decoder);
        decoder->is_followed = 0;
        return;
    }
    /* A number ends without waiting for the next word. It waits a little, so that a word that has
     * just begun can come to the front. A slow "hundred" sounds like other speech until it is over. */
    if (!decoder->is_open || quiet < rules->join_steps / 2) return;
    quiet -= rules->join_steps / 2;
    if (!gap_ends_number(decoder, quiet, search->links[best.link].speech + decoder->skipped_speech)
        || (arc && (arc->flags & ASR_KIND) >= ASR_SPOKEN) || !asr_can_end(rules, decoder->reader_state)
        || (quiet < rules->pause_steps && asr_search_may_go_on(search)))
        return;
    asr_search_ease_doubts(search, ASR_SURE, 0);
    end_number(decoder, best.margin);
}

/* That the expectation holds, given how far its best path falls short of the unaided one. */
static float trust_in(const asr_task *task, float shortfall)
{
    const float weight = task->margin_weight < 0.1f ? 0.1f : task->margin_weight;
    const float odds = asr_exp(weight * asr_log(1.0f + (shortfall > 0 ? shortfall : 0) / 10));
    return 1.0f / (1.0f + ODDS_OF_A_WRONG_EXPECTATION * (odds - 1.0f));
}

/* `done` comes with the unaided search's shortfall as its margin. */
void asr_numbers_finish(asr_decoder *decoder, const asr_ending *ending, asr_event *done)
{
    const asr_task *task = decoder->task;
    float trust = 1.0f;
    if (decoder->is_open) end_number(decoder, ending->gap_margin);
    else done->gap_margin = asr_in_nats(ending->gap_margin);
    done->confidence = decoder->confidence * gap_belief(task, done);
    if (task->decides_early) {
        if (decoder->left_some_out && decoder->kept_some) done->confidence = decoder->kept_confidence;
        return;
    }
    if (task->unaided.strips) {
        trust = trust_in(task, done->fit - done->margin);
        if (trust < TRUST_AGAINST_SILENCE && !decoder->heard_unaided) trust = 0;
    }
    if (!ending->is_whole) trust = 0;
    done->confidence *= trust;
    if (trust > 0 && done->confidence >= task->min_confidence) release(decoder, trust);
}
