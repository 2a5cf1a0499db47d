/* Token passing. An arc has a strip of tokens only while a path within the beam is in it. */
#include "search_private.h"
#include "search_strip.h"

#define BINS 64
#define BATCH 32
#define OVERDUE (8 * ASR_SCORE_SCALE)   /* for each step by which a pause in a match is too long */

static inline uint32_t bucket_of(const asr_search *search, asr_place place)
{
    return (place.at + ((place.progress + place.prefix) * 2654435761u >> 16)) & search->bucket_mask;
}

static inline int is_same_place(asr_place one, asr_place other)
{
    return !((one.at ^ other.at) | (one.progress ^ other.progress) | (one.prefix ^ other.prefix));
}

/* Strips */

static void free_strip(asr_search *search, uint16_t index)
{
    asr_strip *strip = &search->strips[index];
    uint16_t *at = &search->strip_buckets[bucket_of(search, strip->place)];
    while (*at != index) at = &search->strips[*at].next;
    *at = strip->next;
    strip->next = search->free_strip;
    strip->best = ASR_DEAD;
    search->free_strip = index;
}

static int bin_of(const asr_search *search, uint16_t strip, int width)
{
    return asr_clamp((search->best - search->strips[strip].best) / width, 0, BINS - 1);
}

/* Raises the floor until a quarter of the strips are free, unless too many are nearly the best. */
static void narrow_beam(asr_search *search)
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
        const uint16_t strip = search->live[at];
        if (bin_of(search, strip, width) < bins) search->live[search->live_count++] = strip;
        else free_strip(search, strip);
    }
}

/* NULL if there is no room for a token with this score. */
static asr_strip *new_strip(asr_search *search, asr_place place, int score)
{
    asr_strip *strip;
    uint16_t index, *bucket;
    if (search->live_count == search->options.strips) {
        if (search->beam > 1) narrow_beam(search);
        if (search->live_count == search->options.strips || score < search->floor) return NULL;
    }
    if ((index = search->free_strip) == ASR_NONE) index = (uint16_t)search->strips_used++;
    else search->free_strip = search->strips[index].next;
    search->live[search->live_count++] = index;
    strip = &search->strips[index];
    memset(strip, 0, sizeof *strip);
    for (int lane = 0; lane <= ASR_ARC_STATES; lane++) strip->score[lane] = ASR_DEAD;
    bucket = &search->strip_buckets[bucket_of(search, place)];
    strip->place = place;
    strip->best = (int16_t)score;
    strip->next = *bucket;
    *bucket = index;
    return strip;
}

/* Whether the acceptor refuses a word, joined to the last one and also apart from it. */
static int is_refused(const asr_search *search, asr_progress progress, uint32_t word)
{
    const asr_rules *rules = search->rules;
    const int meaning = search->graph->words[word].meaning;
    return asr_after_word(rules, progress, meaning, NULL) == ASR_REFUSED
           && asr_after_word(rules, asr_after_end(rules, progress, NULL), meaning, NULL) == ASR_REFUSED;
}

static void put_before(asr_search *search, asr_place place, asr_token token)
{
    const uint32_t word = search->graph->arcs[place.at].word;
    uint16_t index = search->strip_buckets[bucket_of(search, place)];
    asr_strip *strip;
    while (index != ASR_NONE && !is_same_place(search->strips[index].place, place))
        index = search->strips[index].next;
    if (index != ASR_NONE) {
        strip = &search->strips[index];
    } else {
        if (search->options.follows_acceptor && word != ASR_NO_WORD
            && is_refused(search, place.progress, word))
            return;
        if (!(strip = new_strip(search, place, token.score))) return;
    }
    strip->score[0] = token.score;
    strip->margin[0] = token.margin;
    strip->link[0] = token.link;
    strip->history[0] = token.history;
    strip->best = (int16_t)asr_max(strip->best, token.score);
}

