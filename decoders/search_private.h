/* What the parts of the search share, and what they offer to the decoder. */
#ifndef ASR_SEARCH_PRIVATE_H
#define ASR_SEARCH_PRIVATE_H

#include "config.h"
#include "search.h"

/* Live scores stay above -(ASR_MAX_BEAM + ASR_SCORE_RANGE + 2 * ASR_MAX_BONUS). */
#define ASR_DEAD (-24000)
#define ASR_NONE 0xFFFF
#define ASR_ROOT 0xFFFF         /* a place's branch, before it enters the prefix tree */
#define ASR_ENDING 0xFFFFFFFFu  /* the node to which the final ones lead */

/* The best path into a state or a node. */
typedef struct {
    int16_t score;
    int16_t margin;             /* over the best path with other words, since its last word */
    uint16_t link;
    uint16_t history;           /* a hash of its words' meanings */
} asr_token;

/* What has been read: the acceptor's state << 9, a flag, and the reader's state. It is 0 at the
 * start. */
typedef uint32_t asr_progress;
#define ASR_HAS_DIGITS 256u     /* the flag of a match */
#define ASR_IS_SPLIT 256u       /* and otherwise: other speech stands between its digits */
#define ASR_REFUSED 0xFFFFFFFFu

/* An arc or a node, and what keeps paths apart in it. So the graph is composed with the acceptor
 * and the language model only where paths go. */
typedef struct {
    uint32_t at;
    asr_progress progress;
    uint32_t prefix;            /* a hash of the digits, if they are kept distinct */
    uint16_t context, branch;   /* of the language model; with a branch, `at` is an ASR_ANY_WORD arc */
} asr_place;

enum { ASR_IN_TREE = 64, ASR_GOES_ON = 128 };   /* more flags, of active arcs */
enum { ASR_OTHER_READING = 1, ASR_TENTATIVE = 2, ASR_FROM_TREE = 4, ASR_FREELY = 8 };

/* How a path came to a node. At 8 bytes, it is put together in a register. */
typedef struct {
    uint16_t word;
    int16_t cost;
    uint8_t kind, how;
    int16_t margin;             /* that it had before its word ended; asr_arrive sets it */
} asr_passage;

/* An active arc: its tokens, field by field so that they vectorize. Lane 0 is about to enter. */
typedef struct asr_active {
    int16_t score[ASR_ARC_STATES + 1], margin[ASR_ARC_STATES + 1];
    uint16_t link[ASR_ARC_STATES + 1], history[ASR_ARC_STATES + 1];
    asr_place place;
    uint32_t units;
    uint32_t first_successor;   /* in the tree: those of its context that lie below, */
    uint16_t successors;
    int16_t paid;               /* and the cost of the likeliest */
    uint8_t states, flags;
    int16_t best;
    uint16_t next;              /* in its hash bucket, or the free list */
} asr_active;

/* The token of one node in this step. */
typedef struct asr_visit {
    asr_place place;
    asr_token token;
    asr_passage by;
    uint16_t next;              /* in its hash bucket */
    uint8_t rank;
} asr_visit;

/* A path's passage through a node, at the end of a word or within the gap after one. */
typedef struct asr_link {
    uint32_t end, total;        /* the step, and the low bits of the path's score there */
    uint16_t previous;          /* the word before, unless that is final */
    uint16_t next;              /* scratch: the free list, a mark, or a path in forward order */
    uint16_t word;              /* ASR_NO_WORD for a gap */
    uint16_t steps;
    int16_t fit;                /* below the best units, for each step */
    int16_t margin;             /* of the word before */
    uint16_t cue, context;      /* the search's and the path's, there */
    uint8_t speech;             /* steps of fillers in this gap, or in the one before this word */
    uint8_t how;
} asr_link;

/* Takes a word of a path, its margin, and that of the gap before it. */
typedef void (*asr_word_sink)(void *context, const asr_link *word, int margin, int gap_margin);

typedef struct {
    int is_whole;               /* 0 if no path ended well, so that this is merely the best one */
    int is_refused;
    int gap_margin, speech;     /* of the gap after the last word */
    float shortfall;            /* nats below the best units, in all */
} asr_ending;

