import { load } from "./recognizer.mjs";

const FILE_RATE = 16000;
const MOST_FILE_BYTES = 200e6; // a browser decodes a file all at once
const MOST_EARLIER_RESULTS = 500;
const BAR_SECONDS = 0.04;
const BARS = 128;
const MICROPHONE_PROBLEMS = {
  NotAllowedError: "The microphone was refused. Allow it in this site's settings, or choose a file.",
  NotFoundError: "No microphone was found. Plug one in, or choose a file.",
  NotReadableError: "The microphone cannot be opened. Another program may be using it.",
};

const $ = (id) => document.getElementById(id);
let recognizer;
let source; // the microphone or the file that was chosen last: { streams, stop }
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

function card(title, about, ...rest) {
  return element("li", "", element("div", "top", element("strong", "", title), element("small", "", about)), ...rest);
}

function phraseCard({ words, digits, written, intent, slots, confidence }, name) {
  const said = words.flatMap(({ word, confidence }) => {
    const span = element("span", "", word);
    span.style.setProperty("--sure", `${100 * confidence}%`);
    return [span, " "];
  });
  const about = `${name} · ${words[0].start.toFixed(1)} s · ${Math.round(100 * confidence)}% sure`;
  const values = intent && digits && !Object.keys(slots).length ? { digits } : slots;
  const fields = Object.entries(values).map(([name, value]) =>
    element("div", "", element("dt", "", name), element("dd", "", value)));
  const item = card(intent ?? (written || digits), about, element("p", "words", ...said));
  if (fields.length) item.append(element("dl", "", ...fields));
  return item;
}

function show(cards) {
  [...$("results").children].slice(MOST_EARLIER_RESULTS).forEach((each) => each.remove());
  $("results").prepend(...cards);
}

/** The latest choice always wins: work that waited must check that it is still `source`. */
function choose(next) {
  source?.stop?.();
  source = next && { streams: [], ...next };
  return source;
}

function startStream(rate, events) {
  const sensitivity = Number($("sensitivity").value);
  source.streams.push(recognizer.stream(rate, { find: true, keep: false, events, sensitivity }));
  return source.streams.at(-1);
}

function showNews(stream) {
  for (const phrase of stream.take_phrases()) show([phraseCard(phrase, "microphone")]);
  for (const { event, text } of stream.take_events()) {
    $("partial").textContent = event === "partial" ? text : event === "speech_start" ? "…" : "";
    if (event === "no_match") say("That was not recognized. Still listening.");
    if (event === "result") say("Listening.");
  }
}

// The button is never disabled once it works, as it would lose the keyboard's focus.
function showButton(isOn) {
  $("listen").textContent = isOn ? "Stop" : "Use the microphone";
  $("listen").classList.toggle("on", isOn);
}

async function listen() {
  if (!navigator.mediaDevices) return say("A browser allows the microphone only on HTTPS or localhost.", true);
  const context = new AudioContext();
  let media, stream;
  const release = () => media?.getTracks().forEach((track) => track.stop());
  const own = choose({
    stop() {
      release();
      context.close();
      stream?.finish();
      if (stream) showNews(stream);
      $("partial").textContent = "";
      showButton(false);
    },
  });
  const fail = (message) => source === own && (choose(), say(message, true));
  showButton(true);
  say("Waiting for the microphone…");
  try {
    await context.audioWorklet.addModule("microphone.js");
    // The model was trained on noise, and not on what these filters leave of speech.
    const audio = { echoCancellation: false, noiseSuppression: false, autoGainControl: false };
    if (source === own) media = await navigator.mediaDevices.getUserMedia({ audio });
    if (source !== own) return release();
    const mono = { numberOfOutputs: 0, channelCount: 1, channelCountMode: "explicit" };
    const node = new AudioWorkletNode(context, "microphone", mono);
    stream = startStream(context.sampleRate, true);
    node.port.onmessage = ({ data }) => {
      if (source !== own) return;
      stream.feed(data);
      showLevels(data, context.sampleRate);
      showNews(stream);
    };
    media.getTracks()[0].onended = () => fail("The microphone was disconnected.");
    context.createMediaStreamSource(media).connect(node);
    say("Listening.");
  } catch (error) {
    fail(MICROPHONE_PROBLEMS[error.name] ?? `The microphone cannot be used: ${error.message}`);
  }
}

