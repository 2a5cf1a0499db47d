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
float asr_log_odds(const asr_task *task, const float *evidence);
int asr_is_likely_enough(const asr_decoder *decoder, float log_odds);
void asr_start_event(asr_event *event, int kind);
void asr_word_event(asr_event *event, const asr_link *word, int margin, int gap_margin);
void asr_emit(asr_decoder *decoder, asr_event *event);

/* Gives out the held words and `phrase`, which ends them, or drops them if it is not wanted. */
void asr_judge_phrase(asr_decoder *decoder, asr_event *phrase, int is_wanted);

/* decoder_numbers.c and decoder_matches.c: a word that is final, a look at the search, the end. */
void asr_numbers_take(void *decoder, const asr_link *word, int margin, int gap_margin);
void asr_numbers_decide(asr_decoder *decoder);
void asr_numbers_finish(asr_decoder *decoder, const asr_ending *ending, asr_event *done);
void asr_matches_take(void *decoder, const asr_link *word, int margin, int gap_margin);
void asr_matches_decide(asr_decoder *decoder);
void asr_matches_finish(asr_decoder *decoder, const asr_ending *ending, asr_event *done);

/* decoder_words.c */
void asr_words_note(asr_decoder *decoder, float cue, int is_speech);    /* after each step */
int asr_words_can_judge(asr_decoder *decoder, uint16_t word);   /* the best path's first, by now */

/* Completes the event of a word that is final. Returns the log odds that it was really said. */
float asr_words_judge(asr_decoder *decoder, const asr_link *word, asr_event *event);

/* decoder_turns.c. `speech` is the lead of the best unit of speech over silence. */
void asr_turns_step(asr_decoder *decoder, int speech);
void asr_turns_result(asr_decoder *decoder);    /* before its words */
void asr_turns_finish(asr_decoder *decoder);

#endif
