/* The model, its grammar and its expectations, as constant data. */
#ifndef ASR_MODEL_H
#define ASR_MODEL_H

#include "decoder.h"
#include "interpreter.h"
#include "network.h"

/* Word n is the string at text + starts[n]. */
typedef struct {
    const uint8_t *text;
    const uint32_t *starts;
} asr_spellings;

extern const asr_network asr_model_network;
extern const asr_task asr_model_whole, asr_model_find, asr_model_turns;
extern const asr_grammar asr_model_grammar; /* if there is one, which then has its own words */
extern const asr_spellings asr_model_words; /* if there is none */

#endif
