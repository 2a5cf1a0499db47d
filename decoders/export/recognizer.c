/* Joins the decimator, the frontend, the network, the decoder and the grammar's interpreter. */
#include "recognizer.h"

#include <string.h>

#include "decimator.h"
#include "frontend.h"
#include "model.h"
#include "written.h"

#define FASTEST_BATCH ${fastest_batch}
#define MOST_BLOCK_FRAMES ${block_frames}
#define MOST_WORDS ${most_words} /* of a match or a sentence */
#define DIGITS_FOR_A_WORD sizeof(((asr_event *)0)->digits)
#define ALIGNMENT 16

typedef struct {
    uint32_t count, words[ASR_HAS_GRAMMAR ? MOST_WORDS : 1], path[${path_cells}];
} match;

typedef struct {
    size_t count, number_words;   /* the latter are the last ones, of a number that is open */
    size_t number_start, length;  /* in `digits` */
    asr_dictated words[MOST_WORDS];
    char digits[2 * MOST_WORDS * DIGITS_FOR_A_WORD]; /* of each number, with a 0 after it */
} sentence;

/* After this in the caller's memory come the floats, and then the decoder's part. */
struct asr_recognizer {
    asr_decimator decimator;
    asr_frontend frontend;
    asr_network_stream network;
    asr_decoder decoder;
    asr_listener listener;
    asr_turn_listener turn_listener;
    void *context;
    float *samples, *features;
    uint64_t samples_taken;
    size_t frames;      /* in `features` */
    size_t text_length; /* of the partial result in `text` */
    int is_wideband, finished;
#if ASR_DICTATES
    sentence sentence;
#endif
    match match;
    char text[${text_bytes}];
};

typedef char state_fits[sizeof(asr_recognizer) + ALIGNMENT <= ${state_bytes} ? 1 : -1];

static size_t smaller(size_t a, size_t b) { return a < b ? a : b; }
static int block_frames(int batch) { return batch < MOST_BLOCK_FRAMES ? batch : MOST_BLOCK_FRAMES; }
static size_t sample_floats(int batch) { return 2 * (size_t)block_frames(batch) * ASR_HOP; }
static size_t feature_floats(int batch) { return (size_t)(batch + ASR_DELTA_REACH) * ASR_FEATURES; }
static uint32_t step_ms(void) { return (uint32_t)asr_model_network.step * ASR_HOP * 1000 / ASR_SAMPLE_RATE; }

/* The last step may reach past the end of the audio. */
static uint32_t milliseconds(const asr_recognizer *recognizer, uint32_t steps)
{
    const uint64_t narrow = recognizer->samples_taken >> recognizer->is_wideband;
    const uint32_t end = (uint32_t)((narrow + ASR_SAMPLE_RATE / 2000) / (ASR_SAMPLE_RATE / 1000));
    const uint32_t time = steps * step_ms();
    return recognizer->finished && time - end < 0x80000000u ? end : time;
}

static const char *spelling(uint32_t word)
{
#if ASR_HAS_GRAMMAR
    return asr_word_name(&asr_model_grammar, word);
#else
    return (const char *)asr_model_words.text + asr_model_words.starts[word];
#endif
}

#if ASR_HAS_GRAMMAR
static void interpret(asr_recognizer *recognizer, const asr_event *event, asr_result *result)
{
    const asr_grammar *grammar = &asr_model_grammar;
    match *said = &recognizer->match;
    if (event->kind == ASR_EVENT_WORD && said->count < MOST_WORDS)
        said->words[said->count++] = event->word;
    if (event->kind != ASR_EVENT_PHRASE)
        return;
    const int32_t intent = asr_parse(grammar, said->words, said->count, said->path);
    if (intent >= 0) {
        asr_write_digits(grammar, said->path, said->count, recognizer->text, sizeof recognizer->text);
        result->digits = recognizer->text;
        result->intent = asr_intent_name(grammar, (uint32_t)intent);
        result->match = said;
    }
}
#endif

