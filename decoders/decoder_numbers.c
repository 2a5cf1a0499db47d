/* Without a grammar: when a word is final, its digits, where a number or sentence ends, and confidence.
 *
 * A word is right with probability logistic(word_bias + margin_weight * log(1 + margin / 10)
 * - fit_weight * fit + language_bias * doubts). It has one doubt if the language model chose it,
 * and two if it opens a number amid other speech, where the language model would not have it. A gap
 * lacks no word with logistic(gap_bias + margin_weight * log(1 + margin / 10)). A number's
 * confidence is the product over its words and gaps. */
#include "decoder_private.h"

#define UNKNOWN_RIVAL 1.5f      /* log odds; a dictated word may stand for one that the model lacks */
#define AMID_SPEECH 2           /* doubts */
#define UNHEARD_PARTING 0.5f    /* the most belief in 40 and 2, where no pause parts "forty two" */

static void write_digits(asr_decoder *decoder, asr_reading reading, asr_event *event)
{
    char *digits = event->digits;
    while (*digits) digits++;
    for (int place = reading.digits - 1; place >= 0; place--, reading.value /= 10)
        digits[place] = (char)('0' + reading.value % 10);
    decoder->reader_state = reading.next == ASR_UNFINISHED ? 0 : reading.next;
}

void asr_write_end(asr_decoder *decoder, asr_event *end)
{
    write_digits(decoder, asr_read_end(&decoder->task->rules, decoder->reader_state), end);
}

void asr_write_word(asr_decoder *decoder, int is_apart, asr_event *word)
{
    const int meaning = word->is_number ? decoder->task->graph.words[word->word].meaning : 0;
    if (is_apart) asr_write_end(decoder, word);
    write_digits(decoder, asr_read(&decoder->task->rules, decoder->reader_state, meaning), word);
}

static int tries_acceptor(const asr_task *task)
{
    return ASR_HAS_ACCEPTOR && task->decides_early && task->rules.acceptor;
}

/* The ends of numbers and sentences */

static void release(asr_decoder *decoder)
{
    for (int at = 0; at < decoder->held_count; at++) asr_emit(decoder, &decoder->held[at]);
    decoder->held_count = 0;
}

/* With no room left, what is held is given out untested, or spoils a number that must be tried. */
static void hold(asr_decoder *decoder, asr_event *event)
{
    const asr_task *task = decoder->task;
    if (task->decides_early && !task->takes_turns && !task->rules.acceptor && task->min_confidence == 0) {
        asr_emit(decoder, event);
    } else if (decoder->held_count == task->most_words && task->rules.acceptor) {
        decoder->is_too_long = 1;
    } else {
        if (decoder->held_count == task->most_words) release(decoder);
        decoder->held[decoder->held_count++] = *event;
    }
}

static void end_number(asr_decoder *decoder, int gap_margin)
{
    const asr_task *task = decoder->task;
    asr_event end;
    decoder->is_open = 0;
    if (tries_acceptor(task)) {
        decoder->reader_state = 0;
        if (!task->takes_turns) asr_groups_try(decoder, gap_margin);
        return;
    }
    asr_start_event(&end, task->dictates ? ASR_EVENT_NUMBER : ASR_EVENT_PHRASE);
    asr_write_end(decoder, &end);
    end.start = decoder->start;
    end.end = decoder->end;
    end.gap_margin = asr_in_nats(gap_margin);
    end.confidence = decoder->phrase_confidence * asr_gap_belief(task, &end);
    if (task->dictates) {
        decoder->sentence_confidence *= end.confidence;
        if (decoder->is_number) hold(decoder, &end);
    } else if (task->decides_early) {
        asr_end_phrase(decoder, &end, 1);
    } else {
        decoder->confidence *= end.confidence;
        hold(decoder, &end);
    }
}

static void end_sentence(asr_decoder *decoder)
{
    asr_event end;
    asr_start_event(&end, ASR_EVENT_PHRASE);
    end.start = decoder->sentence_start;
    end.end = decoder->end;
    end.confidence = decoder->sentence_confidence;
    decoder->is_in_sentence = 0;
    asr_end_phrase(decoder, &end, 1);
}

