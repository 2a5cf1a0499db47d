#include "alignment.h"

#include <math.h>
#include <stddef.h>

/* `trail` gets, for each state, whether its path has just entered it; and for each node, which of
 * the rows that end there its path came by. Those rows stand together. */
static void step(const asr_row *rows, int row_count, const int32_t *units, int states,
                 const float *scores, double *best, uint8_t *trail)
{
    double *nodes = best + states;
    for (const asr_row *row = rows; row < rows + row_count; row++)
        for (int state = row->first + row->states - 1; state >= row->first; state--) {
            const double before = state > row->first ? best[state - 1] : nodes[row->source];
            const float score = scores[units[state]];
            trail[state] = before > best[state];
            best[state] = (trail[state] ? before : best[state]) + (score > -1e9f ? score : -1e9f);
        }
    for (int at = 0, rank = 0; at < row_count; at++, rank++) {
        const double leaving = best[rows[at].first + rows[at].states - 1];
        if (at > 0 && rows[at].target != rows[at - 1].target) rank = 0;
        if (rank == 0 || leaving > nodes[rows[at].target]) {
            nodes[rows[at].target] = leaving;
            trail[states + rows[at].target] = (uint8_t)rank;
        }
    }
}

int asr_align(const asr_row *rows, int row_count, int nodes, const int32_t *units, int states,
              const float *scores, int columns, int steps, double *best, uint8_t *trail,
              int32_t *path)
{
    const size_t width = (size_t)states + (size_t)nodes;
    int node = nodes - 1, first_row = row_count - 1;
    for (size_t at = 0; at < width; at++) best[at] = -INFINITY;
    best[states] = 0;
    for (int at = 0; at < steps; at++)
        step(rows, row_count, units, states, scores + (size_t)at * columns, best, trail + at * width);
    if (!isfinite(best[width - 1])) return 0;

    for (int at = steps - 1; at >= 0;) {
        while (first_row > 0 && rows[first_row - 1].target >= node) first_row--;
        const asr_row *row = rows + first_row + trail[at * width + states + node];
        for (int state = row->first + row->states - 1; state >= row->first; at--) {
            path[at] = state;
            state -= trail[at * width + state];
        }
        node = row->source;
    }
    return 1;
}