size_t asr_result_slot(const asr_result *result, const char *name, char *value, size_t capacity)
{
#if ASR_HAS_GRAMMAR
    const match *said = result && name ? result->match : NULL;
    for (uint32_t slot = 0; said && asr_slot_names[slot]; slot++) {
        const size_t length = strlen(name);
        if (strlen(asr_slot_names[slot]) == length && !memcmp(asr_slot_names[slot], name, length))
            return asr_write_slot(&asr_model_grammar, said->path, said->count, slot, value, capacity);
    }
#else
    (void)result, (void)name;
#endif
    if (capacity > 0)
        *value = '\0';
    return 0;
}

#if ASR_DICTATES
static void dictate(asr_recognizer *recognizer, const asr_event *event, asr_result *result)
{
    sentence *said = &recognizer->sentence;
    for (const char *digit = event->digits; *digit; digit++)
        said->digits[said->length++] = *digit;
    if (event->kind == ASR_EVENT_WORD) {
        said->words[said->count++] = (asr_dictated){result->word, NULL, 0};
        said->number_words += event->is_number;
        return;
    }
    if (said->number_words) {
        asr_dictated *first = &said->words[said->count - said->number_words];
        first->digits = said->digits + said->number_start, first->words = said->number_words;
        said->digits[said->length++] = '\0';
        said->number_start = said->length, said->number_words = 0;
    }
    said->length = said->number_start;
    if (event->kind == ASR_EVENT_PHRASE) {
        asr_write_sentence(said->words, said->count, recognizer->text);
        result->kind = ASR_RESULT_SENTENCE, result->written = recognizer->text;
        said->count = said->length = said->number_start = 0;
    }
}
#endif

static void report_result(asr_recognizer *recognizer, const asr_event *event)
{
    const asr_task *task = recognizer->decoder.task;
    asr_result result;
    result.kind = event->kind == ASR_EVENT_WORD                                        ? ASR_RESULT_WORD
                  : event->kind == ASR_EVENT_PHRASE || event->kind == ASR_EVENT_NUMBER ? ASR_RESULT_NUMBER
                                                                                       : ASR_RESULT_END;
    result.word = event->kind == ASR_EVENT_WORD ? spelling(event->word) : "";
    result.digits = event->digits;
    result.start_ms = milliseconds(recognizer, event->start);
    result.end_ms = milliseconds(recognizer, event->end);
    result.time_ms = milliseconds(recognizer, event->time);
    result.confidence = event->confidence;
    result.intent = NULL, result.match = NULL, result.written = "";
    result.after_speech = event->kind == ASR_EVENT_WORD && task->decides_early
                          && event->speech >= task->rules.speech_steps;
#if ASR_HAS_GRAMMAR
    interpret(recognizer, event, &result);
#elif ASR_DICTATES
    dictate(recognizer, event, &result);
#endif
    recognizer->listener(recognizer->context, &result);
    if (event->kind != ASR_EVENT_WORD)
        recognizer->match.count = 0;
}

static void add_guess(asr_recognizer *recognizer, const char *word)
{
    const size_t length = strlen(word);
    if (recognizer->text_length + length + 2 > sizeof recognizer->text)
        return;
    if (recognizer->text_length > 0)
        recognizer->text[recognizer->text_length++] = ' ';
    memcpy(recognizer->text + recognizer->text_length, word, length);
    recognizer->text_length += length;
}

static void report_turn(asr_recognizer *recognizer, const asr_event *event)
{
    const asr_turn_event turn = event->kind == ASR_EVENT_SPEECH_START ? ASR_TURN_SPEECH_START
                                : event->kind == ASR_EVENT_PARTIAL    ? ASR_TURN_PARTIAL
                                : event->kind == ASR_EVENT_NO_MATCH   ? ASR_TURN_NO_MATCH
                                                                      : ASR_TURN_NO_INPUT;
    const uint32_t time = milliseconds(recognizer, event->time);
    recognizer->text[recognizer->text_length] = '\0';
    recognizer->text_length = 0;
    if (turn != ASR_TURN_NO_INPUT || time == event->time * step_ms()) /* or the audio ended first */
        recognizer->turn_listener(recognizer->context, turn, time, recognizer->text);
}

