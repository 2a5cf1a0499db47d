#include "verifier.h"

#include <string.h>

#include "search_private.h"

#if ASR_HAS_LANGUAGE_MODEL

#define NAT ASR_LOSS_SCALE
#define LONGEST_WORD 64         /* steps */
#define REACH 16                /* steps on either side, over which a longer word may stretch */
#define SLACK 2                 /* by which a word may begin late or end early */
#define WIDTH (LONGEST_WORD + 2 * REACH)
#define DEEPEST 24              /* branches of the prefix tree */
#define NEVER 16000
#define CREDIT (NAT / 2)        /* for each step beyond the word that a rival explains as well */
#define SLACK_LOSS (2 * NAT)    /* for each step of the word that it leaves out */
#define LEAST_LOSS (NAT / 4)    /* that a step is taken to cost, to prune by */
#define USUAL_LOSS (3 * NAT)    /* of a step of a consonant; accents make it twice that of a vowel */
#define RAREST (13 * ASR_COSTS_PER_NAT)
#define SAME_STEPS 3            /* within which two paths have the same word */

/* The least loss with which a state can be entered at each step, of those that are not pruned. */
typedef struct {
    int16_t first, last, losses[WIDTH + 1];
} row;

struct asr_recent {
    row rows[DEEPEST + 1];
    struct { uint32_t word, end; asr_verdict verdict; } known[ASR_VERDICTS];
    uint32_t next;
};

/* The word's steps are those from `start` up to `end`, of the `width` that are looked at. */
typedef struct {
    const asr_verifier *verifier;
    int start, end, width;
    const uint8_t *losses[WIDTH];   /* each step's row */
    int16_t to_come[WIDTH + 1];     /* about the least that a path at each step has yet to lose */
} span;

static inline int loss_of(const span *in, int step, uint32_t unit)
{
    return in->losses[step][unit];
}

/* `beyond` is the steps by which an edge lies outside the word, or inside it if below 0. */
static int edge_loss(int beyond)
{
    return beyond < -SLACK ? NEVER : beyond < 0 ? -beyond * SLACK_LOSS : -beyond * CREDIT;
}

static void begin(const span *in, row *start)
{
    start->first = 0;
    start->last = (int16_t)asr_min(in->start + SLACK, in->width);
    for (int step = 0; step <= start->last; step++) start->losses[step] = (int16_t)edge_loss(in->start - step);
}

/* Passes through some states. Returns whether a word through them might lose less than `most`. */
static int pass(const span *in, const uint16_t *units, int states, const row *before, row *after, int most)
{
    int first = before->first, last = before->last;
    for (int state = 0; state < states; state++, before = after) {
        const uint32_t unit = units[state];
        const int end = asr_min(last + 1, in->width);
        int loss = NEVER, step = first++;
        for (; step < end; step++) {
            const int entering = before->losses[step];
            after->losses[step] = (int16_t)loss;
            loss = asr_min(loss, entering) + loss_of(in, step, unit);
        }
        for (; step < in->width && loss + in->to_come[step] < most; step++) {
            after->losses[step] = (int16_t)loss;
            loss += loss_of(in, step, unit);
        }
        after->losses[last = step] = (int16_t)loss;
        while (first <= last && after->losses[last] + in->to_come[last] >= most) last--;
        if (first > last) return 0;
        while (after->losses[first] + in->to_come[first] >= most) first++;
    }
    after->first = (int16_t)first;
    after->last = (int16_t)last;
    return 1;
}

static int end_loss(const span *in, const row *end)
{
    int least = NEVER;
    for (int step = asr_max(in->end - SLACK, end->first); step <= end->last; step++)
        least = asr_min(least, end->losses[step] + edge_loss(step - in->end));
    return least;
}

/* The least loss of any word, if that is below `least`: depth first, with branch and bound. */
static int best_rival(const span *in, int least)
{
    const asr_language_model *model = in->verifier->language;
    row *rows = in->verifier->recent->rows;
    const asr_branch *next[DEEPEST], *last[DEEPEST];
    next[0] = model->branches + model->branches[0].children;
    last[0] = model->branches + model->branches[1].children;
    for (int depth = 0; depth >= 0;) {
        if (next[depth] == last[depth]) {
            depth--;
            continue;
        }
        const asr_branch *branch = next[depth]++;
        const uint16_t *units = model->branch_units + asr_branch_units(branch);
        if (asr_branch_cost(branch) > RAREST
            || !pass(in, units, asr_branch_states(branch), rows + depth, rows + depth + 1, least))
            continue;
        for (uint32_t leaf = 0; leaf < asr_branch_ends(branch); leaf++)
            if (model->leaf_costs[branch->first_leaf + leaf] <= RAREST)
                least = asr_min(least, end_loss(in, rows + depth + 1));
        if (depth + 1 < DEEPEST) {
            next[++depth] = model->branches + branch[0].children;
            last[depth] = model->branches + branch[1].children;
        }
    }
    return least;
}

