/* Token passing. An arc is active, and has tokens, only while a path within the beam is in it. */
#include "search_private.h"
#include "search_step.h"

#define BINS 64
#define OVERDUE (8 * ASR_SCORE_SCALE)   /* for each step by which a pause in a match is too long */
#define LINGERING (ASR_SCORE_SCALE / 4) /* for each step of a pause that does not end the sentence */

static inline uint32_t bucket_of(const asr_search *search, asr_place place)
{
    const uint32_t rest = place.progress + place.prefix + place.context * 40503u;
    return (place.at + place.branch + (rest * 2654435761u >> 16)) & search->bucket_mask;
}

static inline int is_same_place(asr_place one, asr_place other)
{
    return !((one.at ^ other.at) | (one.progress ^ other.progress) | (one.prefix ^ other.prefix)
             | (uint32_t)(one.context ^ other.context) | (uint32_t)(one.branch ^ other.branch));
}

/* Active arcs */

static void free_active(asr_search *search, uint16_t index)
{
    asr_active *active = &search->actives[index];
    uint16_t *at = &search->active_buckets[bucket_of(search, active->place)];
    while (*at != index) at = &search->actives[*at].next;
    *at = active->next;
    active->next = search->free_active;
    active->best = ASR_DEAD;
    search->free_active = index;
}

static int bin_of(const asr_search *search, uint16_t active, int width)
{
    return asr_clamp((search->best - search->actives[active].best) / width, 0, BINS - 1);
}

/* Raises the floor until a quarter of the pool is free, unless too many arcs are nearly the best. */
static void prune_by_histogram(asr_search *search)
{
    const int width = (search->best - search->floor) / BINS + 1, count = search->live_count;
    uint16_t counts[BINS] = {0};
    int bins = 1;
    for (int at = 0; at < count; at++) counts[bin_of(search, search->live[at], width)]++;
    for (int kept = counts[0]; bins < BINS - 1 && (kept += counts[bins]) <= count - count / 4;) bins++;
    search->beam = asr_min(search->beam, bins * width);
    search->floor = search->best - search->beam;
    search->live_count = 0;
    for (int at = 0; at < count; at++) {
        const uint16_t active = search->live[at];
        if (bin_of(search, active, width) < bins) search->live[search->live_count++] = active;
        else free_active(search, active);
    }
}

/* NULL if there is no room for a token with this score. */
static asr_active *new_active(asr_search *search, asr_place place, int score)
{
    asr_active *active;
    uint16_t index, *bucket;
    if (search->live_count == search->options.actives) {
        if (search->beam > 1) prune_by_histogram(search);
        if (search->live_count == search->options.actives || score < search->floor) return NULL;
    }
    if ((index = search->free_active) == ASR_NONE) index = (uint16_t)search->actives_used++;
    else search->free_active = search->actives[index].next;
    search->live[search->live_count++] = index;
    active = &search->actives[index];
    for (int lane = 0; lane <= ASR_ARC_STATES; lane++) {
        active->score[lane] = ASR_DEAD;
        active->margin[lane] = 0;
        active->link[lane] = active->history[lane] = 0;
    }
    bucket = &search->active_buckets[bucket_of(search, place)];
    active->place = place;
    active->best = (int16_t)score;
    active->next = *bucket;
    *bucket = index;
    return active;
}

asr_active *asr_put_before(asr_search *search, asr_place place, asr_token token)
{
    uint16_t index = search->active_buckets[bucket_of(search, place)];
    asr_active *active;
    while (index != ASR_NONE && !is_same_place(search->actives[index].place, place))
        index = search->actives[index].next;
    active = index != ASR_NONE ? &search->actives[index] : new_active(search, place, token.score);
    if (!active) return NULL;
    active->score[0] = token.score;
    active->margin[0] = token.margin;
    active->link[0] = token.link;
    active->history[0] = token.history;
    active->best = (int16_t)asr_max(active->best, token.score);
    return active;
}

