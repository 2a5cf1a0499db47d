/* What a sentence of a grammar means: its intent, its slots and its digits. The search finds the
 * words, and this is a second pass over them. It uses no heap, no globals and no recursion.
 * The tables are trusted. */
#ifndef ASR_INTERPRETER_H
#define ASR_INTERPRETER_H

#include <stddef.h>
#include <stdint.h>

/* An action is one of these, with the number of its intent or slot in the bits above. From
 * ASR_DO_SET on, the next cell is a place in `text`, or the factor of ASR_DO_ADD. */
#define ASR_DO_BITS 4
#define ASR_DO_NO_MORE 0
#define ASR_DO_INTENT 1
#define ASR_DO_OPEN 2           /* what is written from here on goes into the slot */
#define ASR_DO_CLOSE 3
#define ASR_DO_START_WRITTEN 4  /* words now write their digits, and not their spelling */
#define ASR_DO_END_WRITTEN 5
#define ASR_DO_UNQUOTE 6
#define ASR_DO_COMPUTE 7        /* what is written is now a term of a sum, and not of the slot */
#define ASR_DO_SET 8            /* the slot's whole value */
#define ASR_DO_QUOTE 9          /* stands for all that is written until ASR_DO_UNQUOTE */
#define ASR_DO_WRITE 10
#define ASR_DO_WRITE_LETTER 11  /* the same, but it counts among the digits too */
#define ASR_DO_ADD 12           /* the term, times the factor */
#define ASR_DO_PRINT 13         /* the sum, by a picture such as 0000-00-00 or 0.### */

/* Each arc does its actions and then reads a word. A sentence ends with an arc that reads
 * word_count. A state's arcs are sorted by word, and those of one word by preference. */
typedef struct {
    uint32_t word_count, intent_count, slot_count, meaning_count;
    uint32_t join_count;            /* only the states below this are entered by several arcs */
    uint32_t start;
    uint32_t dictated_count;        /* the words from word_count on, which the search may dictate */
    uint32_t dictation;             /* the word that any of them is read as */
    const uint32_t *first_arcs;     /* for each state, and one more */
    const uint32_t *arc_words, *arc_targets;
    const uint32_t *arc_actions;    /* where its list starts in `actions` */
    const uint32_t *actions;
    const uint32_t *names;          /* places in `text`: of the words, dictated too, intents and slots */
    const uint8_t *meanings;        /* for each word; 0 is outside numbers, and ends one */
    const uint8_t *reader_states;   /* [state][meaning] -> the next state */
    const uint16_t *reader_digits;  /* [state][meaning] -> a place in `text` */
    const uint8_t *text;            /* strings in UTF-8 */
} asr_grammar;

const char *asr_word_name(const asr_grammar *grammar, uint32_t word);
const char *asr_intent_name(const asr_grammar *grammar, uint32_t intent);
const char *asr_slot_name(const asr_grammar *grammar, uint32_t slot);

/* The length that `path` needs for a sentence of `count` words. It grows with `count`. */
size_t asr_parse_cells(const asr_grammar *grammar, uint32_t count);

/* Returns the intent, or -1 if the words are no sentence of the grammar. Of several readings, it
 * leaves the preferred one in `path`. No state is tried twice for one word. */
int32_t asr_parse(const asr_grammar *grammar, const uint32_t *words, uint32_t count,
                  uint32_t *path);

/* After asr_parse has succeeded. As snprintf does, these return the whole length, and write what
 * fits in `capacity` with a final 0. A slot of length 0 is absent. The values of a slot that was
 * filled more than once are joined by ", ". */
size_t asr_write_slot(const asr_grammar *grammar, const uint32_t *path, uint32_t count,
                      uint32_t slot, char *buffer, size_t capacity);
size_t asr_write_digits(const asr_grammar *grammar, const uint32_t *path, uint32_t count,
                        char *buffer, size_t capacity);

#endif
