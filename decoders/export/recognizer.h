/* A speech recognizer: samples in, and words, digits, intents and slots out.
 *
 *     static void show(void *context, const asr_result *result) { printf("%s", result->digits); }
 *
 *     static unsigned char memory[ASR_SMALLEST_BYTES];
 *     asr_recognizer *recognizer;
 *     asr_recognizer_start(&recognizer, memory, sizeof memory, show, NULL);
 *     while (there is audio)
 *         asr_recognizer_feed(recognizer, samples, count);
 *     asr_recognizer_finish(recognizer);
 *
 * It is C99, uses no heap and no globals, and needs no library. Each stream has its own memory, so
 * any number may run at once. Results do not depend on how the audio is cut into calls. */
#ifndef ASR_RECOGNIZER_H
#define ASR_RECOGNIZER_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The memory for one stream. More than the smallest only lets a PC make better use of its cache. */
#define ASR_SMALLEST_BYTES ${smallest_bytes}
#define ASR_FASTEST_BYTES ${fastest_bytes}

/* 1 if every word is a digit or a number word. Otherwise the words are the result. */
#define ASR_HEARS_DIGITS ${hears_digits}
/* 1 if it was exported with a grammar, so that results have an intent and slots. */
#define ASR_HAS_GRAMMAR ${has_grammar}
/* 1 if it was exported with --dictation, so that it gives every word, and sentences. */
#define ASR_DICTATES ${dictates}

enum {
    ASR_OK = 0,
    ASR_ERROR_SMALL_BUFFER = -1, /* the memory is less than ASR_SMALLEST_BYTES */
    ASR_ERROR_NULL = -2,         /* a pointer that is needed is NULL */
    ASR_ERROR_FINISHED = -3,     /* the stream has ended: start another */
    ASR_ERROR_SETTING = -4       /* a setting is outside its range */
};

typedef enum {
    ASR_RESULT_WORD,   /* a word has become final */
    ASR_RESULT_NUMBER, /* a pause or other speech has ended a number: its times and confidence */
    ASR_RESULT_END,    /* the last result, with the confidence that all before it was right */
#if ASR_DICTATES
    ASR_RESULT_SENTENCE, /* a pause has ended the words and numbers just before */
#endif
    ASR_RESULT_MATCH = ASR_RESULT_NUMBER /* with a grammar; its words came just before */
} asr_result_kind;

typedef struct {
    asr_result_kind kind;
    const char *word; /* UTF-8, and valid for ever; "" unless this is a word */
    /* The digits that have become certain, often "". Join those of results of every kind: "forty"
     * gives none, and then either "two" gives "42" or the end of the number gives "40". A match
     * has all its digits at once. */
    const char *digits;
    uint32_t start_ms, end_ms; /* since the stream began; they wrap around after 49 days */
    float confidence;          /* from 0 to 1 */
    uint32_t time_ms;          /* the place in the audio at which it became known */
    const char *intent;        /* valid for ever; NULL unless this is a match */
    const char *written;       /* a sentence, with its numbers as digits; otherwise "" */
    const void *match;         /* private */
    int after_speech;          /* of a word: other speech came between it and the last */
} asr_result;

/* The grammar's slots, and then NULL. */
extern const char *const asr_slot_names[];

/* Writes a slot's value, from within the listener. As snprintf does, it writes what fits and returns
 * the whole length. That is 0 if the slot was not filled, or if the result is no match. */
size_t asr_result_slot(const asr_result *result, const char *name, char *value, size_t capacity);

/* Called from within feed and finish, and must not call them on the same stream. The result, its
 * digits and its written text last only for the call. */
typedef void (*asr_listener)(void *context, const asr_result *result);

/* What happens in a conversation, besides its results. */
typedef enum {
    ASR_TURN_SPEECH_START,
    ASR_TURN_PARTIAL,  /* `text` has the words so far, which may yet change; otherwise it is "" */
    ASR_TURN_NO_MATCH, /* speech has ended without a result */
    ASR_TURN_NO_INPUT
} asr_turn_event;

typedef void (*asr_turn_listener)(void *context, asr_turn_event event, uint32_t time_ms,
                                  const char *text);

typedef struct {
    uint32_t sample_rate; /* 8000 or 16000 */
    /* 1 spots each number or match among other speech, as `listen` and `decode --find` do. With 0
     * the expectations or the grammar hold for all of the audio, and only its end decides. */
    int find;
    asr_turn_listener turn_listener; /* or NULL; it needs `find` */
    uint32_t no_input_ms;            /* the wait for speech until ASR_TURN_NO_INPUT; 0 for ever */
} asr_settings;

typedef struct asr_recognizer asr_recognizer;

/* Each function returns ASR_OK or one of the errors above. */

/* Starts a stream in `memory`, of any alignment, which must stay where it is until the stream is
 * done with. There is nothing to free, and the same memory may be started again at any time.
 * It takes 8 kHz samples, and has `find` if there is a grammar. */
int asr_recognizer_start(asr_recognizer **recognizer, void *memory, size_t bytes,
                         asr_listener listener, void *context);

/* The same with other settings, which are copied. Both listeners get `context`. */
int asr_recognizer_start_with(asr_recognizer **recognizer, void *memory, size_t bytes,
                              asr_listener listener, void *context, const asr_settings *settings);

/* From 0 to 1, at any time: higher gives fewer misses and more false alarms. It starts at this. */
#define ASR_SENSITIVITY ${sensitivity}
int asr_recognizer_set_sensitivity(asr_recognizer *recognizer, float sensitivity);

/* Takes any number of mono samples. */
int asr_recognizer_feed(asr_recognizer *recognizer, const int16_t *samples, size_t count);

/* The same for floats with a full scale of 1. A sample that is not finite counts as 0, and at
 * 16 kHz so do the 5 ms around it. */
int asr_recognizer_feed_floats(asr_recognizer *recognizer, const float *samples, size_t count);

/* Ends the stream, and gives the results that remain. */
int asr_recognizer_finish(asr_recognizer *recognizer);

#ifdef __cplusplus
}
#endif

#endif
