/* Voice activity detection, endpointing, and the other events of a conversation.
 *
 * The network has learnt tones and noise as silence, so speech is
 * where its units lead silence: their lead less `speech_bias`, within +-`speech_limit` a step, is
 * summed (Page's CUSUM), and it is speech while the sum is at `speech_onset`. */
#include "decoder_private.h"

#define PARTIAL_STEPS 4

enum { WAITING, SPEAKING, TRAILING };

static void announce(asr_decoder *decoder, int kind, int turn)
{
    asr_event event;
    asr_start_event(&event, kind);
    event.start = event.end = decoder->search.steps;
    asr_emit(decoder, &event);
    if (kind != ASR_EVENT_PARTIAL) decoder->turn_start = event.start;
    decoder->turn = (uint8_t)turn;
    decoder->waiting_since = event.time;
    decoder->partial_hash = 0;
}

void asr_turns_result(asr_decoder *decoder)
{
    if (decoder->turn != SPEAKING) announce(decoder, ASR_EVENT_SPEECH_START, SPEAKING);
    decoder->turn = TRAILING;
    decoder->waiting_since = decoder->search.steps + decoder->task->lag_steps;
}

/* With a wake phrase, that alone starts a turn, which lasts until a match or the timeout. */
void asr_turns_wake(asr_decoder *decoder)
{
    if (decoder->turn != SPEAKING) announce(decoder, ASR_EVENT_SPEECH_START, SPEAKING);
    decoder->turn_start = decoder->search.steps;
}

void asr_turns_finish(asr_decoder *decoder)
{
    if (decoder->turn == SPEAKING) announce(decoder, ASR_EVENT_NO_MATCH, WAITING);
}

/* Guesses borrow the room after the held words. */
static void take_guess(void *context, const asr_link *word, int margin, int gap_margin)
{
    asr_decoder *decoder = context;
    if (word->word == ASR_GIVEN_UP || word->word == ASR_WAKE_END) decoder->guess_count = decoder->held_count;
    else if (word->word < ASR_MAX_WORDS && (decoder->task->dictates || !(word->how & ASR_TENTATIVE))
             && decoder->guess_count < decoder->task->most_words)
        asr_word_event(&decoder->held[decoder->guess_count++], word, margin, gap_margin);
}

static void tell_partial(asr_decoder *decoder)
{
    uint32_t hash = 0;
    decoder->guess_count = decoder->held_count;
    asr_search_guess(&decoder->search, take_guess, decoder);
    for (int at = 0; at < decoder->guess_count; at++)
        if (decoder->held[at].kind == ASR_EVENT_WORD) hash = (hash + decoder->held[at].word + 1u) * 16777619u;
    if (decoder->guess_count == 0 || hash == decoder->partial_hash) return;
    for (int at = 0; at < decoder->guess_count; at++) {
        asr_event guess;
        if (decoder->held[at].kind != ASR_EVENT_WORD) continue;
        asr_start_event(&guess, ASR_EVENT_GUESS);
        guess.word = decoder->held[at].word;
        guess.start = decoder->held[at].start;
        guess.end = decoder->held[at].end;
        asr_emit(decoder, &guess);
    }
    announce(decoder, ASR_EVENT_PARTIAL, SPEAKING);
    decoder->partial_hash = hash;
}

/* The step at which the oldest word began that waits for a result, or else the present one. */
static uint32_t undecided_since(const asr_decoder *decoder)
{
    const asr_link *links = decoder->search.links;
    uint32_t since = decoder->search.steps;
    uint16_t word = asr_last_word(links, asr_search_best(&decoder->search, NULL).link);
    for (; word != ASR_NONE; word = links[word].previous) {
        if (links[word].word == ASR_GIVEN_UP) return since;
        if (!asr_is_aside(links[word].word)) since = links[word].end - links[word].steps;
    }
    if (decoder->held_count) return decoder->held->start;
    return decoder->is_open || decoder->is_in_sentence ? decoder->end - 1 : since;
}

void asr_detect_speech(asr_decoder *decoder, int speech)
{
    const asr_task *task = decoder->task;
    const int gain = asr_clamp(speech - task->speech_bias, -task->speech_limit, task->speech_limit);
    decoder->speech_level = asr_clamp(decoder->speech_level + gain, 0, task->speech_onset);
    if (decoder->speech_level < task->speech_onset) return;
    decoder->last_speech = decoder->search.steps;
    if (decoder->speech_steps < UINT8_MAX) decoder->speech_steps++;
}

void asr_turns_step(asr_decoder *decoder)
{
    const asr_task *task = decoder->task;
    const uint32_t steps = decoder->search.steps;
    if (decoder->turn == WAITING && decoder->last_speech == steps && !task->wake_steps)
        announce(decoder, ASR_EVENT_SPEECH_START, SPEAKING);
    if (decoder->turn == SPEAKING) {
        const int is_too_long = steps - decoder->turn_start >= task->longest_turn_steps;
        if (steps % PARTIAL_STEPS == 0) tell_partial(decoder);
        if (task->wake_steps && asr_is_awake(decoder, steps)) return;
        if (!is_too_long && !task->wake_steps && steps - decoder->last_speech < task->rules.pause_steps) return;
        const uint32_t waited = steps - undecided_since(decoder);
        const int gives_up = waited >= task->longest_turn_steps && (task->rules.has_matches || task->rules.acceptor);
        if (gives_up) asr_restart_search(decoder);
        if (gives_up || waited == 0) announce(decoder, ASR_EVENT_NO_MATCH, WAITING);
    } else if (decoder->turn == TRAILING) {
        if (steps - decoder->last_speech >= task->trailing_steps) decoder->turn = WAITING;
    } else if (decoder->no_input_steps
               && steps + task->lag_steps - decoder->waiting_since >= decoder->no_input_steps) {
        announce(decoder, ASR_EVENT_NO_INPUT, WAITING);
    }
}
