/* The pool of links that holds the paths' words, and what is asked of those paths. */
#include "search_private.h"

#define MARKED 0xFFFE           /* no free list is in use while links are marked */
#define TWIN_STEPS 5            /* the same word on two paths may end less than so far apart */

static int steps_since(const asr_search *search, uint32_t step, uint32_t most)
{
    return (int)(search->steps - step < most ? search->steps - step : most);
}

uint16_t asr_link_visit(asr_search *search, const asr_visit *visit)
{
    const asr_passage by = visit->by;
    const asr_link *entry = &search->links[visit->token.link];
    const int steps = steps_since(search, entry->end, UINT16_MAX);
    uint16_t index = search->free_link;
    asr_link *link;
    if (search->links_free == 0) return ASR_NONE;
    search->links_free--;
    if (index == ASR_NONE) index = (uint16_t)search->links_used++;
    else search->free_link = search->links[index].next;

    link = &search->links[index];
    link->end = search->steps;
    link->total = (uint32_t)(search->total + visit->token.score);
    link->previous = asr_last_word(search->links, visit->token.link);
    link->speech = entry->word == ASR_NO_WORD ? entry->speech : 0;
    link->word = by.word;
    link->margin = by.margin;
    link->cue = search->cue;
    link->context = visit->place.context;
    if (by.word != ASR_NO_WORD) {
        const int32_t shortfall = (int32_t)(entry->total - link->total - (uint32_t)(int32_t)by.cost);
        link->steps = (uint16_t)steps;
        link->fit = (int16_t)asr_clamp(shortfall / asr_max(steps, 1), -ASR_SURE, ASR_SURE);
        link->how = by.how;
    } else if (by.kind == ASR_FILLER) {
        const int least = by.how & ASR_FROM_TREE ? (int)search->rules->speech_steps : 0;
        link->speech = (uint8_t)asr_min(link->speech + asr_max(steps, least), UINT8_MAX);
    } else if (search->options.forgets_speech) {
        link->speech = (uint8_t)asr_speech_after_pause(link->speech, steps);
    }
    return index;
}

/* Goes through the tokens of the active arcs and then those of the nodes. It starts as all zeros. */
typedef struct {
    int at, lane;
    int16_t *score, *margin;
    uint16_t link;
    const asr_active *active;   /* NULL at a node */
} cursor;

static inline int next_token(const asr_search *search, cursor *token, int least)
{
    for (; token->at < search->live_count; token->at++, token->lane = 0) {
        asr_active *active = &search->actives[search->live[token->at]];
        if (active->best < least) continue;
        token->active = active;
        while (token->lane < active->states) {
            if (active->score[++token->lane] < least) continue;
            token->score = &active->score[token->lane];
            token->margin = &active->margin[token->lane];
            token->link = active->link[token->lane];
            return 1;
        }
    }
    while (token->at < search->live_count + search->visit_count) {
        asr_token *found = &search->visits[token->at++ - search->live_count].token;
        if (found->score < least) continue;
        token->score = &found->score;
        token->margin = &found->margin;
        token->link = found->link;
        token->active = NULL;
        return 1;
    }
    return 0;
}

#define FOR_TOKENS_FROM(least) for (cursor token = {0}; next_token(search, &token, least);)

static int within(const asr_search *search, int lead)
{
    return asr_max(search->best - lead, search->floor);
}

static int is_in_word(const cursor *token)
{
    return token->active && (token->active->flags & ASR_KIND) >= ASR_SPOKEN;
}

/* Frees the links that no live token leads back to. */
static void collect(asr_search *search)
{
    asr_link *links = search->links;
    for (int link = 0; link < search->links_used; link++) links[link].next = ASR_NONE;
    FOR_TOKENS_FROM(search->floor) {
        int link = token.link;
        for (; link != ASR_NONE && links[link].next != MARKED; link = links[link].previous)
            links[link].next = MARKED;
    }
    search->free_link = ASR_NONE;
    search->links_free = search->options.links - search->links_used;
    for (int link = search->links_used - 1; link >= 0; link--) {
        if (links[link].next == MARKED) continue;
        links[link].next = search->free_link;
        links[link].previous = ASR_NONE;
        search->free_link = (uint16_t)link;
        search->links_free++;
    }
}