#if ASR_DICTATES
/* Speech that goes on with no breath at all is cut where there is no more room. */
static void make_room(asr_recognizer *recognizer, const asr_event *word)
{
    const asr_event cut = {.kind = ASR_EVENT_PHRASE, .start = word->start, .end = word->start,
                           .time = word->time};
    if (word->kind == ASR_EVENT_WORD && recognizer->sentence.count == MOST_WORDS)
        report_result(recognizer, &cut);
}
#endif

static void report(void *recognizer, const asr_event *event)
{
#if ASR_DICTATES
    make_room(recognizer, event);
#endif
    if (event->kind == ASR_EVENT_RETRACTION)
        return; /* the listener has had the match already */
    if (event->kind == ASR_EVENT_GUESS)
        add_guess(recognizer, spelling(event->word));
    else if (event->kind >= ASR_EVENT_SPEECH_START)
        report_turn(recognizer, event);
    else
        report_result(recognizer, event);
}

static int start(asr_recognizer **recognizer, void *memory, size_t bytes, asr_listener listener,
                 void *context, const asr_task *task)
{
    if (recognizer)
        *recognizer = NULL;
    if (!recognizer || !memory || !listener)
        return ASR_ERROR_NULL;
    if (!task)
        return ASR_ERROR_SETTING;
    if (bytes < ASR_SMALLEST_BYTES)
        return ASR_ERROR_SMALL_BUFFER;

    const int batch = bytes < ASR_FASTEST_BYTES ? 1 : FASTEST_BATCH;
    const size_t padding = (ALIGNMENT - (uintptr_t)memory % ALIGNMENT) % ALIGNMENT;
    asr_recognizer *fresh = (void *)((char *)memory + padding);
    memset(fresh, 0, offsetof(asr_recognizer, match.words));
    fresh->listener = listener;
    fresh->context = context;
    fresh->samples = (float *)(fresh + 1);
    fresh->features = fresh->samples + sample_floats(batch);
    float *for_network = fresh->features + feature_floats(batch);
    char *for_decoder = (char *)(for_network + asr_network_floats(&asr_model_network, batch));

    const asr_processor processor = asr_best_processor();
    asr_decimator_init(&fresh->decimator, processor);
    asr_frontend_init(&fresh->frontend, processor);
    asr_network_init(&fresh->network, &asr_model_network, processor, batch, for_network);
    if (asr_decoder_init(&fresh->decoder, task, for_decoder,
                         bytes - (size_t)(for_decoder - (char *)memory), 0, report, fresh) != 0)
        return ASR_ERROR_SMALL_BUFFER;
    fresh->decoder.sensitivity = ASR_SENSITIVITY;
    *recognizer = fresh;
    return ASR_OK;
}

int asr_recognizer_start(asr_recognizer **recognizer, void *memory, size_t bytes,
                         asr_listener listener, void *context)
{
    const asr_task *task = ASR_HAS_GRAMMAR ? &asr_model_find : &asr_model_whole;
    return start(recognizer, memory, bytes, listener, context, task);
}

/* NULL if the settings make no sense. */
static const asr_task *task_for(const asr_settings *settings)
{
    if (!settings || (settings->sample_rate != 8000 && settings->sample_rate != 16000))
        return NULL;
    if (settings->turn_listener)
        return settings->find ? &asr_model_turns : NULL;
    return settings->no_input_ms ? NULL : settings->find ? &asr_model_find : &asr_model_whole;
}

