import { load } from "./recognizer.mjs";

const FILE_RATE = 16000;
const MOST_FILE_BYTES = 200e6; // a browser decodes a file all at once
const MOST_RESULTS = 500;
const BAR_SECONDS = 0.04;
const BARS = 128;
const MICROPHONE_PROBLEMS = {
  NotAllowedError: "The microphone was refused. Allow it in this site's settings, or choose a file.",
  NotFoundError: "No microphone was found. Plug one in, or choose a file.",
  NotReadableError: "The microphone cannot be opened. Another program may be using it.",
};

const $ = (id) => document.getElementById(id);
let recognizer;
let source; // what is being heard now: { stream, close }
let levels = [];

/** Strings become text, never markup. */
function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), className && { className });
  made.append(...children);
  return made;
}

function say(message, isProblem = false) {
  $("status").textContent = message;
  $("status").classList.toggle("problem", isProblem);
}

function showLevels(samples, rate) {
  const size = Math.round(BAR_SECONDS * rate);
  for (let at = 0; at < samples.length; at += size) {
    const peak = samples.subarray(at, at + size).reduce((most, each) => Math.max(most, Math.abs(each)), 0);
    levels.push(Math.sqrt(Math.min(peak, 1)));
  }
  levels = levels.slice(-BARS);
  const canvas = $("levels"), pen = canvas.getContext("2d"), pitch = canvas.width / BARS;
  pen.clearRect(0, 0, canvas.width, canvas.height);
  pen.fillStyle = getComputedStyle(canvas).color;
  for (let bar = 0; bar < BARS; bar++) {
    const height = Math.max(3, canvas.height * (levels[bar + levels.length - BARS] ?? 0));
    pen.fillRect(bar * pitch, (canvas.height - height) / 2, pitch / 2, height);
  }
}

function showPhrase({ words, digits, intent, slots, confidence }) {
  const said = words.flatMap(({ word, confidence }) => {
    const span = element("span", "", word);
    span.style.setProperty("--sure", `${100 * confidence}%`);
    return [span, " "];
  });
  const when = `${words[0].start.toFixed(1)} s · ${Math.round(100 * confidence)}% sure`;
  const values = intent && digits && !Object.keys(slots).length ? { digits } : slots;
  const fields = Object.entries(values).map(([name, value]) =>
    element("div", "", element("dt", "", name), element("dd", "", value)));
  const top = element("div", "top", element("strong", "", intent ?? digits), element("small", "", when));
  const item = element("li", "", top, element("p", "words", ...said));
  if (fields.length) item.append(element("dl", "", ...fields));
  $("results").prepend(item);
  $("results").children[MOST_RESULTS]?.remove();
}

/** Returns how many phrases it showed. */
function showNews(stream) {
  const phrases = stream.take_phrases();
  phrases.forEach(showPhrase);
  for (const { event, text } of stream.take_events()) {
    $("partial").textContent = event === "partial" ? text : event === "speech_start" ? "…" : "";
    if (event === "no_match") say("That was not recognized. Still listening.");
    if (event === "result") say("Listening.");
  }
  return phrases.length;
}

function start(rate, events, close) {
  stop();
  const sensitivity = Number($("sensitivity").value);
  const stream = recognizer.stream(rate, { find: true, keep: false, events, sensitivity });
  return (source = { stream, close });
}

function stop() {
  if (!source) return 0;
  const { stream, close } = source;
  source = undefined;
  close?.();
  stream.finish();
  const shown = showNews(stream);
  $("partial").textContent = "";
  return shown;
}

function showButton(isOn) {
  $("listen").textContent = isOn ? "Stop" : "Use the microphone";
  $("listen").classList.toggle("on", isOn);
}