asr_token asr_best_in(const asr_active *active)
{
    int best = 1;
    for (int lane = 2; lane <= active->states; lane++)
        if (active->score[lane] > active->score[best]) best = lane;
    return asr_token_at(active, best);
}

asr_token asr_search_best(const asr_search *search, int *kind)
{
    const asr_token none = {0, ASR_SURE, 0, 0};
    const int is_empty = search->best_active == ASR_NONE;   /* as before the first step */
    if (kind) *kind = is_empty ? ASR_SILENT : search->actives[search->best_active].flags & ASR_KIND;
    return is_empty ? none : asr_best_in(&search->actives[search->best_active]);
}

/* Whether the path that ends in `link` has the link `word`. */
static int has_word(const asr_search *search, uint16_t link, uint16_t word)
{
    const asr_link *links = search->links;
    const uint32_t age = search->steps - links[word].end;
    while (link != word && link != ASR_NONE && search->steps - links[link].end <= age)
        link = links[link].previous;
    return link == word;
}

static uint16_t first_word(const asr_link *links, uint16_t link)
{
    link = asr_last_word(links, link);
    while (link != ASR_NONE && links[link].previous != ASR_NONE) link = links[link].previous;
    return link;
}

/* Whether both are the first word of a path, and differ only in their place in the graph. */
static int are_twins(const asr_search *search, const asr_link *one, const asr_link *other)
{
    return !search->rules->has_matches && one->previous == ASR_NONE && other->previous == ASR_NONE
           && one->end - other->end + TWIN_STEPS - 1 < 2 * TWIN_STEPS - 1
           && asr_identity(search->graph, one->word) == asr_identity(search->graph, other->word);
}

static int has_word_or_twin(const asr_search *search, uint16_t link, uint16_t word)
{
    if (has_word(search, link, word)) return 1;
    if ((link = first_word(search->links, link)) == ASR_NONE) return 0;
    return are_twins(search, &search->links[link], &search->links[word]);
}

static int count_words(const asr_link *links, uint16_t word)
{
    int count = 0;
    for (; word != ASR_NONE; word = links[word].previous) count++;
    return count;
}

/* The first word of one path that the other does not have in its place, or ASR_NONE. */
static uint16_t first_difference(const asr_search *search, uint16_t own, uint16_t other)
{
    const asr_link *links = search->links;
    uint16_t first = ASR_NONE;
    int surplus = count_words(links, own) - count_words(links, other);
    for (; surplus < 0; surplus++) other = links[other].previous;
    for (; surplus > 0; surplus--, own = links[own].previous) first = own;
    for (; own != other; own = links[own].previous, other = links[other].previous)
        if (asr_identity(search->graph, links[own].word)
            != asr_identity(search->graph, links[other].word))
            first = own;
    return first;
}

int asr_search_has_rival(const asr_search *search, uint16_t word, uint16_t shared, int lead)
{
    FOR_TOKENS_FROM(within(search, lead)) {
        if (!has_word_or_twin(search, token.link, word)
            && (shared == ASR_NONE || has_word(search, token.link, shared)))
            return 1;
    }
    return 0;
}

int asr_search_may_go_on(const asr_search *search)
{
    FOR_TOKENS_FROM(within(search, search->options.beam / 4)) {
        const uint16_t word = first_word(search->links, token.link);
        const asr_link *first = &search->links[word == ASR_NONE ? token.link : word];
        const int is_gap = first->word == ASR_NO_WORD;
        const uint32_t start = asr_later(first->end - (is_gap ? 0 : first->steps), search->last_end);
        if ((!is_gap || is_in_word(&token))
            && !asr_gap_parts_words(search->rules, start - search->last_end, first->speech))
            return 1;
    }
    return 0;
}

void asr_search_ease_doubts(asr_search *search, int amount, int of_all)
{
    FOR_TOKENS_FROM(search->floor) {
        if (of_all || asr_last_word(search->links, token.link) == ASR_NONE)
            *token.margin = (int16_t)asr_min(*token.margin + amount, ASR_SURE);
    }
}

