/* Samples to cepstra. Each lane is one frame, so the FFT needs no shuffles. */

#define PREEMPHASIS 0.97f
#define LEVEL_DECAY 0.97723722f       /* 10 dB a second */
#define LEVEL_MINIMUM 1e-6f           /* about the rounding noise of 16-bit audio */
#define BAND_FLOOR 1e-6f              /* 60 dB under the level */
#define SAMPLE_LIMIT_BITS 0x4F800000u /* 2^32, whose power is still far from overflow */
#define SIGNAL_SAMPLES (ASR_FRAME + (LANES - 1) * ASR_HOP)

typedef struct {
    floats re, im;
} complex_lanes;

/* What is beyond the limit, infinite or not a number becomes silence. */
static inline floats sane(floats samples)
{
    bits within = (bits_of(magnitude(samples)) - SAMPLE_LIMIT_BITS) >> 31;
    return from_bits(bits_of(samples) & (0u - within));
}

/* The quick way, for more than LANES samples. Returns 0 if it met a bad one, and so failed. */
static int emphasize_good(float previous, const float *samples, int count, float *signal)
{
    const uint32_t to_top_bit = 0x80000000u - SAMPLE_LIMIT_BITS;
    bits beyond = bits_of(magnitude(splat(samples[0]))) + to_top_bit;
    signal[0] = samples[0] - PREEMPHASIS * previous;
    for (int start = 1; start < count; start += LANES) {
        const int n = LANES == 1 || start + LANES <= count ? start : count - LANES;
        beyond |= bits_of(magnitude(load(samples + n))) + to_top_bit;
        store(signal + n, load(samples + n) - PREEMPHASIS * load(samples + n - 1));
    }
    return largest_lane(to_floats(beyond >> 31)) == 0;
}

static void emphasize(asr_frontend *frontend, const float *samples, int count, float *signal)
{
    if (count > LANES && emphasize_good(frontend->previous_sample, samples, count, signal)) {
        frontend->previous_sample = samples[count - 1];
        return;
    }
    for (int n = 0; n < count; n++) {
        const float sample = largest_lane(sane(splat(samples[n])));
        frontend->met_bad_samples |= sample != samples[n];
        signal[n] = sample - PREEMPHASIS * frontend->previous_sample;
        frontend->previous_sample = sample;
    }
}

/* (re + i im) exp(-2 pi i turn / ASR_FRAME), for turn < 96. */
static inline complex_lanes rotate(floats re, floats im, int turn)
{
    float c = COSINES[turn], s = COSINES[turn + ASR_FRAME / 4];
    complex_lanes rotated = {re * c - im * s, re * s + im * c};
    return rotated;
}

/* One radix-4 pass, decimating in frequency, over transforms of 4 * quarter points. */
static inline void fft_pass(complex_lanes *points, int quarter)
{
    for (int n = 0; n < quarter; n++) {
        int turn = n * (ASR_FRAME / 4 / quarter);
        for (int first = n; first < ASR_BINS; first += 4 * quarter) {
            complex_lanes *a = points + first, *b = a + quarter, *c = b + quarter, *d = c + quarter;
            complex_lanes ac = {a->re + c->re, a->im + c->im}, a_c = {a->re - c->re, a->im - c->im};
            complex_lanes bd = {b->re + d->re, b->im + d->im}, b_d = {b->re - d->re, b->im - d->im};
            complex_lanes one = {a_c.re + b_d.im, a_c.im - b_d.re};
            complex_lanes two = {ac.re - bd.re, ac.im - bd.im};
            complex_lanes three = {a_c.re - b_d.im, a_c.im + b_d.re};
            if (turn) {
                one = rotate(one.re, one.im, turn);
                two = rotate(two.re, two.im, 2 * turn);
                three = rotate(three.re, three.im, 3 * turn);
            }
            a->re = ac.re + bd.re, a->im = ac.im + bd.im;
            b->re = one.re, b->im = one.im;
            c->re = two.re, c->im = two.im;
            d->re = three.re, d->im = three.im;
        }
    }
}

/* Where the passes leave bin k: at its base-4 digits, reversed. */
static inline int place_of(int k) { return (k & 3) << 4 | (k & 12) | k >> 4; }