async function listen() {
  if (!navigator.mediaDevices) return say("A browser allows the microphone only on HTTPS or localhost.", true);
  const context = new AudioContext();
  let media;
  const close = () => {
    media?.getTracks().forEach((track) => track.stop());
    context.close();
    showButton(false);
  };
  try {
    say("Waiting for the microphone…");
    // The model was trained on noise, and not on what these filters leave of speech.
    const audio = { echoCancellation: false, noiseSuppression: false, autoGainControl: false };
    media = await navigator.mediaDevices.getUserMedia({ audio });
    await context.audioWorklet.addModule("microphone.js");
    const mono = { numberOfOutputs: 0, channelCount: 1, channelCountMode: "explicit" };
    const node = new AudioWorkletNode(context, "microphone", mono);
    const own = start(context.sampleRate, true, close);
    node.port.onmessage = ({ data }) => {
      if (source !== own) return;
      own.stream.feed(data);
      showLevels(data, context.sampleRate);
      showNews(own.stream);
    };
    media.getTracks()[0].onended = () => {
      stop();
      say("The microphone was disconnected.", true);
    };
    context.createMediaStreamSource(media).connect(node);
    showButton(true);
    say("Listening.");
  } catch (error) {
    close();
    say(MICROPHONE_PROBLEMS[error.name] ?? `The microphone cannot be used: ${error.message}`, true);
  }
}

function mixed(audio) {
  const samples = new Float32Array(audio.length);
  for (let channel = 0; channel < audio.numberOfChannels; channel++)
    audio.getChannelData(channel).forEach((each, at) => (samples[at] += each / audio.numberOfChannels));
  return samples;
}

async function hear(file) {
  stop();
  if (file.size > MOST_FILE_BYTES) return say(`${file.name} is over ${MOST_FILE_BYTES / 1e6} MB; cut it into parts.`, true);
  say(`Reading ${file.name}…`);
  let samples;
  try {
    samples = mixed(await new OfflineAudioContext(1, 1, FILE_RATE).decodeAudioData(await file.arrayBuffer()));
  } catch {
    return say(`${file.name} is not audio that this browser can read. Try WAV, MP3, FLAC or Ogg.`, true);
  }
  const own = start(FILE_RATE, false);
  $("results").replaceChildren();
  let shown = 0;
  for (let at = 0; at < samples.length; at += 30 * FILE_RATE) {
    const block = samples.subarray(at, at + 30 * FILE_RATE);
    own.stream.feed(block);
    showLevels(block, FILE_RATE);
    shown += showNews(own.stream);
    await new Promise((resume) => setTimeout(resume));
    if (source !== own) return;
  }
  shown += stop();
  const outcome = shown ? `${shown} result${shown > 1 ? "s" : ""}` : "nothing was recognized";
  say(`${file.name}, ${(samples.length / FILE_RATE).toFixed(1)} s: ${outcome}.`);
}

function enable() {
  const { bytes, card, examples, sensitivity } = recognizer.about;
  $("size").textContent = `, ${Math.round(bytes / 1024).toLocaleString("en")} KB,`;
  $("card").textContent = JSON.stringify(card, null, 2);
  $("examples").parentNode.hidden = !examples.length;
  $("examples").append(...examples.map((each) => element("li", "", each)));
  $("sensitivity").value = sensitivity;
  $("sensitivity").oninput = ({ target }) => source && (source.stream.sensitivity = Number(target.value));
  $("listen").onclick = async ({ target }) => {
    if (source?.close) return stop(), say("Stopped.");
    target.disabled = true;
    await listen();
    target.disabled = false;
  };
  $("file").onchange = async ({ target }) => {
    if (target.files[0]) await hear(target.files[0]);
    target.value = ""; // so that the same file can be chosen again
  };
  for (const name of ["dragover", "dragleave", "drop"])
    addEventListener(name, (event) => {
      event.preventDefault();
      document.body.classList.toggle("dragging", name === "dragover");
      if (name === "drop" && event.dataTransfer.files[0]) hear(event.dataTransfer.files[0]);
    });
  $("listen").disabled = $("file").disabled = false;
  showLevels(new Float32Array(), FILE_RATE);
  say("Ready.");
}

try {
  recognizer = await load();
  enable();
} catch (error) {
  say(`The recognizer did not load: ${error.message}`, true);
}