/* Tells the words up to `last`, whose margin is `margin`. That of `doubted` is at most `lead`. */
static void tell(asr_link *links, uint16_t last, int margin, uint16_t doubted, int lead,
                 asr_word_sink sink, void *context)
{
    uint16_t first = ASR_NONE;
    for (uint16_t word = last; word != ASR_NONE; word = links[word].previous) {
        links[word].next = first;
        first = word;
    }
    for (uint16_t word = first; word != ASR_NONE; word = links[word].next) {
        const int own = word == last ? margin : links[links[word].next].margin;
        sink(context, &links[word], word == doubted ? asr_min(own, lead) : own,
             word == first ? links[word].margin : ASR_SURE);
    }
}

void asr_search_guess(asr_search *search, asr_word_sink sink, void *context)
{
    const asr_token best = asr_search_best(search, NULL);
    tell(search->links, asr_last_word(search->links, best.link), 0, ASR_NONE, 0, sink, context);
}

/* Whether a path that lacks the link `word` may have the same word there, only with other times. */
static int is_same_word(const asr_search *search, const asr_link *word, const cursor *token)
{
    const uint16_t first = first_word(search->links, token->link);
    uint32_t start = search->links[token->link].end, other;
    if (first != ASR_NONE) {
        other = search->links[first].word;
        start = search->links[first].end - search->links[first].steps;
    } else if (is_in_word(token)) {
        other = search->graph->arcs[token->active->place.at].word;
        if (other == ASR_NO_WORD) other = word->word;
    } else {
        return 0;
    }
    return asr_identity(search->graph, other) == asr_identity(search->graph, word->word)
           && search->steps - start > search->steps - word->end;
}

/* Tokens may still have it as the start of their arc. */
static void forget(asr_link *word)
{
    word->word = ASR_NO_WORD;
    word->previous = ASR_NONE;
    word->speech = 0;
}

void asr_search_commit(asr_search *search, uint16_t last, asr_word_sink sink, void *context)
{
    asr_link *links = search->links, *word = &links[last];
    const asr_token best = asr_search_best(search, NULL);
    const int is_alone = word->previous == ASR_NONE && !search->rules->has_matches;
    /* The word bears this doubt, so it is lifted from every path that has no greater one. */
    int borne = best.margin, margin;
    for (uint16_t at = asr_last_word(links, best.link); at != last; at = links[at].previous)
        borne = links[at].margin;
    margin = borne;

    FOR_TOKENS_FROM(search->floor) {
        if (!has_word_or_twin(search, token.link, last)) {
            const int lead = best.score - *token.score;
            if (is_alone && lead < margin && !is_same_word(search, word, &token))
                margin = asr_max(lead, 0);
            *token.score = ASR_DEAD;
        } else if (asr_last_word(links, token.link) == last && *token.margin >= borne) {
            *token.margin = ASR_SURE;
        }
    }
    tell(links, last, margin, ASR_NONE, 0, sink, context);

    search->last_end = word->end;
    search->last_word = word->word;
    for (asr_link *twin = links; twin < links + search->links_used; twin++)
        if (twin != word && are_twins(search, twin, word)) forget(twin);
    forget(word);
    for (int link = 0; link < search->links_used; link++) {
        if (links[link].previous == ASR_NONE || links[links[link].previous].word != ASR_NO_WORD) continue;
        links[link].previous = ASR_NONE;
        if (links[link].margin >= borne) links[link].margin = ASR_SURE;
    }
}

void asr_search_make_room(asr_search *search, asr_word_sink sink, void *context)
{
    const int needed = asr_min(2 * search->visit_count + 16, search->options.nodes);
    asr_token best;
    uint16_t word;
    if (search->links_free >= needed) return;
    collect(search);
    if (search->links_free >= needed + search->options.links / 8) return;

    best = asr_search_best(search, NULL);
    word = asr_last_word(search->links, best.link);
    for (int newer = count_words(search->links, word) / 2; newer > 0; newer--)
        word = search->links[word].previous;
    if (word != ASR_NONE) asr_search_commit(search, word, sink, context);
    collect(search);
    for (int beam = search->beam; search->links_free < needed && beam > 0; collect(search)) {
        beam /= 2;
        FOR_TOKENS_FROM(search->floor) {
            if (token.link != best.link && (beam == 0 || *token.score < best.score - beam))
                *token.score = ASR_DEAD;
        }
    }
}

/* Steering by the acceptor, in a turn */