/* Puts a token before each arc of a list in which it has a chance. */
static void enter(asr_search *search, asr_place place, asr_token token, const int16_t *scores,
                  const int *gains)
{
    const asr_arc *arcs = search->graph->arcs, *arc = arcs + place.at;
    const uint16_t *units = search->graph->units;
    const int look_ahead = search->options.look_ahead, score = token.score, spare = score - search->floor;
    const uint16_t context = place.context;
    for (int is_last = 0; !is_last;) {
        const asr_arc *first = arc;
        asr_set chosen = 0, bit = 1;
        do {
            const int gain = scores[units[arc->units]] + gains[arc->flags & ASR_KIND];
            chosen |= bit * (arc->cost - look_ahead * asr_min(gain, 0) <= spare);
            is_last = arc++->flags & ASR_LAST_ARC;
        } while (!is_last && (bit <<= 1));
        while (chosen) {
            const asr_arc *own = first + asr_take_first(&chosen);
            asr_active *active;
            place.at = (uint32_t)(own - arcs);
            place.context = own->flags & ASR_PAUSE_IN_SENTENCE ? context : 0;
            token.score = (int16_t)(score - own->cost);
            if (!(active = asr_put_before(search, place, token))) continue;
            active->units = own->units;
            active->states = own->states;
            active->flags = own->flags & ASR_TO_NODE ? own->flags : own->flags | ASR_GOES_ON;
        }
    }
}

static inline const uint16_t *units_of(const asr_graph *graph, const asr_active *active)
{
    const int is_branch = ASR_HAS_LANGUAGE_MODEL && active->flags & ASR_IN_TREE;
    return (is_branch ? graph->language.branch_units : graph->units) + active->units;
}

/* The least that the best score will gain in this step, unless a pause is too long. */
static int least_gain(const asr_search *search, const int16_t *scores, const int16_t *bonuses)
{
    const asr_active *active;
    int best = ASR_DEAD;
    if (search->best_active == ASR_NONE) return ASR_DEAD;
    active = &search->actives[search->best_active];
    for (int state = 0; state < active->states; state++)
        best = asr_max(best, asr_max(active->score[state], active->score[state + 1])
                                 + scores[units_of(search->graph, active)[state]]);
    return best + bonuses[active->flags & ASR_KIND] - search->best;
}

static void enter_arcs(asr_search *search, const int16_t *scores, const int16_t *bonuses)
{
    const asr_graph *graph = search->graph;
    const int best_gain = least_gain(search, scores, bonuses);
    int gains[ASR_KINDS];
    for (int kind = 0; kind < ASR_KINDS; kind++) gains[kind] = bonuses[kind] - best_gain;
    for (int at = 0; at < search->visit_count + search->leaving_count; at++) {
        asr_place place;
        asr_token token;
        if (at < search->visit_count) {
            place = search->visits[at].place;
            token = search->visits[at].token;
            search->visit_buckets[bucket_of(search, place)] = ASR_NONE;
            if (place.branch || graph->nodes[place.at].flags & ASR_NO_ARCS) continue;
            place.at = graph->nodes[place.at].first + graph->nodes[place.at].epsilons;
        } else {
            /* It may have been freed since, or given to another arc, and is then dead. */
            const asr_active *active = &search->actives[search->leaving[at - search->visit_count]];
            token = asr_token_at(active, active->states);
            if (active->best == ASR_DEAD || token.score < search->floor) continue;
            if (ASR_HAS_LANGUAGE_MODEL && active->flags & ASR_IN_TREE) {
                asr_tree_go_on(search, active, scores, gains);
                continue;
            }
            place = active->place;
            place.at = graph->arcs[place.at].target;
        }
        if (token.score >= search->floor) enter(search, place, token, scores, gains);
    }
    if (ASR_HAS_LANGUAGE_MODEL && graph->language.branches) asr_tree_enter_roots(search, scores, gains);
    search->visit_count = 0;
}

/* A match waits for its next word only so long, and not at all if that could not be accepted. */
static int is_overdue(const asr_search *search, const asr_active *active)
{
    const int flags = search->graph->nodes[search->graph->arcs[active->place.at].target].flags;
    const asr_progress progress = active->place.progress;
    uint32_t limit = search->options.unfinished_pause_steps;
    int lane = 0;
    for (int other = 1; other <= active->states; other++)
        if (active->score[other] >= active->score[lane]) lane = other;
    if (active->score[lane] < search->floor) return 0;
    if (flags & ASR_ENDS_MATCH && asr_is_accepted(search->rules, progress)) {
        if (flags & ASR_ONLY_DIGITS_FOLLOW && asr_is_exhausted(search->rules, progress)) return 1;
        limit = search->rules->pause_steps;
    }
    return search->steps - asr_last_end(search, active->link[lane]) >= limit;
}

