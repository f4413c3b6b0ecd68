"use strict";

const SCREENS = {}; // filled by the scripts in screens/
const LEVELS = ["Guessing", "Slightly sure", "Fairly sure", "Very sure", "Certain"];
const COLUMNS = ["participant", "slot", "started", "position", "screen", "choice", "confidence", "seconds", "reloaded"];
const SEND_TIMEOUT_MS = 30000;

const element = (id) => document.getElementById(id);
const clicked = (id) => new Promise((resolve) => (element(id).onclick = resolve));
const address = new URLSearchParams(location.search);

function show(id) {
  for (const section of document.querySelectorAll("main > section")) section.hidden = section.id !== id;
  scrollTo(0, 0);
}

function reveal(id) {
  element(id).hidden = false;
  element(id).scrollIntoView({ block: "nearest" });
}

// FNV-1a with a final mix, so that ids which differ in one character land far apart.
function hash(text) {
  let value = 2166136261;
  for (const letter of text) value = Math.imul(value ^ letter.codePointAt(0), 16777619);
  value = Math.imul(value ^ (value >>> 16), 2246822507);
  value = Math.imul(value ^ (value >>> 13), 3266489909);
  return (value ^ (value >>> 16)) >>> 0;
}

// Progress is kept in the browser. Where that is forbidden the study still runs, but cannot resume.
function openProgress(participant) {
  const name = `simevals/${STUDY.id}/${participant}`;
  const asked = Number(address.get("slot"));
  const count = STUDY.sequences.length;
  const slot = 1 + (Number.isInteger(asked) && asked > 0 ? asked - 1 : hash(STUDY.id + participant)) % count;
  const progress = { participant, slot, rows: [] };
  const keeps = participant !== STUDY.preview;
  try {
    if (keeps) Object.assign(progress, JSON.parse(localStorage.getItem(name)));
  } catch {}
  progress.save = (changes) => {
    Object.assign(progress, changes);
    try {
      if (keeps) localStorage.setItem(name, JSON.stringify(progress));
    } catch {}
  };
  // A second tab would overwrite the first one's answers, so it catches up instead.
  addEventListener("storage", (event) => event.key === name && document.hidden && (progress.stale = true));
  addEventListener("visibilitychange", () => progress.stale && !document.hidden && location.reload());
  return progress;
}

function load(code) {
  return new Promise((resolve, reject) => {
    const script = Object.assign(document.createElement("script"), { src: `screens/${code}.js`, onload: resolve });
    script.onerror = () => reject(new Error("Check your connection and reload this page. Your answers are safe."));
    document.head.append(script);
  });
}

// Resolves to the number of the button pressed, from 1.
function choose(id, names) {
  return new Promise((resolve) => {
    const buttons = names.map((name, place) => {
      const button = Object.assign(document.createElement("button"), { textContent: name });
      button.onclick = (event) => {
        if (event.detail > 1) return; // the rest of a double click must not answer the next question
        for (const button of buttons) button.disabled = true;
        button.setAttribute("aria-pressed", "true");
        resolve(place + 1);
      };
      return button;
    });
    element(id).replaceChildren(...buttons);
  });
}

// Resolves to "" at the deadline. The deadline is stored, so that a reload buys no time.
async function answer(limit, progress) {
  const choice = choose("options", STUDY.options);
  element("clock").textContent = "";
  if (!limit) return choice;
  let timer;
  const expiry = new Promise((resolve) => {
    const tick = () => {
      const left = limit - (Date.now() - progress.open.since) / 1000;
      element("clock").textContent = `${Math.max(Math.ceil(left), 0)} s left`;
      if (left <= 0) resolve("");
    };
    timer = setInterval(tick, 100);
    tick();
  });
  return Promise.race([choice, expiry]).finally(() => clearInterval(timer));
}

async function trial(code, counter, progress, total) {
  const screen = SCREENS[code];
  const position = progress.rows.length + 1;
  element("counter").textContent = counter;
  element("progress").value = (position - 1) / total;
  element("screen").innerHTML = screen.html; // escaped when the study was exported
  element("question").textContent = screen.question ?? STUDY.question;
  element("rating").hidden = element("feedback").hidden = true;
  show("trial");
  element("question").focus({ preventScroll: true });

  const reloaded = progress.open?.position === position;
  if (!reloaded) progress.save({ open: { position, since: Date.now() } });
  if (progress.open.row) {
    choose("options", STUDY.options);
    for (const button of element("options").children) button.disabled = true;
    element("options").children[progress.open.row.choice - 1]?.setAttribute("aria-pressed", "true");
  } else {
    const shownAt = performance.now();
    const choice = await answer(screen.kind === "test" && STUDY.time_limit, progress);
    const seconds = ((performance.now() - shownAt) / 1000).toFixed(3);
    const row = { position, screen: code, choice, confidence: "", seconds, reloaded: Number(reloaded) };
    progress.save({ open: { ...progress.open, row } });
  }
  const row = progress.open.row;
  if (row.choice !== "" && screen.kind !== "check") {
    reveal("rating");
    row.confidence = await choose("levels", LEVELS);
    element("rating").hidden = true;
  }
  progress.save({ rows: [...progress.rows, row], open: null });

  if (screen.kind === "practice") {
    const right = STUDY.options[screen.answer - 1];
    element("verdict").textContent = `${row.choice === screen.answer ? "Right" : "Not right"}: the answer is “${right}”.`;
    reveal("feedback");
    element("next").focus({ preventScroll: true });
    await clicked("next");
  } else if (row.choice === "") {
    await pause("Time is up", "The next case starts when you continue.");
  }
}