/* No more groups will join those that are held. */
static void end_groups(asr_decoder *decoder, int gap_margin)
{
    if (!tries_acceptor(decoder->task) || !decoder->held_count) return;
    if (decoder->task->takes_turns) asr_groups_answer(decoder, gap_margin);
    if (!decoder->held_count) return;
    if (decoder->task->takes_turns) decoder->confidence *= decoder->phrase_confidence;
    decoder->held_count = decoder->is_too_long = 0;
    decoder->left_some_out = 1;
}

/* A long turn ends at the first breath. */
static int gap_ends(const asr_decoder *decoder, uint32_t steps, uint32_t speech)
{
    const asr_task *task = decoder->task;
    const uint32_t length = decoder->end - (task->dictates ? decoder->sentence_start : decoder->start);
    return asr_gap_ends_number(&task->rules, steps, speech)
           || ((task->dictates || task->takes_turns) && length >= task->longest_turn_steps
               && steps >= task->audible_pause_steps);
}

/* Closes what a gap since the last word has ended, but for the number. */
static void close_after_gap(asr_decoder *decoder, uint32_t steps, uint32_t speech)
{
    const asr_task *task = decoder->task;
    if (decoder->is_open) return;
    if (decoder->is_in_sentence && gap_ends(decoder, steps, 0)) end_sentence(decoder);
    if (steps >= task->unfinished_pause_steps || speech >= task->unfinished_speech_steps)
        end_groups(decoder, ASR_SURE);
}

/* Words */

static void add_word(asr_decoder *decoder, asr_event *word, int gap_margin, int is_other_reading)
{
    const asr_task *task = decoder->task;
    const asr_rules *rules = &task->rules;
    const int can_end = asr_can_end(rules, decoder->reader_state);
    const uint32_t gap = word->start - decoder->end, speech = word->speech + decoder->skipped_speech;
    decoder->skipped_speech = 0;
    word->speech = (uint8_t)(speech < UINT8_MAX ? speech : UINT8_MAX);
    if (decoder->is_open && can_end && (word->is_number != decoder->is_number || gap_ends(decoder, gap, speech))) {
        end_number(decoder, gap_margin);
        word->gap_margin = asr_in_nats(ASR_SURE);
    }
    close_after_gap(decoder, gap, speech);
    if (task->dictates && !decoder->is_in_sentence) {
        decoder->is_in_sentence = 1;
        decoder->sentence_start = word->start;
        decoder->sentence_confidence = 1.0f;
    }
    if (is_other_reading && gap < task->audible_pause_steps) word->confidence *= UNHEARD_PARTING;
    if (gap >= task->audible_pause_steps || is_other_reading) word->joint |= ASR_AUDIBLE;
    if ((can_end && asr_gap_parts_words(rules, gap, speech)) != is_other_reading) word->joint |= ASR_APART;
    if (!decoder->is_open) {
        decoder->is_open = 1;
        decoder->is_number = word->is_number;
        decoder->start = word->start;
        decoder->phrase_confidence = 1.0f;
        word->joint = ASR_NEW_GROUP | ASR_APART;
    }
    asr_write_word(decoder, word->joint & ASR_APART, word);
    decoder->phrase_confidence *= word->confidence * asr_gap_belief(task, word);
    decoder->end = word->end;
    hold(decoder, word);
}

static asr_event judged(const asr_task *task, asr_event word, int doubts)
{
    float bias = task->word_bias + task->language_bias * (float)doubts;
    if (word.word >= task->graph.word_count) bias -= UNKNOWN_RIVAL;
    word.doubts = (uint8_t)doubts;
    word.confidence = asr_belief(task, bias - task->fit_weight * word.fit, word.margin);
    return word;
}

static int is_doubtful(const asr_decoder *decoder, float confidence)
{
    const asr_task *task = decoder->task;
    return confidence < task->least_word_confidence && !task->dictates && !task->search.follows_acceptor
           && asr_can_end(&task->rules, decoder->reader_state);
}

/* Whether the word has beaten a language model, and no other speech is known to be around it. */
static int is_alone(const asr_task *task, const asr_event *word)
{
    return task->graph.language.branches && !task->dictates && !word->doubts;
}

/* Whether this word makes a number of the tentative one before it. */
static int completes(const asr_decoder *decoder, asr_word next)
{
    const int flags = decoder->task->graph.words[decoder->tentative.word].flags;
    if (flags & ASR_NEEDS_SCALE)
        return decoder->is_open && decoder->is_number && next.meaning && !(next.flags & (ASR_IS_SCALE | ASR_NEEDS_NEXT));
    return flags & ASR_NEEDS_NEXT ? next.flags & ASR_IS_DIGIT : next.meaning != 0;
}

