// Times are in seconds, and confidences run from 0 to 1.

/** Mono audio: floats with a full scale of 1, 16-bit samples, or their little-endian bytes. */
export type Samples = Float32Array | Float64Array | number[] | Int16Array | Uint8Array | ArrayBuffer;

interface Span { start: number; end: number; confidence: number; channel: number }
export interface Word extends Span { word: string }
export interface SpokenNumber extends Span { digits: string }
export interface Match extends Span { text: string; intent: string; slots: Record<string, string> }

export interface Transcript {
  text: string;
  /** In dictation: the text, with numbers as digits. */
  written?: string;
  digits: string;
  confidence: number;
  words: Word[];
  numbers: SpokenNumber[];
  /** Of the first match. */
  intent: string | null;
  slots: Record<string, string>;
  matches: Match[];
}

/** `time` is the place in the audio at which it became known. */
export type TurnEvent = { time: number } & (
  | { event: "speech_start" | "no_match" | "no_input" }
  | { event: "partial"; text: string }
  | ({ event: "result" } & Transcript)
);

export interface Options {
  /** Spot each number or match among other speech, and do not take the audio as a whole. */
  find?: boolean;
  /** From 0 to 1: higher gives fewer misses and more false alarms. */
  sensitivity?: number;
}

export interface StreamOptions extends Options {
  /** Take turns, as in a conversation: see `take_events`. It implies `find`. */
  events?: boolean;
  no_input_timeout?: number;
  /** With false it forgets the phrases that were taken, and can run for ever. */
  keep?: boolean;
}

export interface Stream {
  sensitivity: number;
  readonly duration: number;
  /** Returns the words that have become final. */
  feed(chunk: Samples): Word[];
  /** Each number, match or sentence that has ended since the last call. */
  take_phrases(): Transcript[];
  take_events(): TurnEvent[];
  /** Ends the stream, and returns what `transcribe` gives for all of it. */
  finish(): Transcript;
}

export interface Recognizer {
  readonly about: {
    bytes: number;
    card: Record<string, unknown>;
    /** Without the words of a language model. */
    vocabulary: string[];
    has_digits: boolean;
    dictates: boolean;
    intents: string[];
    slots: string[];
    sensitivity: number;
    hears: string;
    examples: string[];
  };
  transcribe(samples: Samples, sample_rate: number, options?: Options): Transcript;
  stream(sample_rate: number, options?: StreamOptions): Stream;
}

/** Loads the recognizer.wasm beside this module, or the one at this address or in these bytes. */
export function load(source?: string | URL | BufferSource): Promise<Recognizer>;
