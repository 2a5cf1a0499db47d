/* Viterbi token passing over a graph given as data. Only what is within the beam takes memory and
 * time. It uses no heap and no globals. Scores and costs are whole numbers of 1 / ASR_SCORE_SCALE
 * nats. The graph, the rules and the options are trusted, and must outlive the search. */
#ifndef ASR_SEARCH_H
#define ASR_SEARCH_H

#include <stddef.h>
#include <stdint.h>

#include "language_model.h"

#define ASR_SCORE_SCALE 16
#define ASR_SCORE_RANGE 4000    /* no unit scores further than this below a step's best */
#define ASR_SURE 4000           /* the largest margin, which means that there was no rival */
#define ASR_MAX_BEAM 16000
#define ASR_MAX_BONUS 1600      /* also the most that a cost may be below 0 */
#define ASR_MAX_COST 8000
#define ASR_MAX_POOL 65000      /* of active arcs, nodes or links */
#define ASR_MAX_WORDS 65000
#define ASR_ARC_STATES 8

/* What an arc, a link or an event may have in place of a word. */
#define ASR_NO_WORD 65535
#define ASR_MATCH_END 65534     /* the words since the last such mark are a match */
#define ASR_GIVEN_UP 65533      /* they only began one, or are a decoy */
#define ASR_WAKE_END 65532      /* they are a wake phrase */
#define ASR_OPPOSITE 65531      /* a word that is not the grammar's, in the place of one that is */
#define ASR_NEGATION 65530      /* from here down, asides: what is said beside a match's words */
#define ASR_CONTINUATION 65529
#define ASR_RETRACTION 65528
#define ASR_CORRECTION 65527
#define ASR_COURTESY 65526

#define ASR_UNFINISHED 255

enum { ASR_SILENT, ASR_FILLER, ASR_SPOKEN, ASR_CUED, ASR_KINDS };   /* of arcs */
enum { ASR_KIND = 3, ASR_TO_NODE = 4, ASR_LAST_ARC = 8, ASR_PAUSE_IN_MATCH = 16, ASR_PAUSE_IN_SENTENCE = 32 };
enum { ASR_FINAL = 1, ASR_NO_ARCS = 2, ASR_ENDS_MATCH = 4, ASR_ONLY_DIGITS_FOLLOW = 8 };    /* of nodes */
enum { ASR_IS_DIGIT = 1, ASR_IS_SCALE = 2, ASR_NEEDS_NEXT = 4, ASR_NEEDS_SCALE = 8, ASR_IS_GUESSED = 16 };       /* of words */

/* What an epsilon arc has in place of units. The last stands for any word of the language model,
 * and alone takes time. Unless its kind is ASR_FILLER, that word is word_count + its index. */
enum { ASR_PLAIN, ASR_START_SENTENCE, ASR_END_SENTENCE, ASR_ANY_WORD };

/* A row of states, each of one step or more. A word is one arc or several, and words that begin
 * alike share them. An epsilon arc has no states. */
typedef struct {
    uint32_t units;             /* where its states' units begin in the graph's */
    uint32_t target;            /* with ASR_TO_NODE a node, or else the first arc that follows */
    uint16_t word;              /* ASR_NO_WORD while several words share the arc */
    int16_t cost, word_cost;    /* its own, and that of all its word's arcs */
    uint8_t states, flags;
} asr_arc;

/* Where words begin and end. It has `epsilons` epsilon arcs from `first` on, and then its other arcs. */
typedef struct {
    uint32_t first;
    uint16_t epsilons;
    uint8_t rank, flags;        /* an epsilon arc leads to a higher rank */
} asr_node;

typedef struct {
    uint8_t meaning;            /* 0 unless it is a number word; "oh" and "zero" share one */
    uint8_t states;             /* of its shortest pronunciation */
    uint8_t flags;              /* in a sentence, "oh" and "double" are numbers only before another */
} asr_word;

/* Paths start at node 0. */
typedef struct {
    const asr_arc *arcs;
    const asr_node *nodes;
    const uint16_t *units;      /* with ASR_ARC_STATES to spare at the end */
    const asr_word *words;
    int32_t ranks;
    uint32_t word_count;
    asr_language_model language;    /* all zeros if there is none */
    uint32_t after_number;      /* if not 0: a node to which its number words lead as well */
} asr_graph;

/* One move of the reader, which turns words into digits: it writes `value` in `digits` digits. */
typedef struct {
    uint8_t next, digits;
    uint16_t value;
} asr_reading;

/* How words become digits, which digits are wanted, and what a gap between words means. */
typedef struct {
    /* [reader state][meanings + 1]. A word outside numbers leads to state 0, the start. The last
     * column ends a number; its `next` is ASR_UNFINISHED where none can end, as after "double". */
    const asr_reading *readings;
    const int32_t *acceptor;    /* NULL, or [state][digit] -> the next state or -1 */
    const uint8_t *accepting;
    int32_t meanings;
    int32_t counts_words;       /* 1 if the acceptor takes each word as one digit */
    int32_t has_matches;        /* 1 if the graph is a grammar's, and marks its matches */
    uint32_t pause_steps, speech_steps; /* so much silence, or other speech, ends a number */
    uint32_t join_steps;        /* after so much silence, "forty two" is 40 and 2 */
    int32_t other_reading_cost; /* for going against that rule to satisfy the acceptor */
} asr_rules;

typedef struct {
    int32_t actives, nodes;      /* the most arcs and nodes that paths are in at one time */
    int32_t links;              /* the pool that holds the words of undecided paths */
    int32_t beam;               /* it narrows while the active arcs do not suffice */
    int32_t look_ahead;          /* a path enters an arc if it could bear its first step so often */
    int32_t follows_acceptor;   /* 1 keeps paths apart by their state in the acceptor */
    int32_t distinct;           /* 1 keeps paths with different digits apart, for N-best */
    int32_t forgets_speech;     /* 1 lets silence undo a gap's count of other speech */
    uint32_t unfinished_pause_steps;    /* within a match that is not complete */
} asr_search_options;

typedef struct {
    /* What a path pays in the end for digits that the acceptor refuses, and what it pays besides as
     * soon as that happens. These may be set at any time, and the rest is private. */
    int32_t refusal_cost, early_refusal_cost;
    const asr_graph *graph;
    const asr_rules *rules;
    asr_search_options options;
    struct asr_active *actives;
    struct asr_visit *visits;
    struct asr_link *links;
    uint16_t *live, *leaving, *active_buckets, *visit_buckets;
    int64_t total;              /* what has been taken out of the tokens' scores */
    uint32_t steps, last_end;   /* the latter of the last word that is final */
    uint32_t bucket_mask;
    int32_t best, floor, beam;
    int32_t live_count, leaving_count, visit_count, actives_used, links_used, links_free;
    int32_t filler_bonus;
    uint16_t cue;               /* the low bits of its sum over all steps */
    uint16_t last_word, best_active, free_active, free_link, is_ended;
} asr_search;

#endif
