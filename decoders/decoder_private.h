/* What the parts of the decoder share. */
#ifndef ASR_DECODER_PRIVATE_H
#define ASR_DECODER_PRIVATE_H

#include "decoder.h"
#include "search_private.h"

static inline float asr_in_nats(int score) { return (float)score / ASR_SCORE_SCALE; }

/* decoder.c */
float asr_log(float value);
float asr_exp(float value);
float asr_logistic(float log_odds);
float asr_belief(const asr_task *task, float bias, float margin);
float asr_gap_belief(const asr_task *task, const asr_event *event);
int asr_is_likely_enough(const asr_decoder *decoder, float log_odds);
void asr_start_event(asr_event *event, int kind);
void asr_word_event(asr_event *event, const asr_link *word, int margin, int gap_margin);
void asr_emit(asr_decoder *decoder, asr_event *event);
void asr_restart_search(asr_decoder *decoder);

/* Gives out the held words and `phrase`, which ends them, or drops them if it is not wanted. */
void asr_end_phrase(asr_decoder *decoder, asr_event *phrase, int is_wanted);

/* decoder_numbers.c and decoder_matches.c: a word that is final, a look at the search, the end. */
void asr_numbers_take(void *decoder, const asr_link *word, int margin, int gap_margin);
void asr_numbers_decide(asr_decoder *decoder);
void asr_numbers_finish(asr_decoder *decoder, const asr_ending *ending, asr_event *done);
void asr_matches_take(void *decoder, const asr_link *word, int margin, int gap_margin);
void asr_matches_decide(asr_decoder *decoder);
void asr_matches_finish(asr_decoder *decoder, const asr_ending *ending, asr_event *done);

/* decoder_matches.c */
void asr_matches_step(asr_decoder *decoder, int speech);    /* after each step of the search */
void asr_matches_forget(asr_decoder *decoder);  /* the words that are held */
int asr_is_awake(const asr_decoder *decoder, uint32_t step);    /* always, without a wake phrase */

/* decoder_numbers.c: these add to an event the digits that it settles. */
void asr_write_word(asr_decoder *decoder, int is_apart, asr_event *word);
void asr_write_end(asr_decoder *decoder, asr_event *end);

/* decoder_groups.c. An event's joint says how it follows the word before. */
enum { ASR_AUDIBLE = 1, ASR_APART = 2, ASR_NEW_GROUP = 4 };
void asr_groups_try(asr_decoder *decoder, int gap_margin);  /* when the last held group has ended */

/* When a turn is over: all the held groups as one number, or failing that the first few that are one. */
void asr_groups_answer(asr_decoder *decoder, int gap_margin);

/* decoder_endpointing.c. `speech` is the lead of the best unit of speech over silence. */
void asr_detect_speech(asr_decoder *decoder, int speech);
void asr_turns_step(asr_decoder *decoder);
void asr_turns_result(asr_decoder *decoder);    /* before its words */
void asr_turns_wake(asr_decoder *decoder);
void asr_turns_finish(asr_decoder *decoder);

#endif
