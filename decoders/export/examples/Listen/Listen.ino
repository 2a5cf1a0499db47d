/* Prints what is said in raw 8 kHz 16-bit audio from the serial port, which every board has.
 * For a microphone, feed the samples of your board's PDM or I2S library instead. */
#include "recognizer.h"

static unsigned char memory[ASR_SMALLEST_BYTES];
static asr_recognizer *recognizer;

static void show(void *, const asr_result *result)
{
    if (result->kind == ASR_RESULT_WORD) {
        Serial.print(result->word);
        Serial.print(" ");
    } else {
        Serial.println(result->intent ? result->intent : "");
    }
}

void setup()
{
    Serial.begin(460800);
    asr_recognizer_start(&recognizer, memory, sizeof memory, show, NULL);
}

void loop()
{
    int16_t samples[80];
    const size_t bytes = Serial.readBytes((char *)samples, sizeof samples);
    asr_recognizer_feed(recognizer, samples, bytes / sizeof *samples);
}