/* Puts a token before each arc of a list in which it has a chance. */
static void enter(asr_search *search, asr_place place, asr_token token, const int16_t *scores,
                  const int *gains)
{
    const asr_arc *arcs = search->graph->arcs, *arc = arcs + place.at;
    const uint16_t *units = search->graph->units;
    const int foresight = search->options.foresight, score = token.score, spare = score - search->floor;
    for (int is_last = 0; !is_last;) {
        const asr_arc *chosen[BATCH];   /* without branches, as most are not */
        int count = 0;
        do {
            const int gain = scores[units[arc->units]] + gains[arc->flags & ASR_KIND];
            chosen[count] = arc;
            count += arc->cost - foresight * asr_min(gain, 0) <= spare;
            is_last = arc++->flags & ASR_LAST_ARC;
        } while (!is_last && count < BATCH);
        for (int at = 0; at < count; at++) {
            place.at = (uint32_t)(chosen[at] - arcs);
            token.score = (int16_t)(score - chosen[at]->cost);
            put_before(search, place, token);
        }
    }
}

/* The least that the best score will gain in this step, unless a pause is overdue. */
static int least_gain(const asr_search *search, const int16_t *scores, const int16_t *bonuses)
{
    const asr_strip *strip;
    const asr_arc *arc;
    int best = ASR_DEAD;
    if (search->best_strip == ASR_NONE) return ASR_DEAD;
    strip = &search->strips[search->best_strip];
    arc = &search->graph->arcs[strip->place.at];
    for (int state = 0; state < arc->states; state++)
        best = asr_max(best, asr_max(strip->score[state], strip->score[state + 1])
                                 + scores[search->graph->units[arc->units + (uint32_t)state]]);
    return best + bonuses[arc->flags & ASR_KIND] - search->best;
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
            const asr_visit *visit = &search->visits[at];
            const asr_node *node = &graph->nodes[visit->place.at];
            search->visit_buckets[bucket_of(search, visit->place)] = ASR_NONE;
            if (node->flags & ASR_NO_ARCS) continue;
            place = visit->place;
            place.at = node->first + node->jumps;
            token = visit->token;
        } else {
            /* The strip may have been freed since, or given to another arc, and is then dead. */
            const asr_strip *strip = &search->strips[search->leaving[at - search->visit_count]];
            const asr_arc *arc = &graph->arcs[strip->place.at];
            if (strip->best == ASR_DEAD) continue;
            place = strip->place;
            place.at = arc->target;
            token = asr_token_at(strip, arc->states);
        }
        if (token.score >= search->floor) enter(search, place, token, scores, gains);
    }
    search->visit_count = 0;
}

/* A match waits for its next word only so long, and not at all if that could not be accepted. */
static int is_overdue(const asr_search *search, const asr_strip *strip, const asr_arc *arc)
{
    const int flags = search->graph->nodes[arc->target].flags;
    const asr_progress progress = strip->place.progress;
    uint32_t limit = search->options.unfinished_pause_steps;
    int lane = 0;
    for (int other = 1; other <= arc->states; other++)
        if (strip->score[other] >= strip->score[lane]) lane = other;
    if (strip->score[lane] < search->floor) return 0;
    if (flags & ASR_ENDS_MATCH && asr_is_accepted(search->rules, progress)) {
        if (flags & ASR_ONLY_DIGITS_FOLLOW && asr_is_exhausted(search->rules, progress)) return 1;
        limit = search->rules->pause_steps;
    }
    return search->steps - asr_last_end(search, strip->link[lane]) >= limit;
}

static void advance_strips(asr_search *search, const int16_t *scores, const int16_t *bonuses)
{
    const asr_arc *arcs = search->graph->arcs;
    const uint16_t *units = search->graph->units;
    asr_strip *strips = search->strips;
    uint16_t *live = search->live;
    const int count = search->live_count, floor = search->floor, shift = search->best;
    int kept = 0, best = ASR_DEAD, best_strip = ASR_NONE;
    for (int at = 0; at < count; at++) {
        const uint16_t index = live[at];
        asr_strip *strip = &strips[index];
        const asr_arc *arc = &arcs[strip->place.at];
        int bonus = bonuses[arc->flags & ASR_KIND] - shift, top;
        if (strip->best < floor) {
            free_strip(search, index);
            continue;
        }
        if (arc->flags & ASR_PAUSE_IN_MATCH && is_overdue(search, strip, arc)) bonus -= OVERDUE;
        top = advance(strip, units + arc->units, arc->states, scores, bonus, floor);
        strip->score[0] = ASR_DEAD;
        strip->best = (int16_t)top;
        live[kept++] = index;
        best_strip = top > best ? index : best_strip;
        best = asr_max(best, top);
    }
    search->total += shift;
    search->live_count = kept;
    search->best_strip = (uint16_t)(best == ASR_DEAD ? ASR_NONE : best_strip);
    search->best = best == ASR_DEAD ? 0 : best;
    search->beam = asr_min(search->beam + search->beam / 8 + 8, search->options.beam);
    search->floor = search->best - search->beam;
}

