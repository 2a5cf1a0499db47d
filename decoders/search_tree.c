/* The language model in the search. A path walks the prefix tree once for each context that it can
 * back off to, but only towards the words that this context lists. At each branch it pays up to the
 * cost of the likeliest of those below (language model look-ahead; Ortmanns et al., 1997). */
#include "search_private.h"

#if ASR_HAS_LANGUAGE_MODEL

#define WORD_BEAM_PERCENT 70    /* of the beam, within which a word may end */
#define TIE_BREAK 2             /* for reading the "and" of "hundred and" as other speech */

/* An expectation widens the beam for the sake of digits, and not for the tree. */
static int floor_of(const asr_search *search) { return asr_max(search->floor, search->best - search->options.beam); }

static int weighed(const asr_language_model *model, int cost)
{
    return cost * model->weight / ASR_COSTS_PER_NAT;
}

static uint32_t last_word_of(const asr_language_model *model, uint32_t context)
{
    return context <= model->word_contexts ? context - 1
                                           : model->pairs[context - 1 - model->word_contexts] & 0xFFFF;
}

static uint16_t shorter(const asr_language_model *model, uint32_t context)
{
    return (uint16_t)(context <= model->word_contexts ? 0 : 1 + last_word_of(model, context));
}

static uint16_t context_after(const asr_language_model *model, uint32_t context, uint32_t word)
{
    if (word >= model->word_contexts) return 0;
    if (context && model->pair_count) {
        const uint32_t pair = last_word_of(model, context) << 16 | word, *at = model->pairs;
        for (uint32_t count = model->pair_count; count > 1; count -= count / 2)
            at += at[count / 2] <= pair ? count / 2 : 0;
        if (*at == pair) return (uint16_t)(1 + model->word_contexts + (uint32_t)(at - model->pairs));
    }
    return (uint16_t)(1 + word);
}

/* The first successor from `first` on whose leaf is `leaf` or later. */
static inline uint32_t successor_from(const uint16_t *leaves, uint32_t first, uint32_t end, uint32_t leaf)
{
    uint32_t count = end - first;
    for (; count > 1; count -= count / 2) first += leaves[first + count / 2 - 1] < leaf ? count / 2 : 0;
    return first + (count && leaves[first] < leaf);
}

int asr_tree_ending_cost(const asr_search *search, uint16_t context)
{
    return weighed(&search->graph->language, search->graph->language.end_costs[context]);
}

void asr_tree_reach_roots(asr_search *search, asr_place place, asr_token token)
{
    const asr_language_model *model = &search->graph->language;
    const asr_passage none = {ASR_NO_WORD, 0, ASR_SILENT, 0, 0};
    for (place.branch = ASR_ROOT; token.score >= floor_of(search);) {
        const uint32_t *successors = model->first_successors + place.context;
        if (!place.context || successors[0] < successors[1]) asr_arrive(search, place, token, none);
        if (!place.context) break;
        token.score = (int16_t)(token.score - weighed(model, model->backoff_costs[place.context]));
        place.context = shorter(model, place.context);
    }
}

/* A path that is about to go down: its context's successors below, and what it has paid. */
typedef struct {
    asr_place place;
    asr_token token;
    uint32_t first, end;
    int paid, kind;
} descent;

static inline int has_words_left(const descent *from) { return !from->place.context || from->first < from->end; }

/* `ahead` is the acoustic look-ahead. The children come from left to right, while words are left. */
static inline void descend(asr_search *search, descent *from, uint32_t child, int is_last, int ahead)
{
    const asr_language_model *model = &search->graph->language;
    const asr_branch *branch = model->branches + child;
    uint32_t first = 0, end = 0;
    int cost = asr_branch_cost(branch);
    asr_token token = from->token;
    const int spare = token.score - floor_of(search) - ahead;
    asr_active *active;
    if (spare < 0) return;
    if (from->place.context) {
        const uint16_t *leaves = model->successor_leaves;
        const uint32_t next_leaf = is_last ? UINT32_MAX : branch[1].first_leaf;
        first = from->first;
        if (leaves[first] < branch->first_leaf) first = successor_from(leaves, first, from->end, branch->first_leaf);
        for (cost = UINT8_MAX, end = first; end < from->end && leaves[end] < next_leaf; end++)
            cost = asr_min(cost, model->successor_costs[end]);
        from->first = end;
        if (first == end) return;
    }
    cost = weighed(model, cost);
    if (cost - from->paid > spare) return;
    token.score = (int16_t)(token.score - (cost - from->paid));
    from->place.branch = (uint16_t)child;
    if (!(active = asr_put_before(search, from->place, token))) return;
    active->units = asr_branch_units(branch);
    active->states = (uint8_t)asr_branch_states(branch);
    active->flags = (uint8_t)(from->kind | ASR_IN_TREE | (asr_branch_ends(branch) ? ASR_TO_NODE : 0)
                              | (branch->children < branch[1].children ? ASR_GOES_ON : 0));
    active->first_successor = first;
    active->successors = (uint16_t)(end - first);
    active->paid = (int16_t)cost;
}

