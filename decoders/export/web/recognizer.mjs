// A speech recognizer for browsers and Node. recognizer.d.mts describes the interface.

const RATE = 8000;
const NATIVE_RATES = [RATE, 2 * RATE];
const BLOCK = 16384; // samples that enter the WebAssembly at a time
const PAGE_BYTES = 65536;
const RESULTS = ["word", "phrase", "end", "sentence"];
const TURNS = ["speech_start", "partial", "no_match", "no_input"];

export async function load(source = new URL("recognizer.wasm", import.meta.url)) {
  const bytes = typeof source === "string" || source instanceof URL ? await read(source) : source;
  const engine = new Engine();
  await engine.start(bytes);
  return new Recognizer(engine, bytes.byteLength);
}

async function read(address) {
  if (globalThis.process?.versions?.node && !/^(https?|data|blob):/.test(address)) {
    const { readFile } = await import(/* webpackIgnore: true */ /* @vite-ignore */ "node:fs/promises");
    return readFile(/^file:/.test(address) ? new URL(address) : address);
  }
  const response = await fetch(address);
  if (!response.ok) throw new Error(`${address}: the server answered ${response.status}`);
  return response.arrayBuffer();
}

/** The WebAssembly and its memory, which all of a recognizer's streams share. */
class Engine {
  listener; // of the call in progress
  filters = new Map();
  #idle = [];
  #abandoned = new FinalizationRegistry((memory) => this.#idle.push(memory));
  #decoder = new TextDecoder();
  #top;

  async start(bytes) {
    const listeners = {
      result: (...values) => this.listener.result(...values),
      turn: (_, ...values) => this.listener.turn(...values),
    };
    this.c = (await WebAssembly.instantiate(bytes, { listeners })).instance.exports;
    this.#top = this.c.free_memory();
    this.about = JSON.parse(this.text(this.c.about()));
    this.input = this.allocate(4 * 2 * BLOCK); // with room for what a resampler holds back
    this.output = this.allocate(4 * BLOCK);
    this.slotText = { at: 0, bytes: 0 };
  }

  allocate(bytes) {
    const at = Math.ceil(this.#top / 64) * 64;
    const lacking = at + bytes - this.c.memory.buffer.byteLength;
    if (lacking > 0) this.c.memory.grow(Math.ceil(lacking / PAGE_BYTES));
    this.#top = at + bytes;
    return at;
  }

  /** Memory for a stream. It comes back when the stream is finished, or else when it is collected. */
  lend(stream) {
    const memory = this.#idle.pop() ?? this.allocate(this.c.stream_bytes());
    this.#abandoned.register(stream, memory, stream);
    return memory;
  }

  takeBack(stream, memory) {
    this.#abandoned.unregister(stream);
    this.#idle.push(memory);
  }

  floats(at, count) {
    return new Float32Array(this.c.memory.buffer, at, count);
  }

  text(at) {
    const bytes = new Uint8Array(this.c.memory.buffer, at);
    return bytes[0] ? this.#decoder.decode(bytes.subarray(0, bytes.indexOf(0))) : "";
  }

  slots(result) {
    const values = this.about.slots.map((name, index) => {
      const bytes = this.c.slot(result, index, 0, 0) + 1;
      if (bytes > this.slotText.bytes) this.slotText = { at: this.allocate(2 * bytes), bytes: 2 * bytes };
      this.c.slot(result, index, this.slotText.at, bytes);
      return [name, this.text(this.slotText.at)];
    });
    return Object.fromEntries(values.filter(([, value]) => value));
  }
}

/** Any rate to 8 kHz by a windowed sinc, whose edge lies where that of Python's resampler does. */
class Resampler {
  #place = 0;

