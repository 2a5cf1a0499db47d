/* A second look at a word of a match, in the last few seconds of scores: how well the best word of
 * the language model would fit the same steps, and where the word itself fits worst. */
#ifndef ASR_VERIFIER_H
#define ASR_VERIFIER_H

#include "search.h"

#define ASR_RECENT_STEPS 128
#define ASR_VERIFY_AFTER 96     /* steps from a word's start, soon after which it is out of reach */
#define ASR_VERDICTS 48
#define ASR_LOSS_SCALE 8        /* parts of a nat, in a step's loss: how far it is below the best unit */
#define ASR_EXCESS_SCALE 2

typedef struct {
    uint8_t rival_lead;         /* nats; 0 if no word fits better, and one that sounds the same never does */
    uint8_t excess;             /* what its steps lose beyond the usual, in all */
    uint8_t first_loss, last_loss;  /* of its outermost steps */
} asr_verdict;

/* The units of the grammar's words. It is constant, and all zeros if nothing is verified. */
typedef struct {
    const uint32_t *first_ways; /* for each word, a place in `ways` */
    const uint16_t *ways;       /* a count of units and those units, until a count of 0 */
    const uint8_t *is_vowel;    /* for each unit */
} asr_pronunciations;

typedef struct {
    const asr_language_model *language;
    const asr_pronunciations *own;
    struct asr_recent *recent;
    uint8_t *losses;            /* [step % ASR_RECENT_STEPS][unit] */
    uint32_t units, first_step, steps;
} asr_verifier;

/* Returns the bytes that it takes, and starts it unless `memory` is NULL. */
size_t asr_verifier_start(asr_verifier *verifier, const asr_language_model *language,
                          const asr_pronunciations *own, uint32_t units, uint32_t first_step, void *memory);

/* Takes the search's scores of one step. */
void asr_verifier_step(asr_verifier *verifier, const int16_t *scores);

/* Returns 0 if the word is out of reach, and was not verified while it was within. */
int asr_verify(asr_verifier *verifier, uint32_t word, uint32_t start, uint32_t end, asr_verdict *verdict);

#endif
