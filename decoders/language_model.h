/* A back-off trigram model on a prefix tree of pronunciations. It is constant, and trusted.
 *
 * The leaves, one for each pronunciation, are numbered from left to right. A context is what the
 * model remembers: 0 is nothing, 1 + w is the word w, and the pairs of words follow. Word 0 is the
 * start of a sentence. A cost is a negative log probability, in 1 / ASR_COSTS_PER_NAT nats. */
#ifndef ASR_LANGUAGE_MODEL_H
#define ASR_LANGUAGE_MODEL_H

#include <stdint.h>

#define ASR_COSTS_PER_NAT 8
#define ASR_MAX_ROOTS 1024

/* A row of states that all the words below it share. Branch 0 is the root, and has none. */
typedef struct {
    /* From the lowest bit: the least unigram cost below it (8), the leaves that end here (3), its
     * states less one (3), and where their units begin in `branch_units` (18). */
    uint32_t packed;
    uint16_t children;          /* they reach up to those of the next branch */
    uint16_t first_leaf;
} asr_branch;

typedef struct {
    const asr_branch *branches;
    const uint16_t *branch_units;
    const uint16_t *leaf_words;
    const uint8_t *leaf_costs;
    const uint32_t *first_successors;   /* for each context, and one more */
    const uint16_t *successor_leaves;   /* rising within a context */
    const uint8_t *successor_costs;
    const uint8_t *backoff_costs, *end_costs;   /* for each context; the latter ends a sentence */
    const uint32_t *pairs;      /* rising: the earlier word << 16 | the later */
    uint32_t word_contexts, pair_count;

    /* How one graph uses it. */
    const uint16_t *own_words;  /* for each of the first words: the graph's, or ASR_NO_WORD */
    uint32_t own_word_count;
    int32_t weight;             /* the search's cost for a nat */
} asr_language_model;

#endif
