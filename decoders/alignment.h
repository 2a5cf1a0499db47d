/* Forced alignment of a whole clip, with every step's state. For training. */
#ifndef ASR_ALIGNMENT_H
#define ASR_ALIGNMENT_H

#include <stdint.h>

/* A row of states from one node to the next, or back to the same one. */
typedef struct {
    int32_t first, states;
    int32_t source, target;
} asr_row;

/* Finds the best path from the first node to the last, and writes its state for each step. A state
 * reads the column units[state] of `scores`. `best` has room for states + nodes values, and `trail`
 * for that many at each step. Returns 0 if there is no path. */
int asr_align(const asr_row *rows, int row_count, int nodes, const int32_t *units, int states,
              const float *scores, int columns, int steps, double *best, uint8_t *trail,
              int32_t *path);

#endif
