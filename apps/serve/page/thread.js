/* A conversation's events as a transcript. A subagent's is another, inside its call. */
import { Call } from "./call.js";
import { button, fill, icon, make, spelt } from "./dom.js";
import { counted, dotted, duration, spending } from "./format.js";
import { markdown } from "./markdown.js";

/** @typedef {import("./stream.js").AgentEvent} AgentEvent */

const REDRAW_MS = 50;
const ENDINGS = { done: "Done", failed: "Failed", limit: "Stopped at a limit", interrupted: "Stopped" };

/** @type {(title: string, body: HTMLElement) => HTMLElement} */
const folded = (title, body) => make("details.folded", make("summary", title), body);

/** One reply of the model, as it comes. */
class Reply {
  constructor() {
    this.text = "";
    this.timer = 0;
    this.pause = REDRAW_MS;
    this.thought = make("p");
    this.thinking = Object.assign(folded("Thinking", this.thought), { hidden: true });
    this.prose = make("div.prose");
    this.node = make("div.reply", this.thinking, this.prose);
  }

  /** @param {string} text */
  think(text) {
    this.thinking.hidden = false;
    this.thought.append(text);
  }

  /** The longer a redraw takes, the fewer there are. @param {string} text */
  say(text) {
    this.text += text;
    this.timer = this.timer || setTimeout(() => this.draw(), this.pause);
  }

  draw() {
    const start = performance.now();
    clearTimeout(this.timer);
    this.timer = 0;
    markdown(this.text, this.prose);
    this.pause = REDRAW_MS + 20 * (performance.now() - start);
  }

  /** @param {AgentEvent} whole */
  finish({ text = "", reasoning }) {
    this.text = text;
    this.draw();
    if (!reasoning) return;
    fill(this.thought);
    this.think(reasoning);
  }
}

export class Thread {
  /** @param {HTMLElement} node @param {() => void} [review]  Shows the latest turn's changes. */
  constructor(node, review) {
    this.node = fill(node);
    this.reviewer = review && button("button", [icon("changes"), "Review"], review);
    /** @type {Map<string, Call>} */
    this.calls = new Map();
    /** @type {Map<string, Thread>} */
    this.subagents = new Map();
    /** @type {Reply | null} */
    this.reply = null;
    this.round = 0;
  }

  /** @param {AgentEvent} event */
  take({ parent, ...event }) {
    const thread = parent ? this.subagents.get(parent) || this.addSubagent(parent) : this;
    if (Object.keys(HANDLERS).includes(event.type)) HANDLERS[event.type](thread, event);
  }

  /** @param {string} id  Of its call. @returns {Thread} */
  addSubagent(id) {
    const call = this.calls.get(id);
    const thread = new Thread(call ? call.inner : this.add(make("div.thread")));
    this.subagents.set(id, thread);
    return thread;
  }

  /** @param {HTMLElement} node */
  add(node) {
    return this.node.appendChild(node);
  }

  /** @param {string} text */
  note(text) {
    this.add(make("p.note", spelt(text)));
  }

  /** @returns {Reply} */
  openReply() {
    if (!this.reply) this.add((this.reply = new Reply()).node);
    return this.reply;
  }

  /** @param {string} name @param {object} [values] @returns {Call} */
  addCall(name, values) {
    const call = new Call(name, values);
    this.add(call.node);
    return call;
  }

  /** Nothing is left to look as if it still ran. */
  settle() {
    this.reply = null;
    this.round = 0;
    for (const call of this.calls.values())
      if (!call.result) call.finish({ ok: false, error: "The turn ended with no result for this call." });
    for (const thread of this.subagents.values()) thread.settle();
    this.calls.clear();
    this.subagents.clear();
  }
}

/** @type {(thread: Thread, end: AgentEvent) => void} */
function endTurn(thread, end) {
  thread.settle();
  const facts = dotted(end.rounds && counted(end.rounds, "round"), spending(end),
    end.changed_count && `${counted(end.changed_count, "file")} changed`);
  const line = make("p", make("b", ENDINGS[end.status] || end.status), make("span.meter", facts));
  const error = end.error && end.error !== end.status && make("p.why", spelt(end.error));
  const unsent = (end.unsent || []).map((text) => make("p.why", `Too late for this turn: ${text}`));
  const node = make("div.end", make("div", line, error, unsent), end.changed_count > 0 && thread.reviewer);
  thread.add(node).dataset.status = end.status;
}

/** @type {(thread: Thread, end: AgentEvent) => void} */
function endCommand(thread, { command, result }) {
  if (result && ["undo", "redo"].includes(command))
    thread.note(`${command === "undo" ? "Undid" : "Redid"} the changes to ${counted(result.count, "file")}.`);
}

/** @type {(end: AgentEvent) => boolean} */
export const endsTurn = (end) => end.type === "end" && !end.parent && !end.command && !end.result;

/** @type {Record<string, (thread: Thread, event: AgentEvent) => void>} */
const HANDLERS = {
  user(thread, { text = "", from, steered }) {
    if (from) thread.add(folded(`rein told the model (${from})`, make("p", text)));
    else thread.add(make("div.user", steered && make("small", "During the turn"), text));
  },
  text: (thread, { text }) => thread.openReply().say(text),
  reasoning: (thread, { text }) => thread.openReply().think(text),
  retry(thread, { text }) {
    if (thread.reply) thread.reply.node.remove();
    thread.reply = null;
    thread.note(`Trying again: ${text}`);
  },
  assistant(thread, event) {
    const reply = thread.openReply();
    reply.finish(event);
    const facts = dotted(`Round ${++thread.round}`, spending(event), "ms" in event && duration(event.ms),
      event.stop === "length" && "cut off", event.stop === "refusal" && "refused");
    reply.node.append(make("p.meter.round", facts));
    thread.reply = null;
  },
  tool_call(thread, event) {
    thread.calls.set(event.id, thread.addCall(event.name, event.arguments));
    thread.subagents.delete(event.id);
  },
  decision(thread, event) {
    const call = thread.calls.get(event.id);
    if (call) call.decide(event);
    else thread.note(dotted(event.tool, event.host || event.path, event.allowed ? "allowed" : "refused"));
  },
  progress(thread, event) {
    if (thread.calls.has(event.id)) thread.calls.get(event.id).advance(event);
  },
  tool_result: (thread, event) => (thread.calls.get(event.id) || thread.addCall(event.name)).finish(event),
  verify: (thread, event) => thread.addCall("verify", { command: event.command }).finish(event),
  hook: (thread, event) => thread.addCall("hook", { command: event.command }).finish(event),
  compaction: (thread, { summary = "" }) =>
    thread.add(folded("Older messages were summarised", markdown(summary))),
  clearing: (thread) => thread.note("Results that later calls replace were cleared to make room."),
  rewind: (thread, { to }) => thread.note(`The conversation went back to before prompt ${to}.`),
  reset: (thread) => thread.note("The conversation starts afresh."),
  notice: (thread, { text }) => thread.note(text),
  end: (thread, event) => (endsTurn(event) ? endTurn : endCommand)(thread, event),
};