/* A real FFT, as a complex one of half the length. Bin 0 is not needed. */
static void power_spectrum(const float *signal, floats *power)
{
    complex_lanes points[ASR_BINS];
    for (int n = 0; n < ASR_FRAME; n += 2 * LANES) {
        floats columns[2 * LANES];
        load_columns(signal + n, ASR_HOP, columns);
        load_columns(signal + n + LANES, ASR_HOP, columns + LANES);
        for (int pair = 0; pair < LANES; pair++) {
            points[n / 2 + pair].re = columns[2 * pair] * WINDOW[n + 2 * pair];
            points[n / 2 + pair].im = columns[2 * pair + 1] * WINDOW[n + 2 * pair + 1];
        }
    }
    fft_pass(points, 16);
    fft_pass(points, 4);
    fft_pass(points, 1);
    for (int k = 1; k <= ASR_BINS / 2; k++) {
        const complex_lanes *low = points + place_of(k), *high = points + place_of(ASR_BINS - k);
        complex_lanes even = {low->re + high->re, low->im - high->im};
        complex_lanes odd = rotate(low->im + high->im, high->re - low->re, k);
        floats re = even.re + odd.re, im = even.im + odd.im;
        power[k] = 0.25f * (re * re + im * im);
        re = even.re - odd.re, im = even.im - odd.im;
        power[ASR_BINS - k] = 0.25f * (re * re + im * im);
    }
}

/* Returns the energy of all the bands. */
static floats mel_bands(const floats *power, floats *bands)
{
    floats energy = splat(0);
    for (int edge = 0; edge <= ASR_BANDS; edge++) {
        floats rising = splat(0), falling = splat(0);
        for (int bin = EDGE_BINS[edge]; bin < EDGE_BINS[edge + 1]; bin++) {
            rising += power[bin] * RISING[bin];
            falling += power[bin] * (1 - RISING[bin]);
        }
        if (edge < ASR_BANDS)
            bands[edge] = rising;
        if (edge > 0)
            energy += bands[edge - 1] += falling;
    }
    return energy;
}

static floats follow_level(asr_frontend *frontend, floats energy, int count)
{
    float levels[LANES], level = frontend->level;
    store(levels, larger(energy, splat(LEVEL_MINIMUM)));
    for (int frame = 0; frame < count; frame++) {
        level *= LEVEL_DECAY;
        levels[frame] = level = levels[frame] > level ? levels[frame] : level;
    }
    frontend->level = level;
    return load(levels);
}

static void analyse_frames(asr_frontend *frontend, const float *signal, int count,
                           asr_frame *frames)
{
    floats power[ASR_BINS], bands[ASR_BANDS];
    power_spectrum(signal, power);
    floats level = follow_level(frontend, mel_bands(power, bands), count);
    for (int band = 0; band < ASR_BANDS; band++)
        bands[band] = logarithm(bands[band] + BAND_FLOOR * level);

    float columns[ASR_FRAME_VALUES][LANES];
    for (int k = 0; k < ASR_CEPSTRA; k++) {
        floats sum = splat(0);
        for (int band = 0; band < ASR_BANDS; band++)
            sum += bands[band] * DCT[band * ASR_CEPSTRA + k];
        store(columns[k], sum);
    }
    floats log_level = logarithm(level);
    for (int k = ASR_CEPSTRA; k < ASR_FRAME_VALUES; k++)
        store(columns[k], log_level);
    for (int k = 0; k < ASR_FRAME_VALUES; k += LANES) {
        floats rows[LANES];
        load_columns((const float *)columns + k * LANES, LANES, rows);
        for (int frame = 0; frame < count; frame++)
            store(frames[frame].values + k, rows[frame]);
    }
}

static int analyse(asr_frontend *frontend, const float *samples, int count, asr_frame *frames)
{
    float signal[SIGNAL_SAMPLES];
    int filled = frontend->filled, made = 0;
    memcpy(signal, frontend->samples, sizeof frontend->samples);
    while (count > 0) {
        int taken = count < SIGNAL_SAMPLES - filled ? count : SIGNAL_SAMPLES - filled;
        emphasize(frontend, samples, taken, signal + filled);
        samples += taken, count -= taken, filled += taken;
        if (filled < ASR_FRAME)
            break;
        int ready = (filled - ASR_FRAME) / ASR_HOP + 1;
        memset(signal + filled, 0, (size_t)(SIGNAL_SAMPLES - filled) * sizeof(float));
        analyse_frames(frontend, signal, ready, frames + made);
        made += ready, filled -= ready * ASR_HOP;
        memmove(signal, signal + ready * ASR_HOP, (size_t)filled * sizeof(float));
    }
    memcpy(frontend->samples, signal, sizeof frontend->samples);
    frontend->filled = filled;
    return made;
}
