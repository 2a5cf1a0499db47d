/* The reader and the acceptor, moved on together. */
#include "search_private.h"

static asr_progress after(const asr_rules *rules, asr_progress progress, asr_reading reading,
                          uint32_t *prefix)
{
    static const uint16_t powers[] = {1, 10, 100, 1000, 10000};
    int32_t accepted = (int32_t)(progress >> 9);
    if (reading.next == ASR_UNFINISHED) return ASR_REFUSED;
    for (int place = reading.digits - 1; place >= 0; place--) {
        const unsigned digit = place > 4 ? 0 : reading.value / powers[place] % 10u;
        if (prefix) *prefix = (*prefix + digit + 1u) * 16777619u;
        if (!rules->acceptor) continue;
        accepted = rules->acceptor[(size_t)10 * (size_t)accepted + digit];
        if (accepted < 0) return ASR_REFUSED;
    }
    if (reading.digits && rules->has_matches) progress |= ASR_HAS_DIGITS;
    return (uint32_t)accepted << 9 | (progress & ASR_HAS_DIGITS) | reading.next;
}

asr_progress asr_after_end(const asr_rules *rules, asr_progress progress, uint32_t *prefix)
{
    if (progress == ASR_REFUSED) return progress;
    return after(rules, progress, asr_read_end(rules, progress & 255), prefix);
}

asr_progress asr_after_word(const asr_rules *rules, asr_progress progress, int meaning,
                            uint32_t *prefix)
{
    static const asr_reading one_zero = {0, 1, 0};
    if (progress == ASR_REFUSED) return progress;
    return after(rules, progress,
                 rules->counts_words ? one_zero : asr_read(rules, progress & 255, meaning), prefix);
}

/* A match without digits, such as "agent", is exempt. */
int asr_is_accepted(const asr_rules *rules, asr_progress progress)
{
    progress = asr_after_end(rules, progress, NULL);
    return progress != ASR_REFUSED
           && (!rules->acceptor || rules->accepting[progress >> 9]
               || (rules->has_matches && !(progress & ASR_HAS_DIGITS)));
}

/* Digits with other speech between them must win unaided, or any "to" could fill up a number. */
int asr_ending_cost(const asr_search *search, asr_progress progress)
{
    if (progress == ASR_REFUSED) return search->refusal_cost;
    if (!asr_is_accepted(search->rules, progress)) return search->refusal_cost + search->early_refusal_cost;
    return progress & ASR_IS_SPLIT ? asr_max(search->refusal_cost - 1, 0) : 0;
}

int asr_is_exhausted(const asr_rules *rules, asr_progress progress)
{
    if (progress == ASR_REFUSED || !rules->acceptor) return progress == ASR_REFUSED;
    for (int digit = 0; digit < 10; digit++)
        if (rules->acceptor[(size_t)10 * (progress >> 9) + (size_t)digit] >= 0) return 0;
    return 1;
}