static void advance_actives(asr_search *search, const int16_t *scores, const int16_t *bonuses)
{
    const int widest = search->options.beam + search->refusal_cost + search->early_refusal_cost;
    asr_active *actives = search->actives;
    uint16_t *live = search->live;
    const int count = search->live_count, floor = search->floor, shift = search->best;
    int kept = 0, best = ASR_DEAD, best_active = ASR_NONE;
    for (int at = 0; at < count; at++) {
        const uint16_t index = live[at];
        asr_active *active = &actives[index];
        int bonus = bonuses[active->flags & ASR_KIND] - shift, top;
        if (active->best < floor) {
            free_active(search, index);
            continue;
        }
        if (active->flags & ASR_PAUSE_IN_MATCH && is_overdue(search, active)) bonus -= OVERDUE;
        bonus -= active->flags & ASR_PAUSE_IN_SENTENCE ? LINGERING : 0;
        top = advance(active, units_of(search->graph, active), active->states, scores, bonus, floor);
        active->score[0] = ASR_DEAD;
        active->best = (int16_t)top;
        live[kept++] = index;
        best_active = top > best ? index : best_active;
        best = asr_max(best, top);
    }
    search->total += shift;
    search->live_count = kept;
    search->best_active = (uint16_t)(best == ASR_DEAD ? ASR_NONE : best_active);
    search->best = best == ASR_DEAD ? 0 : best;
    search->beam = asr_min(search->beam + search->beam / 8 + 8, asr_min(widest, ASR_MAX_BEAM));
    search->floor = search->best - search->beam;
}

void asr_search_keep_only(asr_search *search, asr_active *active)
{
    asr_active kept = *active;
    for (int at = 0; at < search->live_count; at++) free_active(search, search->live[at]);
    memset(search->visit_buckets, 0xFF, (search->bucket_mask + 1) * sizeof(uint16_t));
    search->live_count = search->visit_count = search->leaving_count = 0;
    for (int lane = 0; lane <= ASR_ARC_STATES; lane++)
        if (kept.score[lane] != kept.best) kept.score[lane] = ASR_DEAD;
    kept.place.progress = 0;
    active = new_active(search, kept.place, kept.best);
    kept.next = active->next;
    *active = kept;
    search->best_active = search->live[0];
    search->best = kept.best;
    search->floor = kept.best - search->beam;
}

/* Nodes */

/* The last quarter of the visits is kept for ever better tokens. */
static inline int has_room_for(const asr_search *search, int score)
{
    const int left = search->options.nodes - search->visit_count, kept = search->options.nodes / 4;
    return left > kept || (left > 0 && left * search->beam >= kept * (search->best - score));
}

void asr_arrive(asr_search *search, asr_place place, asr_token token, asr_passage by)
{
    uint16_t *bucket = &search->visit_buckets[bucket_of(search, place)], index = *bucket;
    asr_visit *visit;
    const int16_t margin = token.margin;
    if (by.word != ASR_NO_WORD) {
        token.margin = ASR_SURE;
        if (by.word != ASR_COURTESY && by.word != ASR_CORRECTION)
            token.history = (uint16_t)((token.history + asr_identity(search->graph, by.word)) * 40503u + 1u);
    }
    while (index != ASR_NONE && !is_same_place(search->visits[index].place, place))
        index = search->visits[index].next;
    if (index != ASR_NONE) {
        visit = &search->visits[index];
        if (token.score <= visit->token.score) {
            visit->token.margin = asr_margin_over(visit->token, token);
            return;
        }
        token.margin = asr_margin_over(token, visit->token);
    } else if (has_room_for(search, token.score)) {
        visit = &search->visits[search->visit_count];
        visit->place = place;
        visit->rank = place.at == ASR_ENDING || place.branch ? UINT8_MAX : search->graph->nodes[place.at].rank;
        visit->next = *bucket;
        *bucket = (uint16_t)search->visit_count++;
    } else {
        return;
    }
    visit->token = token;
    visit->by = by;
    visit->by.margin = margin;
}

