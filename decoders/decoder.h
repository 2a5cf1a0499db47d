/* Frame scores in; words, numbers, matches and the events of a conversation out. Python, the
 * exported C and WebAssembly all wrap this. It uses no heap, no globals and no libm. */
#ifndef ASR_DECODER_H
#define ASR_DECODER_H

#include "search.h"
#include "verifier.h"

#define ASR_WAYS 4              /* readings of one number that are followed at a time */
#define ASR_EVIDENCE 11         /* the things that tell whether a match, or a word of it, was said */
#define ASR_NOTED_STEPS 1024

#define ASR_DECODER_BAD_TASK -1
#define ASR_DECODER_SMALL_BUFFER -2

/* How a row of the network becomes the search's scores. */
typedef struct {
    int32_t units, silent_units;    /* silence has the first ones */
    int32_t cues;               /* 1 if the log odds of a number word follow them in the row */
    int32_t silence_bonus;
    int32_t garbage_penalty;  /* unit number `units` is the best unit of speech less this */
    float cue_weight;
} asr_scoring;

/* All that is constant. Any number of decoders may share one, and it must outlive them. */
typedef struct {
    asr_graph graph;
    asr_rules rules;
    asr_scoring scoring;
    asr_search_options search;
    int32_t refusal_cost;       /* at the usual sensitivity */

    /* 1 decides as the audio comes, and tries the acceptor on each number or match. With 0 only
     * the end decides, and the result stands or falls as a whole. */
    int32_t decides_early;
    int32_t takes_turns;        /* 1 adds the events of a conversation; it needs decides_early */
    int32_t dictates;           /* 1 makes a phrase of all the words between two pauses */
    int32_t most_words;         /* that can be held back until their number or match ends */
    float min_confidence;

    /* A word is final `commit_steps` after its end if it leads all rivals by `commit_lead`. Sooner
     * it needs more, later as little as half, and after `patience` steps nothing. A match is final
     * after `commit_steps` if no path that extends it is within that lead. */
    int32_t commit_lead, commit_steps, patience;
    uint32_t audible_pause_steps;   /* from which the acceptor may choose how "forty, two" is read */

    /* Confidence, which decoder_numbers.c and decoder_matches.c spell out. */
    float word_bias, margin_weight, fit_weight, gap_bias;
    float language_bias, least_word_confidence;
    float whole_weights[ASR_EVIDENCE], word_weights[ASR_EVIDENCE], least_log_odds;

    /* With a grammar. */
    asr_pronunciations pronunciations;
    float aside_fit;            /* nats a step, beyond which an aside is just other speech */
    uint32_t negation_steps;    /* after a negation, within which no match may begin */
    uint32_t wake_steps;        /* if not 0, a match must begin so soon after a wake phrase */

    /* A number or match that is not complete outlasts longer gaps than others: decoder_groups.c. */
    uint32_t unfinished_pause_steps, unfinished_speech_steps;
    int32_t joins_below;        /* digits; a group with fewer may be a part of a number */
    int32_t cuts;               /* 1 if a long number may end where a few more digits follow */

    /* Endpointing. */
    uint32_t longest_turn_steps;
    uint32_t trailing_steps;    /* speech so soon after a result still belongs to its turn */
    uint32_t lag_steps;         /* of audio, that the network has heard beyond its last row */
    int32_t speech_bias, speech_limit, speech_onset;    /* decoder_endpointing.c */
} asr_task;

enum {
    ASR_EVENT_WORD,             /* final */
    ASR_EVENT_PHRASE,           /* ends a number, a run of other words, a match or a sentence */
    ASR_EVENT_DONE,             /* the last event; its confidence is that of the whole stream */
    ASR_EVENT_CUT_OFF,          /* in place of DONE: no path ended well */
    ASR_EVENT_NUMBER,           /* in dictation: ends a number within the phrase */
    ASR_EVENT_SPEECH_START,
    ASR_EVENT_GUESS,            /* a word of a partial result */
    ASR_EVENT_PARTIAL,          /* ends those words */
    ASR_EVENT_NO_MATCH,
    ASR_EVENT_NO_INPUT,
    ASR_EVENT_RETRACTION        /* the speaker took back the last match, as by "never mind" */
};

