/* Prints what is said in raw audio. This is the only file that needs an operating system. */
#include "recognizer.h"

#ifndef ARDUINO /* which compiles every file here, and has its own main */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef _WIN32
#include <fcntl.h>
#include <io.h>
#endif

#define BLOCK_MS 100
#define MOST_BLOCK_SAMPLES (16 * BLOCK_MS)
#define CONVERT "ffmpeg -i AUDIO -f s16le -ar 8000 -ac 1 - | decode -"

static const char USAGE[] =
    "usage: decode [OPTION]... FILE|-\n"
    "Reads raw 16-bit little-endian mono audio, and prints what is said.\n"
    "  --raw-rate HZ         8000, as it is unless given, or 16000\n"
    "  --find, --whole       a line for each number, match or sentence; or one for all\n"
    "  --sensitivity 0..1    higher gives fewer misses and more false alarms\n"
    "  --times               a line for each word: start, end, confidence and the word\n"
    "  --events              a line for each event: its time, its name and any text\n"
    "  --no-input-timeout S  with --events, the seconds to wait for speech\n"
    "Other audio: " CONVERT "\n";

typedef struct {
    asr_settings settings;
    float sensitivity;
    asr_listener print;
    const char *name;
    char line[4096]; /* of a result, until its time is known */
    int line_is_begun, number_has_ended;
} job;

static void print_meaning(const asr_result *match)
{
    printf("\t%s", match->intent);
    for (const char *const *name = asr_slot_names; *name; name++) {
        const size_t length = asr_result_slot(match, *name, NULL, 0);
        char *value = length ? malloc(length + 1) : NULL;
        if (value && asr_result_slot(match, *name, value, length + 1))
            printf("\t%s=%s", *name, value);
        free(value);
    }
}

static void print_text(void *context, const asr_result *result)
{
    job *work = context;
    const int line_for_each = work->settings.find || ASR_HAS_GRAMMAR;
    const int is_parted = work->line_is_begun && work->number_has_ended && result->after_speech;
    work->number_has_ended = result->kind == ASR_RESULT_NUMBER;
    if (ASR_HEARS_DIGITS)
        printf("%s%s", is_parted ? " " : "", result->digits);
    else if (result->kind == ASR_RESULT_WORD)
        printf("%s%s", work->line_is_begun ? " " : "", result->word);
    work->line_is_begun = 1;
    if (result->intent)
        print_meaning(result);
    if (result->kind == (line_for_each ? ASR_RESULT_NUMBER : ASR_RESULT_END))
        putchar('\n'), work->line_is_begun = 0;
    fflush(stdout);
}

static void print_sentence(void *context, const asr_result *result)
{
    job *work = context;
    if (*result->written) {
        printf(work->settings.find ? "%s%s\n" : "%s%s", work->line_is_begun ? " " : "", result->written);
        work->line_is_begun = !work->settings.find;
    } else if (result->kind == ASR_RESULT_END && !work->settings.find) {
        putchar('\n');
    }
    fflush(stdout);
}

static void print_times(void *unused, const asr_result *result)
{
    (void)unused;
    if (result->kind == ASR_RESULT_WORD)
        printf("%.2f\t%.2f\t%.3f\t%s\n", result->start_ms / 1000.0, result->end_ms / 1000.0,
               (double)result->confidence, result->word);
    fflush(stdout);
}

static void print_turn(void *unused, asr_turn_event event, uint32_t time_ms, const char *text)
{
    static const char *const names[] = {"speech_start", "partial", "no_match", "no_input"};
    (void)unused;
    printf("%.2f\t%s%s%s\n", time_ms / 1000.0, names[event], *text ? "\t" : "", text);
    fflush(stdout);
}

static void print_result(void *context, const asr_result *result)
{
    job *work = context;
    const size_t used = strlen(work->line);
    snprintf(work->line + used, sizeof work->line - used, "%s%s",
             used && *result->word && !ASR_HEARS_DIGITS ? " " : "",
             ASR_HEARS_DIGITS ? result->digits : result->word);
    if (ASR_DICTATES ? !*result->written : result->kind != ASR_RESULT_NUMBER)
        return;
    printf("%.2f\tresult\t%s", result->time_ms / 1000.0, work->line);
    if (result->intent)
        print_meaning(result);
    putchar('\n'), work->line[0] = '\0';
    fflush(stdout);
}

