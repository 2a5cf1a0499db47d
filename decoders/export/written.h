/* A dictated sentence as it is written: "room two hundred and twelve" is "room 212".
 * The rules and their word lists are those of asr-oracle's decoding/written.py. */
#ifndef ASR_WRITTEN_H
#define ASR_WRITTEN_H

#include <stddef.h>

typedef struct {
    const char *spoken;
    const char *digits; /* at a number's first word; otherwise NULL */
    size_t words;       /* of that number */
} asr_dictated;

/* `text` has room for all the words, their digits, and a space or a final 0 after each. */
void asr_write_sentence(const asr_dictated *words, size_t count, char *text);

#endif