static inline int look_ahead(const asr_search *search, const int16_t *scores, int gain, uint32_t branch)
{
    const asr_language_model *model = &search->graph->language;
    const int score = scores[model->branch_units[asr_branch_units(model->branches + branch)]];
    return -search->options.look_ahead * asr_min(score + gain, 0);
}

/* Those of a set of branches from `first` on whose look-ahead a path with this score can bear. */
static inline asr_set affordable(const asr_search *search, const int16_t *scores, int gain, uint32_t first,
                                 uint32_t end, int score)
{
    const int spare = score - floor_of(search);
    asr_set chosen = 0;
    for (uint32_t branch = end - first < ASR_SET_SIZE ? end : first + ASR_SET_SIZE; branch-- > first;)
        chosen = chosen << 1 | (look_ahead(search, scores, gain, branch) <= spare);
    return chosen;
}

void asr_tree_enter_roots(asr_search *search, const int16_t *scores, const int *gains)
{
    const asr_language_model *model = &search->graph->language;
    const uint32_t end = model->branches[1].children;
    const int gain = asr_max(gains[ASR_FILLER], gains[ASR_SPOKEN]);
    struct { uint16_t branch; int16_t cost; } fitting[ASR_MAX_ROOTS];
    int count = 0, best = ASR_DEAD;
    for (int at = 0; at < search->visit_count; at++)
        if (search->visits[at].place.branch) best = asr_max(best, search->visits[at].token.score);
    if (best < floor_of(search)) return;

    /* Few words can begin with this step's sound, whatever the context. */
    for (uint32_t first = 1; first < end; first += ASR_SET_SIZE)
        for (asr_set chosen = affordable(search, scores, gain, first, end, best); chosen; count++) {
            const uint32_t root = first + (uint32_t)asr_take_first(&chosen);
            fitting[count].branch = (uint16_t)root;
            fitting[count].cost = (int16_t)look_ahead(search, scores, gain, root);
        }
    for (const asr_visit *visit = search->visits; visit < search->visits + search->visit_count; visit++) {
        if (!visit->place.branch) continue;
        const uint32_t *successors = model->first_successors + visit->place.context;
        descent from = {visit->place, visit->token, successors[0], successors[1], 0,
                        search->graph->arcs[visit->place.at].flags & ASR_KIND};
        for (int first = 0; first < count && has_words_left(&from); first += ASR_SET_SIZE) {
            asr_set chosen = 0;
            for (int at = asr_min(first + ASR_SET_SIZE, count) - 1; at >= first; at--)
                chosen = chosen << 1 | (fitting[at].cost <= from.token.score - floor_of(search));
            while (chosen && has_words_left(&from)) {
                const int at = first + asr_take_first(&chosen);
                descend(search, &from, fitting[at].branch, fitting[at].branch + 1u == end, fitting[at].cost);
            }
        }
    }
}

void asr_tree_go_on(asr_search *search, const asr_active *parent, const int16_t *scores, const int *gains)
{
    const asr_branch *branch = search->graph->language.branches + parent->place.branch;
    descent from = {parent->place, asr_token_at(parent, parent->states), parent->first_successor,
                    parent->first_successor + parent->successors, parent->paid, parent->flags & ASR_KIND};
    const int gain = gains[from.kind];
    for (uint32_t first = branch->children, end = branch[1].children; first < end; first += ASR_SET_SIZE) {
        asr_set chosen = affordable(search, scores, gain, first, end, from.token.score);
        while (chosen && has_words_left(&from)) {
            const uint32_t child = first + (uint32_t)asr_take_first(&chosen);
            descend(search, &from, child, child + 1 == end, look_ahead(search, scores, gain, child));
        }
    }
}