/* Sends a word's token on for each way to read it: joined to the last word, or apart. */
static void read_word(asr_search *search, asr_place node, asr_token token, asr_passage by)
{
    const asr_rules *rules = search->rules;
    const asr_link *entry = &search->links[token.link];
    const uint32_t gap = entry->end - asr_last_end(search, token.link);
    const uint32_t speech = entry->word == ASR_NO_WORD ? entry->speech : 0;
    const int meaning = asr_word_of(search->graph, by.word).meaning;
    const int may_part = !rules->has_matches && asr_can_end(rules, node.progress & 255);
    const int apart = may_part && asr_gap_parts_words(rules, gap, speech);
    /* "Hundred" and "and" begin no number of their own, unless a pause says so. */
    const int clings = !apart && asr_word_of(search->graph, by.word).flags & (ASR_IS_SCALE | ASR_NEEDS_SCALE);
    const int ways = may_part && !clings && !asr_gap_ends_number(rules, gap, speech) ? 2 : 1;
    asr_place first = {ASR_ENDING, 0, 0, 0, 0};
    if (may_part && rules->acceptor && node.progress && speech >= rules->speech_steps)
        node.progress |= ASR_IS_SPLIT;
    if (!may_part && !rules->has_matches && speech) return;     /* that "and" or "double" was no number */

    for (int other = 0; other < ways && token.score >= search->floor; other++) {
        asr_place place = node;
        uint32_t *prefix = search->options.distinct ? &place.prefix : NULL;
        if (apart != other) place.progress = asr_after_end(rules, place.progress, prefix);
        place.progress = asr_after_word(rules, place.progress, meaning, prefix);
        if (prefix && meaning == 0) *prefix = (*prefix + 11u + by.word) * 16777619u;
        if (place.progress != ASR_REFUSED) {
            if (!is_same_place(place, first)) asr_arrive(search, place, token, by);
        } else if (!prefix && !other && token.score - search->early_refusal_cost >= search->floor) {
            /* It goes on, as the rival that shows whether anything was forced. */
            asr_token refused = token;
            refused.score = (int16_t)(token.score - search->early_refusal_cost);
            asr_arrive(search, place, refused, by);
        }
        first = place;
        by.how |= ASR_OTHER_READING;
        token.score = (int16_t)(token.score - rules->other_reading_cost);
    }
}

void asr_end_word(asr_search *search, asr_place node, asr_token token, asr_passage by)
{
    if (asr_reads_digits(search) && by.word < ASR_MAX_WORDS && node.progress != ASR_REFUSED)
        read_word(search, node, token, by);
    else asr_arrive(search, node, token, by);
}

static void leave_for_node(asr_search *search, const asr_active *active)
{
    const asr_arc *arc = &search->graph->arcs[active->place.at];
    const asr_passage by = {arc->word, arc->word_cost, (uint8_t)(arc->flags & ASR_KIND), 0, 0};
    asr_place node = active->place;
    node.at = arc->target;
    asr_end_word(search, node, asr_token_at(active, active->states), by);
}

static void leave_arcs(asr_search *search)
{
    const int floor = search->floor;
    int inner = 0;
    for (int first = 0; first < search->live_count; first += ASR_SET_SIZE) {
        const uint16_t *live = search->live + first;
        const int count = asr_min(search->live_count - first, ASR_SET_SIZE);
        asr_set going_on = 0, ending = 0;
        for (int at = count - 1; at >= 0; at--) {
            const asr_active *active = &search->actives[live[at]];
            const asr_set leaves = active->score[active->states] >= floor;
            going_on = going_on << 1 | (leaves & active->flags / ASR_GOES_ON);
            ending = ending << 1 | (leaves & active->flags / ASR_TO_NODE);
        }
        while (going_on) search->leaving[inner++] = live[asr_take_first(&going_on)];
        while (ending) {
            const asr_active *active = &search->actives[live[asr_take_first(&ending)]];
            if (ASR_HAS_LANGUAGE_MODEL && active->flags & ASR_IN_TREE) asr_tree_end_words(search, active);
            else leave_for_node(search, active);
        }
    }
    search->leaving_count = inner;
}

static void take_epsilons(asr_search *search, const asr_visit *visit, asr_token arrived)
{
    const asr_node *node = &search->graph->nodes[visit->place.at];
    for (uint32_t at = node->first; at < node->first + node->epsilons; at++) {
        const asr_arc *arc = &search->graph->arcs[at];
        asr_place place = visit->place;
        asr_token token = arrived;
        int cost = arc->cost;
        if (ASR_HAS_LANGUAGE_MODEL && arc->units == ASR_END_SENTENCE)
            cost += asr_tree_ending_cost(search, place.context);
        if (arc->word == ASR_MATCH_END && search->options.follows_acceptor
            && !asr_is_accepted(search->rules, place.progress))
            cost += asr_ending_cost(search, place.progress);
        if (token.score - cost < search->floor) continue;
        token.score = (int16_t)(token.score - cost);
        if (ASR_HAS_LANGUAGE_MODEL && arc->units == ASR_ANY_WORD) {
            place.at = at;
            asr_tree_reach_roots(search, place, token);
        } else {
            /* One with a cost gets a link, which keeps that cost out of the next word's fit. */
            const int is_free = cost == 0 && arc->word == ASR_NO_WORD && arc->units == ASR_PLAIN;
            const asr_passage by = {arc->word, (int16_t)cost, ASR_SILENT, is_free ? ASR_FREELY : 0, 0};
            if (arc->word != ASR_NO_WORD) place.progress = 0;
            place.at = arc->target;
            place.context = arc->units == ASR_START_SENTENCE;
            asr_arrive(search, place, token, by);
        }
    }
}