static void resolve_tentative(asr_decoder *decoder, int is_number, uint32_t speech_after)
{
    asr_event word = decoder->tentative;
    is_number |= is_alone(decoder->task, &word) && speech_after < decoder->task->rules.speech_steps;
    decoder->has_tentative = 0;
    word.is_number &= (uint8_t)(is_number != 0);
    if (is_number || decoder->task->dictates) add_word(decoder, &word, ASR_SURE, 0);
    else decoder->skipped_speech += word.speech + decoder->task->rules.speech_steps;
}

void asr_numbers_take(void *context, const asr_link *link, int margin, int gap_margin)
{
    asr_decoder *decoder = context;
    const asr_task *task = decoder->task;
    const asr_word known = asr_word_of(&task->graph, link->word);
    const uint32_t last_end = decoder->has_tentative ? decoder->tentative.end : decoder->end;
    asr_event word;
    asr_word_event(&word, link, margin, gap_margin);
    word.start = asr_later(word.start, last_end);
    word.end = asr_later(word.end, word.start + 1);
    word.is_number = known.meaning != 0;
    word = judged(task, word, (link->how & ASR_FROM_TREE) != 0);
    const int is_joined = !asr_gap_parts_words(&task->rules, word.start - last_end, word.speech);

    if (decoder->has_tentative) resolve_tentative(decoder, is_joined && completes(decoder, known), word.speech);
    const int goes_on = decoder->is_open && decoder->is_number && is_joined && !decoder->skipped_speech;
    const asr_event wary = !goes_on && is_alone(task, &word) ? judged(task, word, AMID_SPEECH) : word;
    if (word.speech + decoder->skipped_speech >= task->rules.speech_steps) word = wary;
    if (link->how & ASR_TENTATIVE ? !(goes_on && known.flags & ASR_IS_DIGIT) : !goes_on && is_doubtful(decoder, wary.confidence)) {
        decoder->tentative = word;
        decoder->has_tentative = 1;
    } else {
        add_word(decoder, &word, gap_margin, link->how & ASR_OTHER_READING);
    }
}

/* Deciding */

static int is_decided(const asr_decoder *decoder, uint16_t word, int is_last, int is_pausing)
{
    const asr_task *task = decoder->task;
    const asr_search *search = &decoder->search;
    const asr_link *link = &search->links[word];
    const uint32_t age = search->steps - link->end;
    const int meaning = link->how & ASR_TENTATIVE ? 0 : asr_word_of(&task->graph, link->word).meaning;
    int lead = ASR_MAX_BEAM;
    if (is_last && !asr_can_end(&task->rules, asr_read(&task->rules, decoder->reader_state, meaning).next))
        return 0;   /* "double" is a word only if a digit follows */
    if (task->patience > 0 && age >= (uint32_t)task->patience) return 1;
    if (task->patience > 0 && age > 0)
        lead = task->commit_lead * (task->commit_steps + (int)age) / (2 * (int)age);
    /* "To" trails "two" all through a pause, and waiting tells nothing. */
    if (is_pausing && task->patience > 0 && task->graph.language.branches) {
        if (age >= task->rules.pause_steps) return 1;
        if (!task->dictates && age >= (uint32_t)task->commit_steps) lead /= 3;
    }
    return !asr_search_has_rival(search, word, ASR_NONE, lead);
}

static uint32_t speech_after(const asr_link *links, asr_token token)
{
    return links[token.link].word == ASR_NO_WORD ? links[token.link].speech : 0;
}

/* In a turn, the acceptor chooses among the readings of a number, so none is final before its end.
 * The best path, which may not suit the acceptor, says when that is. Returns whether it waits. */
