/* Seeking the numbers that the acceptor takes. A group is a run of number words with no break in
 * it. One that is too short by itself is held, in case the next ones complete it. */
#include <string.h>

#include "decoder_private.h"

#define MOST_GROUPS 32
#define LEAST_BEFORE_CUT 12     /* digits: those of a card, */
#define LEAST_AFTER_CUT 3       /* and of its expiry date and code */
#define MOST_AFTER_CUT 9

/* Only an audible pause, as in "forty, two", has two readings. A way's cost is how often it took
 * the less likely one, and the cheapest way comes first. */
typedef struct {
    asr_progress progress[ASR_WAYS];
    int costs[ASR_WAYS], count;
} ways;

static ways after_word(const asr_task *task, const ways *before, asr_event *word)
{
    const asr_rules *rules = &task->rules;
    const int is_long = (word->joint & ASR_APART) != 0;
    ways after = {{0}, {0}, 0};
    if (!word->is_number && !rules->counts_words) return after;
    for (int cost = before->costs[0]; cost < before->costs[0] + ASR_WAYS; cost++)
        for (int choice = 0; choice < 2 * before->count && after.count < ASR_WAYS; choice++) {
            asr_progress way = before->progress[choice / 2];
            const int apart = choice % 2, may_part = word->joint && asr_can_end(rules, way & 255);
            int at = 0;
            if (apart > may_part || before->costs[choice / 2] + (may_part && apart != is_long) != cost) continue;
            if (apart) way = asr_after_end(rules, way, NULL);
            way = asr_after_word(rules, way, task->graph.words[word->word].meaning, NULL);
            while (at < after.count && after.progress[at] != way) at++;
            if (way == ASR_REFUSED || at < after.count) continue;
            after.progress[after.count] = way;
            after.costs[after.count] = cost;
            word->came_from[after.count++] = (uint8_t)choice;
        }
    return after;
}

static ways read_words(asr_decoder *decoder, int first, int end)
{
    ways found = {{0}, {0}, 1};
    for (int at = first; at < end && found.count; at++) found = after_word(decoder->task, &found, &decoder->held[at]);
    return found;
}

static int accepted_way(const asr_rules *rules, const ways *found)
{
    for (int way = 0; way < found->count; way++)
        if (asr_is_accepted(rules, found->progress[way])) return way;
    return -1;
}

static int count_digits(const asr_decoder *decoder, int first, int end)
{
    int count = 0;
    for (int at = first; at < end; at++) count += asr_max((int)strlen(decoder->held[at].digits), 1);
    return count;
}

static void keep(asr_decoder *decoder, int first, int end)
{
    if (end - first < decoder->held_count) decoder->left_some_out = 1;
    decoder->held_count = end - first;
    for (int at = first; first && at < end; at++) decoder->held[at - first] = decoder->held[at];
}

/* These words were the last to be read. */
static void give_out(asr_decoder *decoder, int first, int end, int way, int gap_margin)
{
    asr_event *held = decoder->held, phrase;
    keep(decoder, first, end);
    for (int at = decoder->held_count - 1; at >= 0; at--) {
        held[at].came_from[0] = held[at].came_from[way];
        way = held[at].came_from[0] / 2;
    }
    asr_start_event(&phrase, ASR_EVENT_PHRASE);
    phrase.start = held->start;
    phrase.gap_margin = asr_in_nats(gap_margin);
    phrase.confidence = asr_gap_belief(decoder->task, &phrase);
    for (asr_event *word = held; word < held + decoder->held_count; word++) {
        memset(word->digits, 0, sizeof word->digits);
        asr_write_word(decoder, word->came_from[0] % 2, word);
        phrase.confidence *= word->confidence * asr_gap_belief(decoder->task, word);
        phrase.end = word->end;
    }
    asr_write_end(decoder, &phrase);
    asr_end_phrase(decoder, &phrase, 1);
}

/* Whether the words from `first` on were a number with a few digits after it. */
static int try_cutting(asr_decoder *decoder, int first)
{
    const asr_rules *rules = &decoder->task->rules;
    for (int end = decoder->held_count - 1; end > first; end--) {
        const int rest = count_digits(decoder, end, decoder->held_count);
        if (rest > MOST_AFTER_CUT || count_digits(decoder, first, end) < LEAST_BEFORE_CUT) break;
        const ways found = read_words(decoder, first, end);
        const int way = accepted_way(rules, &found);
        if (way < 0 || rest < LEAST_AFTER_CUT) continue;
        if (decoder->held[end].joint || asr_is_exhausted(rules, asr_after_end(rules, found.progress[way], NULL))) {
            give_out(decoder, first, end, way, ASR_SURE);
            return 1;
        }
    }
    return 0;
}

static int try_words(asr_decoder *decoder, int first, int end, int gap_margin)
{
    const ways found = read_words(decoder, first, end);
    const int way = accepted_way(&decoder->task->rules, &found);
    if (way >= 0) give_out(decoder, first, end, way, gap_margin);
    return way >= 0;
}

static int starts_group(const asr_decoder *decoder, int at)
{
    return at == decoder->held_count || decoder->held[at].joint & ASR_NEW_GROUP;
}

void asr_groups_answer(asr_decoder *decoder, int gap_margin)
{
    const int count = decoder->held_count;
    if (decoder->is_too_long || try_words(decoder, 0, count, gap_margin)) return;
    for (int end = 1; end <= count && decoder->task->joins_below; end++)
        for (int first = end - 1; first >= 0 && starts_group(decoder, end); first--)
            if (starts_group(decoder, first) && try_words(decoder, first, end, end == count ? gap_margin : ASR_SURE))
                return;
    for (int first = 0; first < count && decoder->task->cuts; first++)
        if (starts_group(decoder, first) && try_cutting(decoder, first)) return;
}

void asr_groups_try(asr_decoder *decoder, int gap_margin)
{
    const asr_task *task = decoder->task;
    const int end = decoder->held_count;
    int oldest_hope = end, groups = 0, is_short = 1;
    for (int first = end - 1; first >= 0 && groups < MOST_GROUPS && !decoder->is_too_long; first--) {
        if (!(decoder->held[first].joint & ASR_NEW_GROUP)) continue;
        const ways found = read_words(decoder, first, end);
        const int way = accepted_way(&task->rules, &found);
        if (way >= 0) {
            give_out(decoder, first, end, way, gap_margin);
            return;
        }
        if (task->cuts && try_cutting(decoder, first)) return;
        if (groups++ == 0) is_short = count_digits(decoder, first, end) < task->joins_below;
        if (!is_short) break;
        if (found.count) oldest_hope = first;
    }
    decoder->is_too_long = 0;
    decoder->confidence *= decoder->phrase_confidence;
    keep(decoder, oldest_hope, end);
}