int asr_recognizer_start_with(asr_recognizer **recognizer, void *memory, size_t bytes,
                              asr_listener listener, void *context, const asr_settings *settings)
{
    const int status = start(recognizer, memory, bytes, listener, context, task_for(settings));
    if (status != ASR_OK)
        return settings ? status : ASR_ERROR_NULL;
    (*recognizer)->is_wideband = settings->sample_rate != ASR_SAMPLE_RATE;
    (*recognizer)->turn_listener = settings->turn_listener;
    if (settings->no_input_ms)
        (*recognizer)->decoder.no_input_steps = (settings->no_input_ms - 1) / step_ms() + 1;
    return ASR_OK;
}

int asr_recognizer_set_sensitivity(asr_recognizer *recognizer, float sensitivity)
{
    if (!recognizer)
        return ASR_ERROR_NULL;
    if (!(sensitivity >= 0 && sensitivity <= 1))
        return ASR_ERROR_SETTING;
    recognizer->decoder.sensitivity = sensitivity;
    return ASR_OK;
}

static float *next_features(const asr_recognizer *recognizer)
{
    return recognizer->features + recognizer->frames * ASR_FEATURES;
}

static void decode_features(asr_recognizer *recognizer)
{
    asr_network_feed(&recognizer->network, recognizer->features, recognizer->frames,
                     asr_decoder_step, &recognizer->decoder);
    recognizer->frames = 0;
}

static void analyse(asr_recognizer *recognizer, const float *samples, size_t count)
{
    recognizer->frames +=
        asr_frontend_feed(&recognizer->frontend, samples, count, next_features(recognizer));
}

/* Takes whichever of the two kinds of samples is not NULL. */
static int feed(asr_recognizer *recognizer, const int16_t *whole, const float *floats, size_t count)
{
    if (!recognizer || (count > 0 && !whole && !floats))
        return ASR_ERROR_NULL;
    if (recognizer->finished)
        return ASR_ERROR_FINISHED;
    float *block = recognizer->samples;
    recognizer->samples_taken += count;
    for (size_t at = 0, taken; at < count; at += taken) {
        const int frames = block_frames(recognizer->network.batch - (int)recognizer->frames);
        taken = asr_frontend_room(&recognizer->frontend, frames) << recognizer->is_wideband;
        taken = smaller(smaller(taken, count - at), sample_floats(recognizer->network.batch));
        for (size_t n = 0; whole && n < taken; n++)
            block[n] = (float)whole[at + n] * (1.0f / 32768);
        const float *samples = whole ? block : floats + at;
        if (recognizer->is_wideband)
            analyse(recognizer, block, asr_decimator_feed(&recognizer->decimator, samples, taken, block));
        else
            analyse(recognizer, samples, taken);
        if (at + taken == count || recognizer->frames == (size_t)recognizer->network.batch)
            decode_features(recognizer);
    }
    return ASR_OK;
}

int asr_recognizer_feed(asr_recognizer *recognizer, const int16_t *samples, size_t count)
{
    return feed(recognizer, samples, NULL, count);
}

int asr_recognizer_feed_floats(asr_recognizer *recognizer, const float *samples, size_t count)
{
    return feed(recognizer, NULL, samples, count);
}

int asr_recognizer_finish(asr_recognizer *recognizer)
{
    if (!recognizer)
        return ASR_ERROR_NULL;
    if (recognizer->finished)
        return ASR_ERROR_FINISHED;
    recognizer->finished = 1;
    float *block = recognizer->samples;
    if (recognizer->is_wideband)
        analyse(recognizer, block, asr_decimator_finish(&recognizer->decimator, block));
    recognizer->frames += asr_frontend_finish(&recognizer->frontend, next_features(recognizer));
    decode_features(recognizer);
    asr_network_finish(&recognizer->network, asr_decoder_step, &recognizer->decoder);
    asr_decoder_finish(&recognizer->decoder, 0);
    return ASR_OK;
}
