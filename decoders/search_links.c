/* The pool of links that holds the paths' words, and what is asked of those paths. */
#include "search_private.h"

#define MARKED 0xFFFE           /* no free list is in use while links are marked */
#define REMEMBERED 60           /* steps of other speech, of which each of silence undoes FORGETTING */
#define FORGETTING 4

static int steps_since(const asr_search *search, uint32_t step, uint32_t most)
{
    return (int)(search->steps - step < most ? search->steps - step : most);
}

uint16_t asr_link_visit(asr_search *search, const asr_visit *visit)
{
    const asr_arc *arc = &search->graph->arcs[visit->arc];
    const asr_link *entry = &search->links[visit->token.link];
    const int steps = steps_since(search, entry->end, UINT16_MAX);
    uint16_t index = search->free_link;
    asr_link *link;
    /* A jump with a cost gets a link, which keeps that cost out of the next word's fit. */
    if (arc->states == 0 && arc->cost == 0 && arc->word == ASR_NO_WORD) return visit->token.link;
    if (search->links_free == 0) return ASR_NONE;
    search->links_free--;
    if (index == ASR_NONE) index = (uint16_t)search->links_used++;
    else search->free_link = search->links[index].next;

    link = &search->links[index];
    link->end = search->steps;
    link->total = (uint32_t)(search->total + visit->token.score);
    link->previous = asr_last_word(search->links, visit->token.link);
    link->speech = entry->word == ASR_NO_WORD ? entry->speech : 0;
    link->word = arc->word;
    link->margin = visit->margin;
    if (arc->word != ASR_NO_WORD) {
        const int32_t shortfall = (int32_t)(entry->total - link->total - (uint32_t)arc->word_cost);
        link->steps = (uint16_t)steps;
        link->fit = (int16_t)asr_clamp(shortfall / asr_max(steps, 1), -ASR_SURE, ASR_SURE);
        link->other_reading = visit->other_reading;
    } else if ((arc->flags & ASR_KIND) == ASR_FILLER) {
        link->speech = (uint8_t)asr_min(link->speech + steps, UINT8_MAX);
    } else if (search->options.forgets_speech) {
        link->speech = (uint8_t)asr_max(asr_min(link->speech, REMEMBERED) - FORGETTING * steps, 0);
    }
    return index;
}

/* Goes through the tokens of the strips and then those of the nodes. It starts as all zeros. */
typedef struct {
    int at, lane;
    int16_t *score, *margin;
    uint16_t link;
    const asr_arc *arc;         /* NULL at a node */
} cursor;

static inline int next_token(const asr_search *search, cursor *token, int least)
{
    for (; token->at < search->live_count; token->at++, token->lane = 0) {
        asr_strip *strip = &search->strips[search->live[token->at]];
        if (strip->best < least) continue;
        token->arc = &search->graph->arcs[strip->place.at];
        while (token->lane < token->arc->states) {
            if (strip->score[++token->lane] < least) continue;
            token->score = &strip->score[token->lane];
            token->margin = &strip->margin[token->lane];
            token->link = strip->link[token->lane];
            return 1;
        }
    }
    while (token->at < search->live_count + search->visit_count) {
        asr_token *found = &search->visits[token->at++ - search->live_count].token;
        if (found->score < least) continue;
        token->score = &found->score;
        token->margin = &found->margin;
        token->link = found->link;
        token->arc = NULL;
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
    return token->arc && (token->arc->flags & ASR_KIND) >= ASR_SPOKEN;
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

asr_token asr_search_best(const asr_search *search, const asr_arc **arc)
{
    const asr_token none = {0, ASR_SURE, 0, 0};
    const asr_strip *strip;
    int lane = 1;
    if (arc) *arc = NULL;
    if (search->best_strip == ASR_NONE) return none;    /* as before the first step */
    strip = &search->strips[search->best_strip];
    while (strip->score[lane] != search->best) lane++;
    if (arc) *arc = &search->graph->arcs[strip->place.at];
    return asr_token_at(strip, lane);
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
    const uint32_t near = search->options.twin_steps;
    return near && one->previous == ASR_NONE && other->previous == ASR_NONE
           && one->end - other->end + near - 1 < 2 * near - 1
           && asr_identity(search->graph, one->word) == asr_identity(search->graph, other->word);
}

static int has_word_or_twin(const asr_search *search, uint16_t link, uint16_t word)
{
    if (has_word(search, link, word)) return 1;
    if (!search->options.twin_steps || (link = first_word(search->links, link)) == ASR_NONE) return 0;
    return are_twins(search, &search->links[link], &search->links[word]);
}

static int count_words(const asr_link *links, uint16_t word)
{
    int count = 0;
    for (; word != ASR_NONE; word = links[word].previous) count++;
    return count;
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
        other = token->arc->word == ASR_NO_WORD ? word->word : token->arc->word;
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
    if (search->options.twin_steps)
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

/* The end of the stream */

/* A dead token if there is no such rank. */
static asr_token ending_of_rank(const asr_search *search, int rank)
{
    asr_token best = {ASR_DEAD, ASR_SURE, 0, 0};
    int last_score = INT16_MAX, last = -1;
    for (; rank >= 0; rank--) {
        int found = -1;
        best.score = ASR_DEAD;
        for (int at = 0; at < search->visit_count; at++) {
            const asr_token token = search->visits[at].token;
            if (token.score > best.score
                && (token.score < last_score || (token.score == last_score && at > last))) {
                best = token;
                found = at;
            }
        }
        last_score = best.score;
        last = found;
    }
    return best;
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

asr_ending asr_search_finish(asr_search *search, int rank, asr_word_sink sink, void *context)
{
    asr_link *links = search->links;
    asr_token best, rival = {ASR_DEAD, ASR_SURE, 0, 0};
    asr_ending ending;
    uint16_t last, doubted = ASR_NONE;
    int lead = ASR_SURE;
    int64_t total;

    asr_search_close(search);
    best = ending_of_rank(search, rank);
    ending.is_whole = best.score != ASR_DEAD;
    if (!ending.is_whole) best = asr_search_best(search, NULL);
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