/** In ordinary stereo both channels are loud together. Each side of a call is often loud alone. */
function areTwoSides(channels) {
  const [left, right] = channels.map((samples) => {
    const energies = new Float32Array(Math.ceil(samples.length / 2048));
    samples.forEach((each, at) => (energies[at >> 11] += each * each));
    const peak = energies.reduce((a, b) => Math.max(a, b), 1e-2);
    return energies.map((each) => each / peak);
  });
  const isAlone = (own, other) => {
    const loud = [...own.keys()].filter((at) => own[at] > 0.01);
    return loud.filter((at) => own[at] > 30 * other[at]).length > 0.15 * loud.length;
  };
  return channels.length === 2 && isAlone(left, right) && isAlone(right, left);
}

async function tracksOf(file) {
  if (!file.size) throw new Error("It is empty");
  if (file.size > MOST_FILE_BYTES) throw new Error(`It is over ${MOST_FILE_BYTES / 1e6} MB; cut it into parts`);
  const audio = await file.arrayBuffer()
    .then((bytes) => new OfflineAudioContext(1, 1, FILE_RATE).decodeAudioData(bytes))
    .catch(() => Promise.reject(new Error("It is not audio that this browser can read; try WAV, MP3, FLAC or Ogg")));
  const [first, ...others] = Array.from({ length: audio.numberOfChannels }, (_, at) => audio.getChannelData(at));
  if (others.length && areTwoSides([first, ...others])) return { ", left": first, ", right": others[0] };
  for (const other of others) other.forEach((each, at) => (first[at] += each));
  return { "": others.length ? first.map((each) => each / audio.numberOfChannels) : first };
}

/** A file's results are shown together, so that one which is cut off leaves none. */
async function hear(file) {
  const own = choose({}), found = [];
  const conclude = (outcome, isProblem) => {
    found.sort((a, b) => a.start - b.start);
    show(found.length ? found.map((each) => each.card) : [card(outcome, file.name)]);
    $("results").firstChild.classList.toggle("problem", isProblem);
    say(`${file.name}: ${outcome[0].toLowerCase()}${outcome.slice(1)}.`, isProblem);
  };
  say(`Reading ${file.name}…`);
  levels = [];
  showLevels(new Float32Array(), FILE_RATE);
  try {
    const tracks = Object.entries(await tracksOf(file));
    for (const [track, [side, samples]] of tracks.entries()) {
      if (source !== own) return;
      const stream = startStream(FILE_RATE, false);
      for (let at = 0, rested = Date.now(); at < samples.length; at += FILE_RATE) {
        stream.feed(samples.subarray(at, at + FILE_RATE));
        if (Date.now() - rested < 50) continue;
        say(`Reading ${file.name}: ${Math.floor((100 * (track + at / samples.length)) / tracks.length)}%`);
        await new Promise((resume) => setTimeout(resume));
        if (source !== own) return;
        rested = Date.now();
      }
      stream.finish();
      showLevels(samples.subarray(-BARS * BAR_SECONDS * FILE_RATE), FILE_RATE);
      for (const phrase of stream.take_phrases())
        found.push({ start: phrase.words[0].start, card: phraseCard(phrase, file.name + side) });
    }
    conclude(found.length ? `${found.length} result${found.length > 1 ? "s" : ""}` : "Nothing was recognized", false);
  } catch (error) {
    if (source === own) conclude(error.message, true);
  }
}

function enable() {
  const { bytes, card, examples, hears, sensitivity } = recognizer.about;
  $("hears").textContent = hears;
  $("size").textContent = `, ${Math.round(bytes / 1024).toLocaleString("en")} KB,`;
  $("card").textContent = JSON.stringify(card, null, 2);
  $("examples").parentNode.hidden = !examples.length;
  $("examples").append(...examples.map((each) => element("li", "", each)));
  $("sensitivity").value = sensitivity;
  $("sensitivity").oninput = ({ target }) => source?.streams.forEach((each) => (each.sensitivity = Number(target.value)));
  $("listen").onclick = () => (source?.stop ? (choose(), say("Stopped.")) : listen());
  $("file").onchange = ({ target }) => {
    if (target.files[0]) hear(target.files[0]);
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