typedef struct {
    uint8_t kind;
    uint8_t speech;             /* steps of other speech before a word or after a match; of any for DONE */
    uint16_t word;
    uint32_t start, end;        /* in steps; `end` is the first step after it */
    uint32_t time;              /* the steps of audio that it took to know */
    float confidence;
    float margin;               /* nats by which it beat the best path with another word here */
    float gap_margin;           /* the same, for a word more in the gap before it */
    float fit;                  /* nats below the best units: a step for a word, in all for DONE */
    char digits[12];            /* those of all events, joined, are the digits; none for a match */
    uint8_t is_number, doubts;  /* of a word; decoder_numbers.c counts them */
    asr_verdict verdict;        /* on a match's word */
    uint8_t clear;              /* its steps that are clearly speech */
    uint8_t spread;             /* eighths of a nat by which the mean unit has trailed the best */
    uint8_t abutting;           /* of its first or last: the steps of other speech right beside it */
    uint8_t joint, came_from[ASR_WAYS]; /* private */
} asr_event;

/* The event lasts only for the call, which must not use the decoder. */
typedef void (*asr_event_sink)(void *context, const asr_event *event);

typedef struct {
    /* These may be set at any time. */
    float sensitivity;          /* from 0 to 1, and 0.5 at first */
    uint32_t no_input_steps;    /* 0, as at first, for no limit */
    uint32_t waiting_since;     /* the time from which those steps count */

    /* The rest is private. */
    const asr_task *task;
    asr_event_sink sink;
    void *context;
    asr_search search;
    asr_verifier verifier;
    int16_t *scores;
    asr_event *held;
    asr_event tentative;        /* "oh", or a doubtful word: a number only if another follows */
    int32_t held_count, guess_count;
    uint32_t start, end;        /* of the number that is open, and of the last word */
    uint32_t sentence_start;
    float phrase_confidence, sentence_confidence, confidence, kept_confidence;
    int32_t match_margin, spread;
    uint32_t skipped_speech;    /* the steps of the words that were passed over since the last */
    uint8_t reader_state, is_open, is_number, is_in_sentence, has_tentative;
    uint8_t is_too_long, kept_some, left_some_out;
    uint8_t is_refuted, is_negated, has_woken, may_retract;
    uint8_t quiet;              /* the steps of silence since the negation */
    uint32_t negated_at, woke_at, matched_at;
    uint8_t unexplained[ASR_NOTED_STEPS / 8];   /* a bit for each recent step of other speech */
    uint8_t turn, speech_steps;
    int32_t speech_level;
    uint32_t last_speech, turn_start, partial_hash;
} asr_decoder;

/* The memory that a decoder needs, the same on every processor. */
size_t asr_decoder_bytes(const asr_task *task);

/* Starts in `memory`, which is aligned to 4 bytes. Returns 0 or an error. To change the task within
 * a stream, start again with `first_step` the steps that went before. */
int asr_decoder_init(asr_decoder *decoder, const asr_task *task, void *memory, size_t bytes,
                     uint32_t first_step, asr_event_sink sink, void *context);

/* Takes a row of log likelihoods and cues. A constant added to the former changes nothing. NaN, and
 * values beyond -1000 and 1000, count as those limits. It is an asr_score_sink. */
void asr_decoder_step(void *decoder, const float *row);

/* Ends the stream with the best ending, which has rank 0. For a further rank, first put back
 * the struct and its held events as they were. Returns whether there was such an ending. */
int asr_decoder_finish(asr_decoder *decoder, int rank);

/* What the weights multiply, for a match with so much other speech after it: a row of ASR_EVIDENCE
 * for the whole, and then one for each word. */
void asr_match_evidence(const asr_graph *graph, const asr_event *words, int count, int speech_after,
                        float *evidence);

#endif