static int score_if_ended(const asr_search *search, const asr_active *active)
{
    if ((active->flags & ASR_KIND) >= ASR_SPOKEN) return ASR_DEAD;
    const int score = asr_best_in(active).score;
    return score < search->floor ? ASR_DEAD : score - asr_ending_cost(search, active->place.progress);
}

asr_active *asr_search_favourite(const asr_search *search)
{
    asr_active *favourite = NULL;
    for (int at = 0, best = ASR_DEAD; at < search->live_count; at++) {
        asr_active *active = &search->actives[search->live[at]];
        const int score = active->best > best ? score_if_ended(search, active) : ASR_DEAD;
        if (score > best) best = score, favourite = active;
    }
    return favourite;
}

int asr_search_settle(asr_search *search, asr_active *favourite, asr_word_sink sink, void *context)
{
    const asr_token own = asr_best_in(favourite);
    const uint16_t last = asr_last_word(search->links, own.link);
    uint16_t rival = ASR_NONE;
    int lead = ASR_SURE;
    for (int at = 0, score = score_if_ended(search, favourite); at < search->live_count; at++) {
        const asr_active *active = &search->actives[search->live[at]];
        const asr_token token = asr_best_in(active);
        if (token.history == own.history || score - score_if_ended(search, active) >= lead) continue;
        lead = score - score_if_ended(search, active);
        rival = asr_last_word(search->links, token.link);
    }
    const uint16_t doubted = lead < ASR_SURE ? first_difference(search, last, rival) : ASR_NONE;
    tell(search->links, last, own.margin, doubted, lead, sink, context);
    favourite->best = own.score;
    asr_search_keep_only(search, favourite);
    asr_search_ease_doubts(search, ASR_SURE, 1);
    if (last != ASR_NONE) {
        search->last_end = search->links[last].end;
        forget(&search->links[last]);
        search->links[own.link].previous = ASR_NONE;
    }
    return doubted == ASR_NONE ? lead : ASR_SURE;
}

/* The end of the stream */

/* NULL if there is no such rank. */
static const asr_visit *ending_of_rank(const asr_search *search, int rank)
{
    const asr_visit *last = NULL, *end = search->visits + search->visit_count;
    do {
        const asr_visit *found = NULL;
        for (const asr_visit *visit = search->visits; visit < end; visit++) {
            const int behind = last ? last->token.score - visit->token.score : 1;
            if ((behind > 0 || (behind == 0 && visit > last)) && (!found || visit->token.score > found->token.score))
                found = visit;
        }
        last = found;
    } while (last && rank--);
    return last;
}

asr_ending asr_search_finish(asr_search *search, int rank, asr_word_sink sink, void *context)
{
    asr_link *links = search->links;
    asr_token best, rival = {ASR_DEAD, ASR_SURE, 0, 0};
    asr_ending ending;
    uint16_t last, doubted = ASR_NONE;
    int lead = ASR_SURE;
    int64_t total;

    asr_search_close(search);
    const asr_visit *visit = ending_of_rank(search, rank);
    ending.is_whole = visit != NULL;
    ending.is_refused = visit && visit->place.progress == ASR_REFUSED;
    best = visit ? visit->token : asr_search_best(search, NULL);
    last = asr_last_word(links, best.link);
    for (int at = 0; at < search->visit_count; at++) {
        const asr_token token = search->visits[at].token;
        if (token.history != best.history && token.score > rival.score) rival = token;
    }
    if (rival.score != ASR_DEAD) {
        lead = asr_clamp(best.score - rival.score, 0, ASR_SURE);
        doubted = first_difference(search, last, asr_last_word(links, rival.link));
    }
    ending.gap_margin =
        asr_min(last == ASR_NONE ? best.margin : ASR_SURE, doubted == ASR_NONE ? lead : ASR_SURE);
    ending.speech = last == best.link ? 0 : links[best.link].speech;
    /* In two halves, because converting 64 bits at once would link software floats on a small chip. */
    total = -(search->total + best.score);
    ending.shortfall =
        ((float)(int32_t)(total / 65536) * 65536 + (float)(int32_t)(total % 65536)) / ASR_SCORE_SCALE;
    tell(links, last, best.margin, doubted, lead, sink, context);
    return ending;
}