  constructor(engine, rate) {
    if (!engine.filters.has(rate)) engine.filters.set(rate, Resampler.#design(engine, rate));
    Object.assign(this, { engine, rate }, engine.filters.get(rate));
    this.pending = new Float32Array(this.taps / 2);
    this.mostInputs = Math.floor((BLOCK - 1) * Math.min(rate / RATE, 1));
  }

  static #design(engine, rate) {
    const divisor = (a, b) => (b ? divisor(b, a % b) : a);
    const cutoff = (0.478 * Math.min(rate, RATE)) / rate; // in cycles for each sample
    const taps = 16 * Math.ceil(2.5 / cutoff);
    const phases = Math.min(RATE / divisor(rate, RATE), Math.ceil(2048 * cutoff));
    const filters = engine.allocate(4 * phases * taps);
    const table = engine.floats(filters, phases * taps);
    for (let at = 0; at < table.length; at++) {
      const distance = (at % taps) - taps / 2 - Math.floor(at / taps) / phases;
      const turn = (2 * Math.PI * distance) / taps;
      const blackman = 0.42 + 0.5 * Math.cos(turn) + 0.08 * Math.cos(2 * turn);
      const sinc = distance ? Math.sin(2 * Math.PI * cutoff * distance) / (Math.PI * distance) : 2 * cutoff;
      table[at] = blackman * sinc;
    }
    return { filters, phases, taps };
  }

