/* Runs the decoder on cases from standard input, each array in a heap block of its exact size. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "decoder.h"

enum { TASK, ARCS, NODES, UNITS, WORDS, READINGS, MOVES, ACCEPTING, OWN_WORDS, FIRST_WAYS, WAYS, IS_VOWEL, TREE, SCORES = TREE + 10, PARTS };

static void print(void *context, const asr_event *event)
{
    (void)context;
    if (!(event->confidence >= 0 && event->confidence <= 1)) exit(2);
    printf("%d:%d:%u:%s ", event->kind, event->word, event->end, event->digits);
}

static void run(const asr_task *task, const float *scores, size_t values)
{
    const size_t bytes = asr_decoder_bytes(task), width = task->scoring.units + task->scoring.cues;
    void *memory = malloc(bytes);
    asr_decoder decoder;
    memset(memory, 0xA5, bytes);
    if (asr_decoder_init(&decoder, task, memory, bytes, 0, print, NULL) != 0) exit(3);
    for (size_t at = 0; at < values; at += width) asr_decoder_step(&decoder, scores + at);
    asr_decoder_finish(&decoder, 0);
    puts("");
    free(memory);
}

int main(void)
{
    uint32_t sizes[PARTS];
    while (fread(sizes, sizeof sizes, 1, stdin) == 1) {
        void *parts[PARTS];
        asr_task *task;
        for (int at = 0; at < PARTS; at++) {
            parts[at] = malloc(sizes[at]);
            if (fread(parts[at], 1, sizes[at], stdin) != sizes[at]) return 1;
        }
        task = parts[TASK];
        task->graph.arcs = parts[ARCS];
        task->graph.nodes = parts[NODES];
        task->graph.units = parts[UNITS];
        task->graph.words = parts[WORDS];
        task->rules.readings = parts[READINGS];
        task->rules.acceptor = sizes[MOVES] ? parts[MOVES] : NULL;
        task->rules.accepting = parts[ACCEPTING];
        task->pronunciations = (asr_pronunciations){parts[FIRST_WAYS], sizes[WAYS] ? parts[WAYS] : NULL, parts[IS_VOWEL]};
        if (sizes[TREE]) {
            const asr_language_model given = task->graph.language;
            void **at = parts + TREE;
            task->graph.language = (asr_language_model){
                at[0], at[1], at[2], at[3], at[4], at[5], at[6], at[7], at[8], at[9], given.word_contexts,
                given.pair_count, parts[OWN_WORDS], given.own_word_count, given.weight};
        }
        run(task, parts[SCORES], sizes[SCORES] / sizeof(float));
        for (int at = 0; at < PARTS; at++) free(parts[at]);
    }
    return 0;
}