function pause(title, text) {
  element("pause-title").textContent = title;
  element("pause-text").textContent = text;
  show("pause");
  return clicked("resume");
}

function asCsv(progress) {
  const cell = (value) => {
    const text = /^\s*[=+\-@]/.test(value) ? `'${value}` : String(value); // never a formula in a spreadsheet
    return /[",\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
  };
  const lines = progress.rows.map((row) => COLUMNS.map((name) => cell(row[name] ?? progress[name])));
  return [COLUMNS, ...lines].map((line) => line.join(",") + "\r\n").join("");
}

async function deliver(progress) {
  const csv = asCsv(progress);
  const say = (text) => (element("delivery").textContent = text);
  const offerFinish = () => {
    if (STUDY.completion_url) Object.assign(element("complete"), { href: STUDY.completion_url, hidden: false });
  };
  Object.assign(element("download"), {
    href: URL.createObjectURL(new Blob([csv], { type: "text/csv" })),
    download: `responses-${progress.participant.replace(/[^\w-]/g, "_")}.csv`,
    onclick: offerFinish,
  });
  show("done");
  if (!STUDY.submit_url) return say("Download your responses, and send the file to the researcher.");
  while (!progress.sent) {
    say("Sending your responses…");
    // As plain text, the request needs no preflight, which simple collectors do not answer.
    const request = { method: "POST", body: csv, signal: AbortSignal.timeout(SEND_TIMEOUT_MS) };
    const reply = await fetch(STUDY.submit_url, request).catch(() => null);
    if (reply?.ok) {
      progress.save({ sent: true });
    } else {
      say("Your responses could not be sent. Try again, or download them and send the file to the researcher.");
      element("retry").hidden = false;
      await clicked("retry");
      element("retry").hidden = true;
    }
  }
  say("Your responses have been sent.");
  offerFinish();
}

async function main() {
  // An address that still holds Prolific's unfilled placeholder names nobody.
  const named = [address.get("PROLIFIC_PID"), address.get("participant")].map((id) => id?.trim());
  const participant = named.find((id) => id && !id.includes("%PROLIFIC_PID%"));
  if (!participant) {
    element("identity").onsubmit = (event) => {
      event.preventDefault();
      address.set("participant", element("participant").value);
      location.search = address;
    };
    return show("identify");
  }
  const progress = openProgress(participant);
  if (!progress.started) {
    show("consent");
    if (await Promise.race([clicked("agree").then(() => false), clicked("decline")])) return show("declined");
    progress.save({ started: new Date().toISOString() });
  }
  const blocks = STUDY.sequences[progress.slot - 1];
  const steps = blocks.flatMap((codes, block) => codes.map((code, place) => ({ code, block, first: place === 0 })));
  // Everything loads before the first trial, so that the network never adds to a decision's time.
  const loading = Promise.all(steps.map(({ code }) => load(code)));
  loading.catch(() => {});
  if (!progress.rows.length && !progress.open) {
    show("instructions");
    await clicked("begin");
  }
  await loading;
  const isPractice = (step) => SCREENS[step.code].kind === "practice";
  for (let place = progress.rows.length; place < steps.length; place++) {
    const step = steps[place];
    if (place && !progress.open && step.first) {
      await pause(`Part ${step.block + 1} of ${blocks.length}`, "What is shown with each case changes now.");
    } else if (place && !progress.open && isPractice(steps[place - 1]) && !isPractice(step)) {
      await pause("Practice is over", "The next cases count, and their answers are not shown.");
    }
    const alike = steps.filter((other) => isPractice(other) === isPractice(step));
    const counter = `${isPractice(step) ? "Practice" : "Case"} ${alike.indexOf(step) + 1} of ${alike.length}`;
    await trial(step.code, counter, progress, steps.length);
  }
  await deliver(progress);
}

main().catch((error) => {
  element("fault").textContent = error.message;
  show("broken");
});