/* Whether the graph's own word is meant as that. "And" is no number unless it follows "hundred". */
static int counts_as_own(const asr_search *search, uint16_t link, uint16_t word)
{
    const asr_graph *graph = search->graph;
    const uint16_t last = asr_last_word(search->links, link);
    const int flags = graph->words[word].flags;
    if (!(flags & ASR_NEEDS_NEXT)) return 1;
    const asr_word before = asr_word_of(graph, last == ASR_NONE ? search->last_word : search->links[last].word);
    if (flags & ASR_NEEDS_SCALE) return before.flags & ASR_IS_SCALE;
    if (!(flags & ASR_IS_DIGIT) || !asr_reads_digits(search)) return 1;
    /* Or any "oh" could fill up a number. */
    const asr_link *entry = &search->links[link];
    return before.meaning && !asr_gap_parts_words(search->rules, entry->end - asr_last_end(search, link),
                                                  entry->word == ASR_NO_WORD ? entry->speech : 0);
}

/* A word of the tree is known only at its end, so it then gets what a cued arc would have. */
static int cue_since(const asr_search *search, const asr_link *entry, int was_filler)
{
    const int steps = (int)((search->steps - entry->end) & 255);
    return asr_clamp((int16_t)(search->cue - entry->cue) - was_filler * steps * search->filler_bonus,
                     -ASR_MAX_BONUS, ASR_MAX_BONUS);
}

static void end_word(asr_search *search, const asr_active *active, uint32_t word, int cost)
{
    const asr_graph *graph = search->graph;
    const asr_language_model *model = &graph->language;
    const asr_arc *arc = &graph->arcs[active->place.at];
    const uint16_t own = word < model->own_word_count ? model->own_words[word] : ASR_NO_WORD;
    asr_token token = asr_token_at(active, active->states);
    const asr_link *entry = &search->links[token.link];
    asr_passage by = {ASR_NO_WORD, 0, (uint8_t)(arc->flags & ASR_KIND), ASR_FROM_TREE, 0};
    asr_place place = active->place;
    int bonus = 0;
    if (own != ASR_NO_WORD && counts_as_own(search, token.link, own)) {
        by.word = own;
        if (graph->words[own].flags & ASR_NEEDS_NEXT) by.how |= ASR_TENTATIVE;
        else if (graph->words[own].meaning) bonus = cue_since(search, entry, by.kind == ASR_FILLER);
    } else if (by.kind != ASR_FILLER) {
        by.word = (uint16_t)(graph->word_count + word);
    }
    cost = weighed(model, cost) - bonus;
    token.score = (int16_t)asr_max(token.score - (cost - active->paid), ASR_DEAD);
    if (token.score < search->best - (search->best - floor_of(search)) * WORD_BEAM_PERCENT / 100) return;
    for (uint32_t context = entry->context; context && context != place.context; context = shorter(model, context))
        cost += weighed(model, model->backoff_costs[context]);
    by.cost = (int16_t)asr_min(cost + arc->cost, INT16_MAX);

    place.at = arc->target;
    place.branch = 0;
    place.context = context_after(model, place.context, word);
    if (by.how & ASR_TENTATIVE && asr_reads_digits(search)) {
        /* The reader cannot wait for the next word, so it goes on both as a number and as none. */
        by.how = ASR_FROM_TREE;
        asr_end_word(search, place, token, by);
        by.word = by.kind == ASR_FILLER ? ASR_NO_WORD : (uint16_t)(graph->word_count + word);
        token.score = (int16_t)(token.score - TIE_BREAK);
    }
    asr_end_word(search, place, token, by);
    if (by.word == own && own != ASR_NO_WORD && graph->words[own].meaning && !(by.how & ASR_TENTATIVE)
        && graph->after_number) {
        place.at = graph->after_number;
        place.context = 0;
        asr_end_word(search, place, token, by);
    }
}

void asr_tree_end_words(asr_search *search, const asr_active *active)
{
    const asr_language_model *model = &search->graph->language;
    const asr_branch *branch = model->branches + active->place.branch;
    const uint32_t end = branch->first_leaf + asr_branch_ends(branch);
    if (!active->place.context)
        for (uint32_t leaf = branch->first_leaf; leaf < end; leaf++)
            end_word(search, active, model->leaf_words[leaf], model->leaf_costs[leaf]);
    for (uint32_t at = active->first_successor;
         at < active->first_successor + active->successors && model->successor_leaves[at] < end; at++)
        end_word(search, active, model->leaf_words[model->successor_leaves[at]], model->successor_costs[at]);
}

#endif