static inline int asr_min(int a, int b) { return a < b ? a : b; }
static inline int asr_max(int a, int b) { return a > b ? a : b; }
static inline int asr_clamp(int value, int low, int high) { return asr_min(asr_max(value, low), high); }

/* Which of a few candidates pass a test cannot be predicted, so they are gathered as bits. */
#define ASR_SET_SIZE 32
typedef uint32_t asr_set;

static inline int asr_take_first(asr_set *set)
{
#ifdef __GNUC__
    const int first = __builtin_ctz(*set);
#else
    int first = 0;
    while (!(*set >> first & 1)) first++;
#endif
    *set &= *set - 1;
    return first;
}

/* Of two steps, which may have wrapped around. A twin's next word may begin a little early. */
static inline uint32_t asr_later(uint32_t step, uint32_t end) { return end - step < 256 ? end : step; }

/* Hands out the next part of the memory, or only counts if there is none. */
static inline void *asr_carve(void *memory, size_t *used, size_t bytes)
{
    void *part = memory ? (char *)memory + *used : NULL;
    *used += (bytes + 3) / 4 * 4;
    return part;
}

static inline asr_token asr_token_at(const asr_active *active, int lane)
{
    asr_token token;
    token.score = active->score[lane];
    token.margin = active->margin[lane];
    token.link = active->link[lane];
    token.history = active->history[lane];
    return token;
}

/* What is left of a winner's margin after it meets a loser. */
static inline int16_t asr_margin_over(asr_token winner, asr_token loser)
{
    int lead = winner.score - loser.score + (winner.history == loser.history ? loser.margin : 0);
    return (int16_t)asr_min(winner.margin, lead);
}

static inline int asr_is_aside(int word) { return word >= ASR_COURTESY && word <= ASR_NEGATION; }

/* What is left of some steps of other speech after so many of silence, where it is forgotten. */
static inline int asr_speech_after_pause(int speech, int steps)
{
    return steps ? asr_max(asr_min(speech, 60) - 4 * steps, 0) : speech;
}

static inline int asr_branch_cost(const asr_branch *branch) { return (int)(branch->packed & 255); }
static inline uint32_t asr_branch_ends(const asr_branch *branch) { return branch->packed >> 8 & 7; }
static inline int asr_branch_states(const asr_branch *branch) { return (int)(branch->packed >> 11 & 7) + 1; }
static inline uint32_t asr_branch_units(const asr_branch *branch) { return branch->packed >> 14; }

/* Marks, and the words of the language model, are no numbers. */
static inline asr_word asr_word_of(const asr_graph *graph, uint32_t word)
{
    const asr_word other = {0, 1, 0};
    return word < graph->word_count ? graph->words[word] : other;
}

/* The same for words that mean the same. */
static inline uint32_t asr_identity(const asr_graph *graph, uint32_t word)
{
    const uint32_t meaning = asr_word_of(graph, word).meaning;
    return meaning ? meaning : 256 + word;
}

static inline asr_reading asr_read(const asr_rules *rules, uint32_t state, int meaning)
{
    return rules->readings[state * (uint32_t)(rules->meanings + 1) + (uint32_t)meaning];
}

static inline asr_reading asr_read_end(const asr_rules *rules, uint32_t state)
{
    return asr_read(rules, state, rules->meanings);
}

static inline int asr_can_end(const asr_rules *rules, uint32_t state)
{
    return asr_read_end(rules, state).next != ASR_UNFINISHED;
}

static inline int asr_gap_ends_number(const asr_rules *rules, uint32_t steps, uint32_t speech)
{
    return steps >= rules->pause_steps || speech >= rules->speech_steps;
}

static inline int asr_gap_parts_words(const asr_rules *rules, uint32_t steps, uint32_t speech)
{
    return steps >= rules->join_steps || asr_gap_ends_number(rules, steps, speech);
}

static inline int asr_reads_digits(const asr_search *search)
{
    return ASR_HAS_ACCEPTOR && (search->options.follows_acceptor || search->options.distinct);
}

