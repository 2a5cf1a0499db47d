#include "interpreter.h"

#include <string.h>

#define KIND(action) ((action) & ((1u << ASR_DO_BITS) - 1))
#define SUBJECT(action) ((action) >> ASR_DO_BITS)
#define THE_DIGITS UINT32_MAX /* in place of a slot */

static const char *text_at(const asr_grammar *grammar, uint32_t place)
{
    return (const char *)grammar->text + place;
}

const char *asr_word_name(const asr_grammar *grammar, uint32_t word)
{
    return text_at(grammar, grammar->names[word]);
}

const char *asr_intent_name(const asr_grammar *grammar, uint32_t intent)
{
    return asr_word_name(grammar, grammar->word_count + intent);
}

const char *asr_slot_name(const asr_grammar *grammar, uint32_t slot)
{
    return asr_intent_name(grammar, grammar->intent_count + slot);
}

static size_t cells_of_marks(const asr_grammar *grammar)
{
    return (grammar->join_count + 31) / 32;
}

/* An arc for each word and for the end, and after each word a bit for each join. */
size_t asr_parse_cells(const asr_grammar *grammar, uint32_t count)
{
    return (size_t)count + 1 + count * cells_of_marks(grammar);
}

/* The first of a state's arcs that reads this word or a later one. */
static uint32_t first_arc(const asr_grammar *grammar, uint32_t state, uint32_t word)
{
    uint32_t low = grammar->first_arcs[state], high = grammar->first_arcs[state + 1];
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (grammar->arc_words[middle] < word)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* A depth-first search. A join that is reached again after the same words has already failed. */
int32_t asr_parse(const asr_grammar *grammar, const uint32_t *words, uint32_t count, uint32_t *path)
{
    const size_t stride = cells_of_marks(grammar);
    uint32_t *marks = path + count + 1, at;
    if (count == 0)
        return -1;
    for (at = 0; at < count; at++)
        if (words[at] >= grammar->word_count)
            return -1;
    memset(marks, 0, count * stride * sizeof *marks);
    path[at = 0] = first_arc(grammar, grammar->start, words[0]);
    for (;;) {
        uint32_t state = at ? grammar->arc_targets[path[at - 1]] : grammar->start, arc = path[at];
        uint32_t word = at < count ? words[at] : grammar->word_count, target;
        if (arc == grammar->first_arcs[state + 1] || grammar->arc_words[arc] != word) {
            if (at == 0)
                return -1;
            path[--at]++;
            continue;
        }
        if (at == count) /* the first action of a sentence names its intent */
            return (int32_t)SUBJECT(grammar->actions[grammar->arc_actions[path[0]]]);
        target = grammar->arc_targets[arc];
        if (target < grammar->join_count) {
            uint32_t *cell = marks + at * stride + target / 32, bit = (uint32_t)1 << target % 32;
            if (*cell & bit) {
                path[at]++;
                continue;
            }
            *cell |= bit;
        }
        at++;
        path[at] = first_arc(grammar, target, at < count ? words[at] : grammar->word_count);
    }
}

typedef struct {
    const asr_grammar *grammar;
    char *buffer;
    size_t capacity, length;
    const char *separator; /* due before the next text, if any came before */
    uint32_t slot, reader;
    int is_open, is_written;
} writer;

static void append(writer *out, const char *text)
{
    for (; *text; text++, out->length++)
        if (out->length + 1 < out->capacity)
            out->buffer[out->length] = *text;
}

static void put(writer *out, const char *text)
{
    if (*text) {
        append(out, out->length ? out->separator : "");
        append(out, text);
        out->separator = "";
    }
}

static void start_word(writer *out)
{
    if (out->is_open && !*out->separator)
        out->separator = " ";
}

static void read_meaning(writer *out, uint32_t meaning)
{
    const asr_grammar *grammar = out->grammar;
    uint32_t move = out->reader * grammar->meaning_count + meaning;
    out->reader = grammar->reader_states[move];
    if (out->slot == THE_DIGITS || (out->is_open && out->is_written))
        put(out, text_at(grammar, grammar->reader_digits[move]));
}

static void act(writer *out, const uint32_t *action)
{
    for (; *action != ASR_DO_NO_MORE; action++) {
        uint32_t kind = KIND(*action);
        int is_ours = SUBJECT(*action) == out->slot;
        if (kind == ASR_DO_SET || kind == ASR_DO_WRITE)
            action++;
        if (kind >= ASR_DO_WRITE) {
            read_meaning(out, 0);
            out->is_written = kind != ASR_DO_END_WRITTEN;
            if (kind == ASR_DO_START_WRITTEN)
                start_word(out);
            else if (kind == ASR_DO_WRITE && out->is_open)
                put(out, text_at(out->grammar, *action));
        } else if (kind != ASR_DO_INTENT && is_ours) {
            out->is_open = kind == ASR_DO_OPEN;
            out->separator = ", ";
            if (kind == ASR_DO_SET)
                put(out, text_at(out->grammar, *action));
        }
    }
}

size_t asr_write_slot(const asr_grammar *grammar, const uint32_t *path, uint32_t count,
                      uint32_t slot, char *buffer, size_t capacity)
{
    writer out = {grammar, buffer, capacity, 0, "", slot, 0, 0, 0};
    uint32_t at;
    for (at = 0; at < count; at++) {
        uint32_t word = grammar->arc_words[path[at]];
        act(&out, grammar->actions + grammar->arc_actions[path[at]]);
        read_meaning(&out, grammar->meanings[word]);
        if (out.is_open && !out.is_written) {
            start_word(&out);
            put(&out, asr_word_name(grammar, word));
        }
    }
    act(&out, grammar->actions + grammar->arc_actions[path[count]]);
    read_meaning(&out, 0);
    if (capacity)
        buffer[out.length < capacity ? out.length : capacity - 1] = 0;
    return out.length;
}

size_t asr_write_digits(const asr_grammar *grammar, const uint32_t *path, uint32_t count,
                        char *buffer, size_t capacity)
{
    return asr_write_slot(grammar, path, count, THE_DIGITS, buffer, capacity);
}
