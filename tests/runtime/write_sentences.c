/* Each line has a count of words, and for each its spelling, its digits or -, and its number's words. */
#include <stdio.h>

#include "asr_written.h"

int main(void)
{
    char spoken[32][16], digits[32][16], text[1024];
    asr_dictated words[32];
    for (size_t count; scanf("%zu", &count) == 1; puts(text)) {
        for (size_t at = 0; at < count; at++) {
            if (scanf("%15s %15s %zu", spoken[at], digits[at], &words[at].words) != 3)
                return 1;
            words[at].spoken = spoken[at];
            words[at].digits = digits[at][0] == '-' ? NULL : digits[at];
        }
        asr_write_sentence(words, count, text);
    }
    return 0;
}