/* The last word of the path that ends in `link`, unless that is final. */
static inline uint16_t asr_last_word(const asr_link *links, uint16_t link)
{
    return links[link].word != ASR_NO_WORD ? link : links[link].previous;
}

/* When the last word ended, on the path that ends in `link`. */
static inline uint32_t asr_last_end(const asr_search *search, uint16_t link)
{
    const uint16_t last = asr_last_word(search->links, link);
    return last == ASR_NONE ? search->last_end : search->links[last].end;
}

/* search_digits.c. Each takes ASR_REFUSED too. `prefix` may be NULL. */
asr_progress asr_after_end(const asr_rules *rules, asr_progress progress, uint32_t *prefix);
asr_progress asr_after_word(const asr_rules *rules, asr_progress progress, int meaning,
                            uint32_t *prefix);
int asr_is_accepted(const asr_rules *rules, asr_progress progress);
int asr_ending_cost(const asr_search *search, asr_progress progress);
int asr_is_exhausted(const asr_rules *rules, asr_progress progress); /* no digit may follow */

/* search.c */

/* Returns the bytes that the search takes, and starts it unless `memory` is NULL. */
size_t asr_search_start(asr_search *search, const asr_graph *graph, const asr_rules *rules,
                        const asr_search_options *options, uint32_t first_step, void *memory);

/* Takes a score of at most 0 for each unit, and a bonus for each kind of arc. */
void asr_search_step(asr_search *search, const int16_t *scores, const int16_t *bonuses);

/* Drops every path but the best in `active`, whose digits are then counted from the start. */
void asr_search_keep_only(asr_search *search, asr_active *active);

/* The arc's other fields are left to the caller. NULL if there is no room. */
asr_active *asr_put_before(asr_search *search, asr_place place, asr_token token);
void asr_arrive(asr_search *search, asr_place place, asr_token token, asr_passage by);
void asr_end_word(asr_search *search, asr_place node, asr_token token, asr_passage by);

/* Leaves only the tokens that may end here, one for each place. No step may follow. */
void asr_search_close(asr_search *search);

/* search_tree.c. `gains` has each kind of arc's bonus, less the least that the best path gains. */
int asr_tree_ending_cost(const asr_search *search, uint16_t context);
void asr_tree_reach_roots(asr_search *search, asr_place arc, asr_token token);
void asr_tree_enter_roots(asr_search *search, const int16_t *scores, const int *gains);
void asr_tree_go_on(asr_search *search, const asr_active *parent, const int16_t *scores, const int *gains);
void asr_tree_end_words(asr_search *search, const asr_active *active);

/* search_links.c */
uint16_t asr_link_visit(asr_search *search, const asr_visit *visit); /* ASR_NONE if none is free */
asr_token asr_best_in(const asr_active *active);
asr_token asr_search_best(const asr_search *search, int *kind);

/* The best of the arcs between words, once refused paths have paid; or NULL. */
asr_active *asr_search_favourite(const asr_search *search);

/* Makes all its words final, and goes on from there alone. Returns the margin of the gap after them. */
int asr_search_settle(asr_search *search, asr_active *favourite, asr_word_sink sink, void *context);

/* Whether a path within `lead` of the best lacks the link `word`, though it has `shared`, which
 * may be ASR_NONE. */
int asr_search_has_rival(const asr_search *search, uint16_t word, uint16_t shared, int lead);

/* Whether a path that may still win is in a word that began with no break after the last one. */
int asr_search_may_go_on(const asr_search *search);

/* Raises the margins of the paths that have no word yet, or of all. */
void asr_search_ease_doubts(asr_search *search, int amount, int of_all);

/* Tells the best path's words that are not final. */
void asr_search_guess(asr_search *search, asr_word_sink sink, void *context);

/* Makes the best path's words final up to the link `word`, and drops the paths that lack it. */
void asr_search_commit(asr_search *search, uint16_t word, asr_word_sink sink, void *context);

/* After each step. If the pool of links is full, the older half of the best path is committed. */
void asr_search_make_room(asr_search *search, asr_word_sink sink, void *context);

/* Tells the remaining words of the best ending, or of a later one. No step may follow. */
asr_ending asr_search_finish(asr_search *search, int rank, asr_word_sink sink, void *context);

#endif