/* Nodes */

/* The last quarter of the visits is kept for ever better tokens. */
static inline int has_room_for(const asr_search *search, int score)
{
    const int left = search->options.nodes - search->visit_count, kept = search->options.nodes / 4;
    return left > kept || (left > 0 && left * search->beam >= kept * (search->best - score));
}

static inline void arrive(asr_search *search, asr_place place, asr_token token, uint32_t by,
                          int other_reading)
{
    uint16_t *bucket = &search->visit_buckets[bucket_of(search, place)], index = *bucket;
    const int16_t margin = token.margin;
    const uint32_t word = place.at == ASR_ENDING ? ASR_NO_WORD : search->graph->arcs[by].word;
    asr_visit *visit;
    if (word != ASR_NO_WORD) {
        token.margin = ASR_SURE;
        token.history = (uint16_t)((token.history + asr_identity(search->graph, word)) * 40503u + 1u);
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
        visit->rank = place.at == ASR_ENDING ? 0 : search->graph->nodes[place.at].rank;
        visit->next = *bucket;
        *bucket = (uint16_t)search->visit_count++;
    } else {
        return;
    }
    visit->token = token;
    visit->arc = by;
    visit->margin = margin;
    visit->other_reading = (uint8_t)other_reading;
}

/* Sends a word's token on for each way to read it: joined to the last word, or apart. */
static void read_word(asr_search *search, asr_place from, asr_token token)
{
    const asr_rules *rules = search->rules;
    const asr_arc *arc = &search->graph->arcs[from.at];
    const asr_link *entry = &search->links[token.link];
    const uint32_t gap = entry->end - asr_last_end(search, token.link);
    const uint32_t speech = entry->word == ASR_NO_WORD ? entry->speech : 0;
    const int meaning = search->graph->words[arc->word].meaning;
    const int may_part = !rules->has_matches && asr_can_end(rules, from.progress & 255);
    const int apart = may_part && asr_gap_parts_words(rules, gap, speech);
    const int ways = may_part && !asr_gap_ends_number(rules, gap, speech) ? 2 : 1;
    asr_place first = {0, ASR_REFUSED, 0};

    for (int other = 0; other < ways && token.score >= search->floor; other++) {
        asr_place place = from;
        uint32_t *prefix = search->options.distinct ? &place.prefix : NULL;
        if (apart != other) place.progress = asr_after_end(rules, place.progress, prefix);
        place.progress = asr_after_word(rules, place.progress, meaning, prefix);
        if (prefix && meaning == 0) *prefix = (*prefix + 11u + arc->word) * 16777619u;
        place.at = arc->target;
        if (place.progress != ASR_REFUSED && !is_same_place(place, first))
            arrive(search, place, token, from.at, other);
        first = place;
        token.score = (int16_t)(token.score - rules->other_reading_cost);
    }
}

static void leave_arcs(asr_search *search)
{
    const asr_arc *arcs = search->graph->arcs;
    const int reads = search->options.follows_acceptor || search->options.distinct;
    const int count = search->live_count, floor = search->floor;
    uint16_t *leaving = search->leaving;
    int inner = 0, ends = search->options.strips + 1;
    /* Sorted without branches: tokens within words from the front, and the others from the back. */
    for (int at = 0; at < count; at++) {
        const uint16_t index = search->live[at];
        const asr_strip *strip = &search->strips[index];
        const asr_arc *arc = &arcs[strip->place.at];
        const int leaves = strip->score[arc->states] >= floor, is_end = arc->flags / ASR_TO_NODE & 1;
        leaving[inner] = leaving[ends] = index;
        inner += leaves & ~is_end;
        ends -= leaves & is_end;
    }
    search->leaving_count = inner;
    for (int at = search->options.strips + 1; at > ends; at--) {
        const asr_strip *strip = &search->strips[leaving[at]];
        const asr_arc *arc = &arcs[strip->place.at];
        asr_place place = strip->place;
        if (reads && arc->word != ASR_NO_WORD) {
            read_word(search, place, asr_token_at(strip, arc->states));
        } else {
            place.at = arc->target;
            arrive(search, place, asr_token_at(strip, arc->states), strip->place.at, 0);
        }
    }
}

