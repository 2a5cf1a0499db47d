/* The model, its grammar and its expectations, as constant data. */
#ifndef ASR_MODEL_H
#define ASR_MODEL_H

#include "decoder.h"
#include "interpreter.h"
#include "network.h"

extern const asr_network asr_model_network;
extern const asr_task asr_model_whole, asr_model_find, asr_model_turns;
extern const asr_grammar asr_model_grammar; /* if there is one, which then has the words */
extern const char *const asr_model_words[];

#endif
