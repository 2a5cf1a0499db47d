/* All that the runtime asks of a C library, so that none has to be compiled or shipped. */
#ifndef ASR_STRING_H
#define ASR_STRING_H

#include <stddef.h>

#define memcpy __builtin_memcpy
#define memmove __builtin_memmove
#define memset __builtin_memset

static inline int memcmp(const void *first, const void *second, size_t count)
{
    const unsigned char *a = first, *b = second;
    for (; count > 0; count--, a++, b++)
        if (*a != *b)
            return *a - *b;
    return 0;
}

static inline size_t strlen(const char *text)
{
    size_t length = 0;
    while (text[length])
        length++;
    return length;
}

#endif