  /** Returns the number of samples that it has left at the engine's output. */
  feed(samples) {
    const { engine, rate, taps } = this;
    const signal = engine.floats(engine.input, this.pending.length + samples.length);
    signal.set(this.pending);
    signal.set(samples, this.pending.length);
    const count = Math.max(Math.ceil(((signal.length - taps + 1) * RATE - this.#place) / rate), 0);
    engine.c.resample(this.filters, this.phases, taps, engine.input, rate, this.#place, count, engine.output);
    const passed = this.#place + count * rate;
    this.pending = signal.slice(Math.floor(passed / RATE));
    this.#place = passed % RATE;
    return count;
  }
}

const seconds = (ms) => (ms >>> 0) / 1000;

function transcript(phrases, confidence, dictates) {
  const all = (key) => phrases.flatMap((phrase) => phrase[key]);
  const matches = all("matches");
  const { intent = null, slots = {} } = matches[0] ?? {};
  const [text, digits] = [all("text").join(" "), all("digits").join("")];
  const written = dictates && { written: all("written").join(" ") };
  return { text, ...written, digits, confidence, words: all("words"), numbers: all("numbers"), intent, slots, matches };
}

class Stream {
  #engine; #memory; #state; #rate; #resampler; #keep; #sensitivity; #result;
  #samples = 0;
  #oddByte = [];
  #fresh = []; // words since `feed` began
  #words = []; // of the phrase that is open
  #digits = "";
  #numbers = []; // of the sentence that is open
  #phrases = [];
  #taken = 0;
  #events;

  constructor(engine, rate, { find, events, no_input_timeout: timeout, keep = true, sensitivity, ...others }) {
    if (!(rate >= 1000 && rate <= 768000))
      throw new RangeError(`a sample rate is a number of Hz from 1,000 to 768,000, not ${rate}`);
    if (timeout != null && !(events && timeout > 0))
      throw new RangeError("no_input_timeout is a number of seconds above 0, and needs events: true");
    for (const name of Object.keys(others))
      throw new TypeError(`${name} is no option; a grammar and expectations are given at export`);
    this.#engine = engine;
    this.#rate = Math.round(rate);
    this.#keep = keep;
    this.#events = events ? [] : undefined;
    if (!NATIVE_RATES.includes(this.#rate)) this.#resampler = new Resampler(engine, this.#rate);
    this.#memory = engine.lend(this);
    const waitMs = Math.min(Math.ceil(1000 * (timeout ?? 0)), 2 ** 31);
    const nativeRate = this.#resampler ? RATE : this.#rate;
    this.#state = engine.c.start(this.#memory, nativeRate, !!(find || events), !!events, waitMs);
    this.sensitivity = sensitivity ?? engine.about.sensitivity;
  }

  get duration() {
    return this.#samples / this.#rate;
  }

  get sensitivity() {
    return this.#sensitivity;
  }

  set sensitivity(value) {
    if (!(value >= 0 && value <= 1)) throw new RangeError(`a sensitivity runs from 0 to 1, not ${value}`);
    if (!this.#result) this.#engine.c.asr_recognizer_set_sensitivity(this.#state, value);
    this.#sensitivity = value;
  }

  feed(chunk) {
    if (this.#result) throw new Error("this stream is finished; start another with stream()");
    const samples = this.#asFloats(chunk);
    this.#samples += samples.length;
    this.#hear(samples);
    return this.#fresh.splice(0);
  }

  take_phrases() {
    const taken = this.#keep ? this.#phrases.slice(this.#taken) : this.#phrases.splice(0);
    this.#taken = this.#phrases.length;
    return taken;
  }

  take_events() {
    if (this.#events?.length && !this.#keep) this.take_phrases(); // the events have them
    return this.#events?.splice(0) ?? [];
  }

  finish() {
    if (!this.#result) {
      this.#hear(new Float32Array(this.#resampler ? this.#resampler.taps / 2 - 1 : 0));
      this.#engine.listener = this.#listener;
      this.#engine.c.asr_recognizer_finish(this.#state);
      this.#engine.takeBack(this, this.#memory);
    }
    return this.#result;
  }

  #asFloats(chunk) {
    if (chunk instanceof ArrayBuffer) chunk = new Uint8Array(chunk);
    if (chunk instanceof Uint8Array) {
      const bytes = new Uint8Array(this.#oddByte.length + chunk.length); // a pipe may cut a sample in two
      bytes.set(this.#oddByte);
      bytes.set(chunk, this.#oddByte.length);
      this.#oddByte = bytes.slice(bytes.length - (bytes.length % 2));
      chunk = new Int16Array(bytes.buffer, 0, bytes.length >> 1);
    }
    if (chunk instanceof Float32Array) return chunk;
    if (chunk instanceof Int16Array) return new Float32Array(chunk).map((each) => each / 32768);
    if (chunk instanceof Float64Array || (Array.isArray(chunk) && chunk.every((each) => typeof each === "number")))
      return new Float32Array(chunk);
    throw new TypeError("audio is one channel of samples: a Float32Array, an Int16Array, or 16-bit bytes");
  }

  #hear(samples) {
    const engine = this.#engine, size = this.#resampler?.mostInputs ?? BLOCK;
    engine.listener = this.#listener;
    for (let at = 0; at < samples.length; at += size) {
      const block = samples.subarray(at, at + size);
      if (!this.#resampler) engine.floats(engine.output, block.length).set(block);
      const count = this.#resampler?.feed(block) ?? block.length;
      engine.c.asr_recognizer_feed_floats(this.#state, engine.output, count);
    }
  }

  #listener = {
    result: (result, kind, word, digits, intent, written, startMs, endMs, timeMs, sureness) => {
      const engine = this.#engine, { dictates } = engine.about, confidence = Math.round(sureness * 1e4) / 1e4;
      const span = { start: seconds(startMs), end: seconds(endMs), confidence, channel: 0 };
      this.#digits += engine.text(digits);
      if (RESULTS[kind] === "word") {
        const heard = { word: engine.text(word), ...span };
        this.#words.push(heard);
        this.#fresh.push(heard);
      } else if (RESULTS[kind] === "end") {
        this.#result = transcript(this.#phrases, confidence, dictates);
      } else if (dictates && RESULTS[kind] === "phrase") {
        this.#numbers.push({ digits: this.#digits, ...span });
        this.#digits = "";
      } else if (this.#words.length) {
        const meaning = intent && { intent: engine.text(intent), slots: engine.slots(result) };
        const phrase = this.#endPhrase(confidence, meaning, engine.text(written));
        this.#phrases.push(phrase);
        this.#events?.push({ event: "result", time: seconds(timeMs), ...phrase });
      }
    },
    turn: (kind, timeMs, text) => {
      const event = { event: TURNS[kind], time: seconds(timeMs) };
      this.#events.push(event.event === "partial" ? { ...event, text: this.#engine.text(text) } : event);
    },
  };

  #endPhrase(confidence, meaning, written) {
    const words = this.#words.splice(0), text = words.map((each) => each.word).join(" ");
    const span = { start: words[0].start, end: words.at(-1).end, confidence, channel: 0 };
    const numbers = this.#digits ? [{ digits: this.#digits, ...span }] : this.#numbers.splice(0);
    const matches = meaning ? [{ text, ...meaning, ...span }] : [];
    const digits = numbers.map((each) => each.digits);
    this.#digits = "";
    return transcript([{ text, written, digits, words, numbers, matches }], confidence, written);
  }
}

class Recognizer {
  #engine;

  constructor(engine, bytes) {
    this.#engine = engine;
    this.about = { ...structuredClone(engine.about), bytes };
  }

  transcribe(samples, sample_rate, options) {
    const stream = this.stream(sample_rate, options);
    stream.feed(samples);
    return stream.finish();
  }

  stream(sample_rate, options = {}) {
    return new Stream(this.#engine, sample_rate, options);
  }
}
