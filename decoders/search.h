/* Viterbi token passing over a graph given as data. Only what is within the beam takes memory and
 * time. It uses no heap and no globals. Scores and costs are whole numbers of 1 / ASR_SCORE_SCALE
 * nats. The graph, the rules and the options are trusted, and must outlive the search. */
#ifndef ASR_SEARCH_H
#define ASR_SEARCH_H

#include <stddef.h>
#include <stdint.h>

#define ASR_SCORE_SCALE 16
#define ASR_SCORE_RANGE 4000    /* no unit scores further than this below a step's best */
#define ASR_SURE 4000           /* the largest margin, which means that there was no rival */
#define ASR_MAX_BEAM 16000
#define ASR_MAX_BONUS 1600      /* also the most that a cost may be below 0 */
#define ASR_MAX_COST 8000
#define ASR_MAX_POOL 65000      /* of strips, nodes or links */
#define ASR_MAX_WORDS 65000
#define ASR_ARC_STATES 8

/* What an arc, a link or an event may have in place of a word. */
#define ASR_NO_WORD 65535
#define ASR_MATCH_END 65534     /* the words since the last such mark are a match */
#define ASR_GIVEN_UP 65533      /* they only began one */

#define ASR_UNFINISHED 255

enum { ASR_SILENT, ASR_FILLER, ASR_SPOKEN, ASR_NUMERIC, ASR_KINDS };    /* of arcs */
enum { ASR_KIND = 3, ASR_TO_NODE = 4, ASR_LAST_ARC = 8, ASR_PAUSE_IN_MATCH = 16 };
enum { ASR_FINAL = 1, ASR_NO_ARCS = 2, ASR_ENDS_MATCH = 4, ASR_ONLY_DIGITS_FOLLOW = 8 };

/* A row of states, each of one step or more. A word is one arc or several, and words that begin
 * alike share them. An arc without states is a jump between nodes, which takes no time. */
typedef struct {
    uint32_t units;             /* where its states' units begin in the graph's */
    uint32_t target;            /* with ASR_TO_NODE a node, or else the first arc that follows */
    uint16_t word;              /* ASR_NO_WORD while several words share the arc */
    int16_t cost, word_cost;    /* its own, and that of all its word's arcs */
    uint8_t states, flags;
} asr_arc;

/* Where words begin and end. It has `jumps` jumps from `first` on, and then its other arcs. */
typedef struct {
    uint32_t first;
    uint16_t jumps;
    uint8_t rank, flags;        /* a jump leads to a higher rank */
} asr_node;

typedef struct {
    uint8_t meaning;            /* 0 unless it is a number word; "oh" and "zero" share one */
    uint8_t states;             /* of its shortest pronunciation */
    int8_t odds;                /* that its sound is this word, in running speech: "two" has low ones */
} asr_word;

/* Paths start at node 0. */
typedef struct {
    const asr_arc *arcs;
    const asr_node *nodes;
    const uint16_t *units;      /* with ASR_ARC_STATES to spare at the end */
    const asr_word *words;
    int32_t ranks;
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
    int32_t strips, nodes;      /* the most arcs and nodes that paths are in at one time */
    int32_t links;              /* the pool that holds the words of undecided paths */
    int32_t beam;               /* it narrows while the strips do not suffice */
    int32_t foresight;          /* a path enters an arc if it could bear its first step so often */
    int32_t follows_acceptor;   /* 1 allows only the paths that the acceptor takes */
    int32_t distinct;           /* 1 keeps paths with different digits apart, for N-best */
    int32_t forgets_speech;     /* 1 lets silence undo a gap's count of other speech */
    uint32_t twin_steps;        /* if not 0: paths whose first words are alike, and end less than
                                 * so far apart, all go on when one of those is made final */
    uint32_t unfinished_pause_steps;    /* within a match that is not complete */
} asr_search_options;

/* All its fields are private. */
typedef struct {
    const asr_graph *graph;
    const asr_rules *rules;
    asr_search_options options;
    struct asr_strip *strips;
    struct asr_visit *visits;
    struct asr_link *links;
    uint16_t *live, *leaving, *strip_buckets, *visit_buckets;
    int64_t total;              /* what has been taken out of the tokens' scores */
    uint32_t steps, last_end;   /* the latter of the last word that is final */
    uint32_t bucket_mask;
    int32_t best, floor, beam;
    int32_t live_count, leaving_count, visit_count, strips_used, links_used, links_free;
    uint16_t best_strip, free_strip, free_link, is_ended;
} asr_search;

#endif