/* Whether these first bytes are those of a well-known kind of audio file, which is not raw. */
static int has_header(const unsigned char *bytes, size_t count)
{
    static const char marks[][5] = {"RIFF", "RF64", "fLaC", "OggS", "NIST", "FORM", ".snd"};
    for (size_t n = 0; n < sizeof marks / sizeof *marks; n++)
        if (count >= 4 && memcmp(bytes, marks[n], 4) == 0)
            return 1;
    return 0;
}

static int decode(FILE *file, job *work)
{
    static unsigned char memory[ASR_FASTEST_BYTES];
    unsigned char bytes[2 * MOST_BLOCK_SAMPLES];
    int16_t samples[MOST_BLOCK_SAMPLES];
    asr_recognizer *recognizer;
    if (asr_recognizer_start_with(&recognizer, memory, sizeof memory, work->print, work,
                                  &work->settings) != ASR_OK ||
        asr_recognizer_set_sensitivity(recognizer, work->sensitivity) != ASR_OK) {
        fputs(USAGE, stderr);
        return 2;
    }
    const size_t block = work->settings.sample_rate / 1000 * BLOCK_MS;
    size_t count = fread(bytes, 2, block, file);
    if (has_header(bytes, 2 * count)) {
        fprintf(stderr, "%s: has a header, so it is not raw audio; try " CONVERT "\n", work->name);
        return 1;
    }
    for (; count > 0; count = fread(bytes, 2, block, file)) {
        for (size_t n = 0; n < count; n++)
            samples[n] = (int16_t)(((bytes[2 * n] | bytes[2 * n + 1] << 8) ^ 0x8000) - 0x8000);
        asr_recognizer_feed(recognizer, samples, count);
    }
    if (ferror(file)) {
        perror(work->name);
        return 1;
    }
    asr_recognizer_finish(recognizer);
    if (ferror(stdout)) {
        fputs("cannot write the result\n", stderr);
        return 1;
    }
    return 0;
}

/* Returns 0 unless the text is a number from 0 to a million. */
static int read_number(const char *text, double *number)
{
    char *end = NULL;
    *number = text ? strtod(text, &end) : -1;
    return *number >= 0 && *number <= 1e6 && end != text && *end == '\0';
}

/* Returns 0 if they make no sense. */
static int read_arguments(char **arguments, job *work)
{
    double number;
    for (const char *argument; (argument = *arguments++) != NULL;) {
        if (!strcmp(argument, "--times"))
            work->print = print_times;
        else if (!strcmp(argument, "--find") || !strcmp(argument, "--whole"))
            work->settings.find = !strcmp(argument, "--find");
        else if (!strcmp(argument, "--events"))
            work->settings.find = 1, work->settings.turn_listener = print_turn, work->print = print_result;
        else if (!work->name && (argument[0] != '-' || argument[1] == '\0'))
            work->name = argument;
        else if (!read_number(*arguments++, &number))
            return 0;
        else if (!strcmp(argument, "--raw-rate"))
            work->settings.sample_rate = (uint32_t)number;
        else if (!strcmp(argument, "--sensitivity"))
            work->sensitivity = (float)number;
        else if (!strcmp(argument, "--no-input-timeout"))
            work->settings.no_input_ms = (uint32_t)(1000 * number + 0.5);
        else
            return 0;
    }
    return work->name != NULL;
}

int main(int argc, char **argv)
{
    job work = {{8000, ASR_HAS_GRAMMAR, NULL, 0}, ASR_SENSITIVITY,
                ASR_DICTATES ? print_sentence : print_text, NULL, "", 0, 0};
    if (argc < 2 || !read_arguments(argv + 1, &work)) {
        fputs(USAGE, stderr);
        return 2;
    }
    const int is_stdin = strcmp(work.name, "-") == 0;
#ifdef _WIN32
    _setmode(_fileno(stdin), _O_BINARY);
#endif
    FILE *file = is_stdin ? stdin : fopen(work.name, "rb");
    if (!file) {
        perror(work.name);
        return 1;
    }
    work.name = is_stdin ? "standard input" : work.name;
    const int status = decode(file, &work);
    fclose(file);
    return status;
}
#endif
