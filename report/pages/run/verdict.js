// What bounds a kernel, the evidence, and what to try.

import { button, html } from "../shared/dom.js";
import { duration, factor, integer, percent, plural, shape } from "../shared/format.js";
import { colours } from "../shared/palette.js";
import { bars, caption, code, facts, notice, section } from "../shared/parts.js";

const MOST_PLACES = 3;

const sentence = (text) => text.replace(/^./, (first) => first.toUpperCase()).replace(/[^.]$/, "$&.");

/** The verdict's sentence opens with its label, which the heading has already. */
function evidence({ label, sentence: text }) {
  const repeats = text.toLowerCase().startsWith(`${label.toLowerCase()}: `);
  return sentence(repeats ? text.slice(label.length + 2) : text);
}

/** A link to each line that the advice concerns, worst first. */
function places({ instructions, place }, { program, showCode }) {
  if (!program || instructions.length === 0) return place && html("p", {}, code(place));
  const names = [...new Set(instructions.map((index) => program.place(index)))].slice(0, MOST_PLACES);
  return names.map((name) => {
    const here = instructions.filter((index) => program.place(index) === name);
    const link = button(name, () => showCode(here), { class: "link" });
    return html("p", { class: "place" }, link, " ", code(program.source(here[0]) ?? program.text(here[0])));
  });
}

function adviceList(shown) {
  if (shown.advice.length === 0)
    return shown.verdict && caption("None of the common faults stands out in this launch.");
  const item = (advice) =>
    html(
      "li",
      {},
      html("h3", {}, advice.title),
      html("p", {}, sentence(advice.evidence)),
      places(advice, shown),
      html("p", {}, html("strong", {}, "Try: "), sentence(advice.remedy)),
    );
  return html("ol", { class: "advice columns" }, shown.advice.map(item));
}

function launchFacts({ launch, metrics, verdict }) {
  const timed = verdict && [
    ["Time", duration(metrics["gpu__time_duration.sum"])],
    ["Cycles", integer(metrics["gpc__cycles_elapsed.max"])],
    ["Achieved occupancy", percent(metrics["sm__warps_active.avg.pct_of_peak_sustained_active"])],
  ];
  return facts([
    ...(timed || []),
    ["Grid", shape(launch.grid)],
    ["Block", shape(launch.block)],
    ["Registers", integer(metrics.launch__registers_per_thread)],
    ["Warp instructions", integer(metrics["smsp__inst_executed.sum"])],
    ["Code", launch.isa === "sass" ? "SASS" : "PTX"],
    ["Mode", launch.mode],
  ]);
}

function whichLaunch({ index, count, timed, shortest, longest }) {
  if (count === 1) return undefined;
  const range = timed > 1 ? `, of which ${timed} were timed at ${duration(shortest)} to ${duration(longest)}` : "";
  return caption(`This is launch ${index} of the run. The kernel had ${plural(count, "launch", "launches")}${range}.`);
}

export function verdictSection(shown) {
  const { launch, verdict } = shown;
  const untimed = [
    "This launch only computed its results. To see why it takes its time, run with ",
    code("--mode timing"),
    " and filters that select it.",
  ];
  return html(
    "section",
    { id: "verdict", class: "card" },
    html("p", { class: "kernel-name" }, code(launch.kernel)),
    html("h1", {}, verdict ? `Bound by ${verdict.label}` : "Not timed"),
    verdict ? html("p", { class: "lead" }, evidence(verdict)) : notice("note", untimed),
    launchFacts(shown),
    (launch.sampling || launch.why_in_full) && caption(sentence(shown.mode)),
    launch.sampling?.timed_pct < 100 &&
      caption("Blocks, warps and curves are drawn only as far as the first untimed block."),
    adviceList(shown),
    whichLaunch(shown),
    launch.notes.map((note) => caption(note)),
  );
}

export function whatIfSection({ launch: { what_if } }) {
  if (!what_if) return undefined;
  if (what_if.refused) return section("what-if", "What if?", notice("note", `Not tried: ${what_if.refused}`));
  const rows = what_if.changes.map(({ change, nanoseconds, speedup }) => ({
    label: change,
    value: speedup - 1,
    text: `${factor(speedup)}, ${duration(nanoseconds)}`,
    colour: colours.green,
  }));
  return section(
    "what-if",
    "What if?",
    bars(rows, Math.max(1, ...rows.map(({ value }) => value))),
    caption(
      `The launch took ${duration(what_if.baseline)}, and was simulated again with one resource changed at a time. `,
      "A bar is the gain in speed. A resource with no bar does not hold this kernel back, however busy it is.",
    ),
  );
}