static int steer(asr_decoder *decoder, asr_token best, int kind)
{
    const asr_task *task = decoder->task;
    const asr_rules *rules = &task->rules;
    asr_search *search = &decoder->search;
    const int has_words = asr_last_word(search->links, best.link) != ASR_NONE;
    asr_active *favourite;
    if (kind >= ASR_SPOKEN || search->best_active == ASR_NONE) return 1;
    if (has_words) {
        const asr_progress progress = search->actives[search->best_active].place.progress;
        const uint32_t quiet = search->steps - asr_last_end(search, best.link);
        uint32_t pause = rules->pause_steps, speech = rules->speech_steps;
        if (asr_is_accepted(rules, progress) && kind == ASR_SILENT) {
            if (asr_is_exhausted(rules, asr_after_end(rules, progress, NULL)))
                pause = asr_is_exhausted(rules, progress) ? (uint32_t)task->commit_steps : rules->join_steps;
        } else if (progress != ASR_REFUSED && !asr_is_accepted(rules, progress)) {
            pause = task->unfinished_pause_steps, speech = task->unfinished_speech_steps;
        }
        if (quiet < pause && (speech_after(search->links, best) < speech || quiet < rules->join_steps)) return 1;
    } else if (search->steps - decoder->last_speech < rules->join_steps) {
        return 0;
    }
    if (!(favourite = asr_search_favourite(search))) return 1;
    if (!has_words && asr_last_word(search->links, asr_best_in(favourite).link) == ASR_NONE) return 0;
    const int gap_margin = asr_search_settle(search, favourite, asr_numbers_take, decoder);
    if (decoder->is_open) end_number(decoder, gap_margin);
    end_groups(decoder, gap_margin);
    return 1;
}

void asr_numbers_decide(asr_decoder *decoder)
{
    asr_search *search = &decoder->search;
    const asr_rules *rules = &decoder->task->rules;
    int kind;
    const asr_token best = asr_search_best(search, &kind);
    const uint16_t last = asr_last_word(search->links, best.link);
    if (ASR_HAS_ACCEPTOR && search->options.follows_acceptor && steer(decoder, best, kind)) return;
    if (last != ASR_NONE) {
        uint16_t first = last;
        while (search->links[first].previous != ASR_NONE) first = search->links[first].previous;
        const int is_pausing = kind == ASR_SILENT && speech_after(search->links, best) == 0
                               && (first == last || search->steps - search->links[last].end >= rules->join_steps);
        if (is_decided(decoder, first, first == last, is_pausing))
            asr_search_commit(search, first, asr_numbers_take, decoder);
        return;
    }
    /* A number ends without waiting for the next word. It waits a little, so that a word that has
     * just begun can come to the front. A slow "hundred" sounds like other speech until it is over. */
    uint32_t quiet = search->steps - search->last_end, speech = speech_after(search->links, best);
    if (quiet < rules->join_steps / 2 || kind >= ASR_SPOKEN) return;
    quiet -= rules->join_steps / 2;
    if (decoder->has_tentative) {
        if (!asr_gap_parts_words(rules, quiet, speech)) return;
        if (kind != ASR_SILENT && speech < rules->speech_steps && is_alone(decoder->task, &decoder->tentative)) return;
        resolve_tentative(decoder, 0, speech);
    }
    quiet += asr_later(search->last_end, decoder->end) - decoder->end;
    speech += decoder->skipped_speech;
    if (decoder->is_open) {
        if (!gap_ends(decoder, quiet, speech) || !asr_can_end(rules, decoder->reader_state)
            || (quiet < rules->pause_steps && asr_search_may_go_on(search)))
            return;
        asr_search_ease_doubts(search, ASR_SURE, 0);
        end_number(decoder, best.margin);
    }
    close_after_gap(decoder, kind == ASR_SILENT ? quiet : 0, speech);
}

void asr_numbers_finish(asr_decoder *decoder, const asr_ending *ending, asr_event *done)
{
    const asr_task *task = decoder->task;
    if (decoder->has_tentative) resolve_tentative(decoder, 0, (uint32_t)ending->speech);
    if (decoder->is_open) end_number(decoder, ending->gap_margin);
    else done->gap_margin = asr_in_nats(ending->gap_margin);
    end_groups(decoder, ending->gap_margin);
    if (decoder->is_in_sentence) end_sentence(decoder);
    done->confidence = decoder->confidence * asr_gap_belief(task, done);
    if (task->decides_early) {
        if (decoder->left_some_out && decoder->kept_some) done->confidence = decoder->kept_confidence;
    } else if (!ending->is_whole || ending->is_refused || decoder->is_too_long) {
        done->confidence = 0;
    } else if (done->confidence >= task->min_confidence) {
        release(decoder);
    }
}
