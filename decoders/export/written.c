#include "written.h"

#include <string.h>

#include "recognizer.h"

#if ASR_DICTATES
static const char BEFORE_PRONOUN[] = ${before_pronoun};
static const char AFTER_PRONOUN[] = ${after_pronoun};
static const char ORDINALS[] = ${ordinals}; /* each is followed by its numeral */
static const char TIMERS[] = ${timers};
static const char SCALES[] = ${scales};

/* The place after `word` in a list whose every word ends with a space, or NULL. */
static const char *find(const char *list, const char *word)
{
    for (const char *letter = word; *list; letter = word) {
        while (*letter && *letter == *list)
            letter++, list++;
        if (!*letter && *list == ' ')
            return list + 1;
        while (*list++ != ' ')
            continue;
    }
    return NULL;
}

static char *append(char *end, const char *part)
{
    while (*part && *part != ' ')
        *end++ = *part++;
    return end;
}

static int ends_in_ty(const char *word)
{
    const size_t length = strlen(word);
    return length >= 2 && memcmp(word + length - 2, "ty", 2) == 0;
}

void asr_write_sentence(const asr_dictated *words, size_t count, char *text)
{
    char *end = text, *whole_end = NULL; /* the latter of a number that a fraction may follow */
    size_t after_whole = 0;
    for (size_t at = 0; at < count;) {
        const asr_dictated *word = &words[at];
        const size_t next = at + (word->digits ? word->words : 1);
        const char *before = at ? words[at - 1].spoken : "";
        const char *after = next < count ? words[next].spoken : "";
        const char *later = next + 1 < count ? words[next + 1].spoken : "";
        const int is_fraction = whole_end && after_whole + 1 == at && find("point ", before);
        const int is_pronoun = !is_fraction && next == at + 1 && find("one ", word->spoken) &&
                               (find(BEFORE_PRONOUN, before) || find(AFTER_PRONOUN, after));
        if (!word->digits || is_pronoun) {
            end = append(end, word->spoken);
            *end++ = ' ', at++;
            continue;
        }
        if (is_fraction)
            end = whole_end, *end++ = '.';
        else if (find("a ", before) && find(SCALES, word->spoken))
            end -= 2;
        end = append(end, word->digits);
        const char *ordinal = find("second ", after) && find(TIMERS, later) ? NULL : find(ORDINALS, after);
        const int is_ordinal = ordinal && ends_in_ty(words[next - 1].spoken) && end[-1] == '0';
        if (is_ordinal)
            end = append(end - 1, ordinal);
        whole_end = is_fraction || is_ordinal ? NULL : end;
        after_whole = at = next + (size_t)is_ordinal;
        *end++ = ' ';
    }
    *(end - (end > text)) = '\0';
}
#endif