/* Aligns one pronunciation with the word's own steps. Returns its loss, and tells of that path. */
static int align(const span *in, const uint16_t *units, int states, asr_verdict *verdict)
{
    const uint8_t *is_vowel = in->verifier->own->is_vowel;
    row *rows = in->verifier->recent->rows;
    int16_t *loss = rows[1].losses, *excess = rows[2].losses;   /* of each state, from 1 */
    if (states > in->end - in->start) return NEVER;
    for (int state = 0; state <= states; state++) loss[state] = NEVER, excess[state] = 0;
    for (int step = in->start; step < in->end; step++) {
        loss[0] = step == in->start ? 0 : NEVER;
        for (int state = states; state > 0; state--) {
            const uint32_t unit = units[state - 1];
            const int from = state - (loss[state - 1] < loss[state]), own = loss_of(in, step, unit);
            loss[state] = (int16_t)asr_min(loss[from] + own, NEVER);
            excess[state] = (int16_t)(excess[from] + asr_max((own >> is_vowel[unit]) - USUAL_LOSS, 0));
        }
    }
    verdict->excess = (uint8_t)asr_min(excess[states] / (NAT / ASR_EXCESS_SCALE), UINT8_MAX);
    verdict->first_loss = (uint8_t)loss_of(in, in->start, units[0]);
    verdict->last_loss = (uint8_t)loss_of(in, in->end - 1, units[states - 1]);
    return loss[states];
}

static asr_verdict verdict_on(const span *in, uint32_t word)
{
    const asr_pronunciations *own = in->verifier->own;
    row *rows = in->verifier->recent->rows;
    asr_verdict verdict = {0, 0, 0, 0}, each = verdict;
    int least = NEVER, aligned = NEVER;
    begin(in, rows);
    for (const uint16_t *way = own->ways + own->first_ways[word]; *way; way += 1 + *way) {
        const int loss = align(in, way + 1, *way, &each);
        if (loss < aligned) aligned = loss, verdict = each;
        if (pass(in, way + 1, *way, rows, rows + 1, NEVER)) least = asr_min(least, end_loss(in, rows + 1));
    }
    verdict.rival_lead = (uint8_t)asr_min((least - best_rival(in, least)) / NAT, UINT8_MAX);
    return verdict;
}

int asr_verify(asr_verifier *verifier, uint32_t word, uint32_t start, uint32_t end, asr_verdict *verdict)
{
    struct asr_recent *recent = verifier->recent;
    const uint32_t kept = verifier->steps - verifier->first_step, age = verifier->steps - start;
    const uint32_t oldest = kept < ASR_RECENT_STEPS ? kept : ASR_RECENT_STEPS;
    for (uint32_t at = 0; at < ASR_VERDICTS; at++)
        if (recent->known[at].word == word && recent->known[at].end - end + SAME_STEPS <= 2 * SAME_STEPS) {
            *verdict = recent->known[at].verdict;
            return 1;
        }
    if (age > oldest || end - start > LONGEST_WORD) return 0;

    const int before = asr_min((int)(oldest - age), REACH), steps = (int)(end - start);
    const int after = asr_min((int)age - steps, REACH);
    span in = {verifier, before, before + steps, before + steps + after, {0}, {0}};
    for (int step = 0; step < in.width; step++)
        in.losses[step] =
            verifier->losses + (start + (uint32_t)(step - before)) % ASR_RECENT_STEPS * verifier->units;
    for (int step = 0; step <= in.width; step++)
        in.to_come[step] = (int16_t)((in.end - step) * (step < in.end ? LEAST_LOSS : CREDIT));
    const uint32_t at = recent->next++ % ASR_VERDICTS;
    recent->known[at].word = word;
    recent->known[at].end = end;
    *verdict = recent->known[at].verdict = verdict_on(&in, word);
    return 1;
}

void asr_verifier_step(asr_verifier *verifier, const int16_t *restrict scores)
{
    const uint32_t units = verifier->units;
    uint8_t *restrict losses = verifier->losses + verifier->steps++ % ASR_RECENT_STEPS * units;
    for (uint32_t unit = 0; unit < units; unit++)
        losses[unit] = (uint8_t)asr_min(-scores[unit] / (ASR_SCORE_SCALE / NAT), UINT8_MAX);
}

size_t asr_verifier_start(asr_verifier *verifier, const asr_language_model *language,
                          const asr_pronunciations *own, uint32_t units, uint32_t first_step, void *memory)
{
    size_t used = 0;
    verifier->language = language;
    verifier->own = own;
    verifier->recent = asr_carve(memory, &used, sizeof *verifier->recent);
    verifier->losses = asr_carve(memory, &used, (size_t)ASR_RECENT_STEPS * units);
    verifier->units = units;
    verifier->first_step = verifier->steps = first_step;
    if (memory) {
        memset(verifier->recent, 0xFF, sizeof *verifier->recent);
        verifier->recent->next = 0;
    }
    return used;
}

#endif