static void pass_nodes(asr_search *search)
{
    for (int rank = 0; rank < search->graph->ranks; rank++)
        for (int at = 0; at < search->visit_count; at++) {
            asr_visit *visit = &search->visits[at];
            if (visit->rank != rank) continue;
            asr_token token = visit->token;
            if (!(visit->by.how & ASR_FREELY)) visit->token.link = token.link = asr_link_visit(search, visit);
            if (token.link == ASR_NONE) visit->token.score = ASR_DEAD;
            else take_epsilons(search, visit, token);
        }
}

void asr_search_step(asr_search *search, const int16_t *scores, const int16_t *bonuses)
{
    enter_arcs(search, scores, bonuses);
    advance_actives(search, scores, bonuses);
    search->steps++;
    search->cue = (uint16_t)(search->cue + bonuses[ASR_CUED]);
    search->filler_bonus = bonuses[ASR_FILLER];
    leave_arcs(search);
    pass_nodes(search);
}

void asr_search_close(asr_search *search)
{
    const asr_passage none = {ASR_NO_WORD, 0, ASR_SILENT, 0, 0};
    const int count = search->visit_count;
    if (search->is_ended) return;
    search->is_ended = 1;
    search->visit_count = 0;
    memset(search->visit_buckets, 0xFF, (search->bucket_mask + 1) * sizeof(uint16_t));
    for (int at = 0; at < count; at++) {
        asr_place place = search->visits[at].place;
        asr_token token = search->visits[at].token;
        if (token.score < search->floor || place.branch || !(search->graph->nodes[place.at].flags & ASR_FINAL))
            continue;
        if (ASR_HAS_ACCEPTOR && search->options.follows_acceptor && !search->rules->has_matches) {
            token.score = (int16_t)asr_max(token.score - asr_ending_cost(search, place.progress), ASR_DEAD + 1);
            if (!asr_is_accepted(search->rules, place.progress)) place.progress = ASR_REFUSED;
            if (search->options.distinct && place.progress == ASR_REFUSED) continue;
        }
        if (search->options.distinct)
            place.progress = asr_after_end(search->rules, place.progress, &place.prefix);
        place.at = ASR_ENDING;
        place.context = 0;
        asr_arrive(search, place, token, none);
    }
}

size_t asr_search_start(asr_search *search, const asr_graph *graph, const asr_rules *rules,
                        const asr_search_options *options, uint32_t first_step, void *memory)
{
    const size_t actives = (size_t)options->actives;
    size_t used = 0, buckets = 1;
    while (buckets < actives + actives / 2) buckets *= 2;
    memset(search, 0, sizeof *search);
    search->actives = asr_carve(memory, &used, actives * sizeof(asr_active));
    search->visits = asr_carve(memory, &used, (size_t)options->nodes * sizeof(asr_visit));
    search->links = asr_carve(memory, &used, (size_t)options->links * sizeof(asr_link));
    search->live = asr_carve(memory, &used, actives * sizeof(uint16_t));
    search->leaving = asr_carve(memory, &used, actives * sizeof(uint16_t));
    search->active_buckets = asr_carve(memory, &used, 2 * buckets * sizeof(uint16_t));
    if (!memory) return used;

    search->visit_buckets = search->active_buckets + buckets;
    memset(search->active_buckets, 0xFF, 2 * buckets * sizeof(uint16_t));
    search->graph = graph;
    search->rules = rules;
    search->options = *options;
    search->bucket_mask = (uint32_t)buckets - 1;
    search->steps = search->last_end = first_step;
    search->beam = options->beam;
    search->floor = -options->beam;
    search->last_word = ASR_NO_WORD;
    search->best_active = search->free_active = search->free_link = ASR_NONE;

    memset(search->links, 0, sizeof(asr_link));
    search->links->end = first_step;
    search->links->previous = ASR_NONE;
    search->links->word = ASR_NO_WORD;
    search->links_used = 1;
    search->links_free = options->links - 1;

    memset(search->visits, 0, sizeof(asr_visit));
    search->visits->token.margin = ASR_SURE;
    search->visits->by.how = ASR_FREELY;
    search->visits->rank = graph->nodes->rank;
    search->visit_count = 1;
    pass_nodes(search);
    return used;
}