static void take_jumps(asr_search *search, const asr_visit *visit)
{
    const asr_node *node = &search->graph->nodes[visit->place.at];
    for (uint32_t at = node->first; at < node->first + node->jumps; at++) {
        const asr_arc *jump = &search->graph->arcs[at];
        asr_place place = visit->place;
        asr_token token = visit->token;
        if (token.score - jump->cost < search->floor) continue;
        if (jump->word == ASR_MATCH_END && search->options.follows_acceptor
            && !asr_is_accepted(search->rules, place.progress))
            continue;
        if (jump->word != ASR_NO_WORD) place.progress = 0;
        place.at = jump->target;
        token.score = (int16_t)(token.score - jump->cost);
        arrive(search, place, token, at, 0);
    }
}

static void pass_nodes(asr_search *search)
{
    for (int rank = 0; rank < search->graph->ranks; rank++)
        for (int at = 0; at < search->visit_count; at++) {
            asr_visit *visit = &search->visits[at];
            if (visit->rank != rank) continue;
            if (visit->arc != ASR_ENDING) visit->token.link = asr_link_visit(search, visit);
            if (visit->token.link == ASR_NONE) visit->token.score = ASR_DEAD;
            else take_jumps(search, visit);
        }
}

void asr_search_step(asr_search *search, const int16_t *scores, const int16_t *bonuses)
{
    enter_arcs(search, scores, bonuses);
    advance_strips(search, scores, bonuses);
    search->steps++;
    leave_arcs(search);
    pass_nodes(search);
}

void asr_search_close(asr_search *search)
{
    const int count = search->visit_count;
    if (search->is_ended) return;
    search->is_ended = 1;
    search->visit_count = 0;
    memset(search->visit_buckets, 0xFF, (search->bucket_mask + 1) * sizeof(uint16_t));
    for (int at = 0; at < count; at++) {
        asr_place place = search->visits[at].place;
        const asr_token token = search->visits[at].token;
        if (token.score < search->floor || !(search->graph->nodes[place.at].flags & ASR_FINAL)
            || (search->options.follows_acceptor && !asr_is_accepted(search->rules, place.progress)))
            continue;
        if (search->options.distinct)
            place.progress = asr_after_end(search->rules, place.progress, &place.prefix);
        place.at = ASR_ENDING;
        arrive(search, place, token, 0, 0);
    }
}

size_t asr_search_start(asr_search *search, const asr_graph *graph, const asr_rules *rules,
                        const asr_search_options *options, uint32_t first_step, void *memory)
{
    const size_t strips = (size_t)options->strips;
    size_t used = 0, buckets = 1;
    while (buckets < strips) buckets *= 2;
    memset(search, 0, sizeof *search);
    search->strips = asr_carve(memory, &used, strips * sizeof(asr_strip));
    search->visits = asr_carve(memory, &used, (size_t)options->nodes * sizeof(asr_visit));
    search->links = asr_carve(memory, &used, (size_t)options->links * sizeof(asr_link));
    search->live = asr_carve(memory, &used, strips * sizeof(uint16_t));
    search->leaving = asr_carve(memory, &used, (strips + 2) * sizeof(uint16_t));
    search->strip_buckets = asr_carve(memory, &used, 2 * buckets * sizeof(uint16_t));
    if (!memory) return used;

    search->visit_buckets = search->strip_buckets + buckets;
    memset(search->strip_buckets, 0xFF, 2 * buckets * sizeof(uint16_t));
    search->graph = graph;
    search->rules = rules;
    search->options = *options;
    search->bucket_mask = (uint32_t)buckets - 1;
    search->steps = search->last_end = first_step;
    search->beam = options->beam;
    search->floor = -options->beam;
    search->best_strip = search->free_strip = search->free_link = ASR_NONE;

    memset(search->links, 0, sizeof(asr_link));
    search->links->end = first_step;
    search->links->previous = ASR_NONE;
    search->links->word = ASR_NO_WORD;
    search->links_used = 1;
    search->links_free = options->links - 1;

    memset(search->visits, 0, sizeof(asr_visit));
    search->visits->token.margin = ASR_SURE;
    search->visits->arc = ASR_ENDING;   /* it came by none */
    search->visits->rank = graph->nodes->rank;
    search->visit_count = 1;
    pass_nodes(search);
    return used;
}
