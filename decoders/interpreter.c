#include "interpreter.h"

#include <string.h>

#define KIND(action) ((action) & ((1u << ASR_DO_BITS) - 1))
#define SUBJECT(action) ((action) >> ASR_DO_BITS)
#define THE_DIGITS UINT32_MAX /* in place of a slot */
#define ONE 1000
#define MOST_PLACES 15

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
    return asr_word_name(grammar, grammar->word_count + grammar->dictated_count + intent);
}

const char *asr_slot_name(const asr_grammar *grammar, uint32_t slot)
{
    return asr_intent_name(grammar, grammar->intent_count + slot);
}

static size_t cells_of_marks(const asr_grammar *grammar)
{
    return (grammar->join_count + 31) / 32;
}

/* An arc for each word and for the end, the words, and after each word a bit for each join. */
size_t asr_parse_cells(const asr_grammar *grammar, uint32_t count)
{
    return 2 * (size_t)count + 1 + count * cells_of_marks(grammar);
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

static uint32_t word_at(const asr_grammar *grammar, const uint32_t *words, uint32_t count, uint32_t at)
{
    if (at == count)
        return grammar->word_count;
    return words[at] < grammar->word_count ? words[at] : grammar->dictation;
}

/* A depth-first search. A join that is reached again after the same words has already failed. */
int32_t asr_parse(const asr_grammar *grammar, const uint32_t *words, uint32_t count, uint32_t *path)
{
    const size_t stride = cells_of_marks(grammar);
    uint32_t *marks = path + 2 * (size_t)count + 1, at;
    if (count == 0)
        return -1;
    for (at = 0; at < count; at++)
        if (words[at] >= grammar->word_count + grammar->dictated_count)
            return -1;
    memcpy(path + count + 1, words, count * sizeof *words);
    memset(marks, 0, count * stride * sizeof *marks);
    path[at = 0] = first_arc(grammar, grammar->start, word_at(grammar, words, count, 0));
    for (;;) {
        uint32_t state = at ? grammar->arc_targets[path[at - 1]] : grammar->start, arc = path[at];
        uint32_t word = word_at(grammar, words, count, at), target;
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
        path[at] = first_arc(grammar, target, word_at(grammar, words, count, at));
    }
}

typedef struct {
    const asr_grammar *grammar;
    char *buffer;
    size_t capacity, length;
    const char *separator; /* due before the next text, if any came before */
    uint32_t slot, reader;
    int is_open, is_written, is_quoting, is_computing, is_negative;
    int place;             /* the worth of the term's last digit, or 0 before its decimal point */
    int64_t term, sum;     /* in thousandths */
} writer;

static void append(writer *out, const char *text)
{
    for (; *text; text++, out->length++)
        if (out->length + 1 < out->capacity)
            out->buffer[out->length] = *text;
}

static void add_to_term(writer *out, char symbol)
{
    if (symbol == '-')
        out->is_negative = 1;
    else if (symbol == '.')
        out->place = ONE;
    else if (symbol >= '0' && symbol <= '9' && !out->place)
        out->term = 10 * out->term + ONE * (symbol - '0');
    else if (symbol >= '0' && symbol <= '9' && out->place > 1)
        out->term += (out->place /= 10) * (symbol - '0');
}

static void put(writer *out, const char *text)
{
    if (out->is_computing) {
        while (*text)
            add_to_term(out, *text++);
    } else if (*text && !out->is_quoting) {
        append(out, out->length ? out->separator : "");
        append(out, text);
        out->separator = "";
    }
}

/* Takes a whole digit off the sum. It subtracts, since small processors cannot divide 64 bits. */
static char take_digit(writer *out, int place)
{
    int64_t worth = ONE;
    char digit = '0';
    while (place--)
        worth *= 10;
    for (; out->sum >= worth; out->sum -= worth)
        digit++;
    return digit;
}

/* Digits for which the picture has no room come first. */
static void print_sum(writer *out, const char *picture)
{
    char text[2] = "";
    int places = 0, has_begun = 0;
    out->is_computing = 0;
    put(out, out->is_negative && out->sum ? "-" : "");
    for (const char *at = picture; *at; at++)
        places += *at == '0' || *at == '#';
    for (int place = MOST_PLACES; place >= places; place--)
        if ((*text = take_digit(out, place)) != '0' || has_begun)
            put(out, text), has_begun = 1;
    for (; *picture && (out->sum >= ONE || (picture[0] != '#' && picture[1] != '#')); picture++) {
        *text = *picture == '0' || *picture == '#' ? take_digit(out, --places) : *picture;
        put(out, text);
    }
}

static void start_word(writer *out)
{
    if (out->is_open && !out->is_quoting && !*out->separator)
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

static void end_number(writer *out) { read_meaning(out, 0); }

static void act_on_slot(writer *out, uint32_t kind, uint32_t operand)
{
    end_number(out);
    out->is_open = kind == ASR_DO_OPEN;
    out->separator = ", ";
    if (kind == ASR_DO_SET)
        put(out, text_at(out->grammar, operand));
}

static void act(writer *out, const uint32_t *action)
{
    for (; *action != ASR_DO_NO_MORE; action++) {
        const uint32_t kind = KIND(*action), subject = SUBJECT(*action);
        const uint32_t operand = kind >= ASR_DO_SET ? *++action : 0;
        switch (kind) {
        case ASR_DO_OPEN:
        case ASR_DO_CLOSE:
        case ASR_DO_SET:
            if (subject == out->slot)
                act_on_slot(out, kind, operand);
            break;
        case ASR_DO_START_WRITTEN:
        case ASR_DO_END_WRITTEN:
            end_number(out);
            if ((out->is_written = kind == ASR_DO_START_WRITTEN))
                start_word(out);
            break;
        case ASR_DO_QUOTE:
            start_word(out);
            put(out, out->is_open ? text_at(out->grammar, operand) : "");
            out->is_quoting = out->is_open;
            break;
        case ASR_DO_UNQUOTE:
            out->is_quoting = 0;
            break;
        case ASR_DO_WRITE:
        case ASR_DO_WRITE_LETTER:
            end_number(out);
            if (out->is_open || (kind == ASR_DO_WRITE_LETTER && out->slot == THE_DIGITS))
                put(out, text_at(out->grammar, operand));
            break;
        case ASR_DO_COMPUTE:
            out->is_computing = out->is_open;
            out->sum = out->term = out->place = out->is_negative = 0;
            break;
        case ASR_DO_ADD:
            end_number(out);
            out->sum += out->term * (int32_t)operand;
            out->term = out->place = 0;
            break;
        case ASR_DO_PRINT:
            if (out->is_computing)
                print_sum(out, text_at(out->grammar, operand));
        }
    }
}

size_t asr_write_slot(const asr_grammar *grammar, const uint32_t *path, uint32_t count,
                      uint32_t slot, char *buffer, size_t capacity)
{
    writer out = {.grammar = grammar, .buffer = buffer, .capacity = capacity, .separator = "", .slot = slot};
    uint32_t at;
    for (at = 0; at < count; at++) {
        const uint32_t word = path[count + 1 + at];
        act(&out, grammar->actions + grammar->arc_actions[path[at]]);
        read_meaning(&out, grammar->meanings[grammar->arc_words[path[at]]]);
        if (out.is_open && !out.is_written) {
            start_word(&out);
            put(&out, asr_word_name(grammar, word));
        }
    }
    act(&out, grammar->actions + grammar->arc_actions[path[count]]);
    end_number(&out);
    if (capacity)
        buffer[out.length < capacity ? out.length : capacity - 1] = 0;
    return out.length;
}

size_t asr_write_digits(const asr_grammar *grammar, const uint32_t *path, uint32_t count,
                        char *buffer, size_t capacity)
{
    return asr_write_slot(grammar, path, count, THE_DIGITS, buffer, capacity);
}
