// Runs on the audio thread, and hands the page its samples about 25 times a second.
registerProcessor("microphone", class extends AudioWorkletProcessor {
  pending = [];

  process([[samples]]) {
    if (samples) this.pending.push(...samples);
    if (this.pending.length >= sampleRate / 25) this.port.postMessage(Float32Array.from(this.pending.splice(0)));
    return true;
  }
});
