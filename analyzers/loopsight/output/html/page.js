"use strict";

const UNITS = [["s", 1], ["ms", 1e-3], ["us", 1e-6], ["ns", 1e-9]];
const CHARACTER = 7; // pixels
const editor = window.acquireVsCodeApi?.();

function add(parent, tag, classes, attributes = {}, text = "") {
  const child = parent.appendChild(document.createElementNS(parent.namespaceURI, tag));
  for (const [name, value] of Object.entries({ class: classes, ...attributes })) child.setAttribute(name, value);
  child.textContent = text;
  return child;
}

function place(element, start, width) {
  element.setAttribute("x", `${start * 100}%`);
  element.setAttribute("width", `${width * 100}%`);
}

/** Round ticks for the seconds in view. Far into a run they count from a round time, which the title names. */
function drawAxis(plot, from, seconds) {
  const unitOf = (time) => UNITS.find(([, scale]) => time >= scale) ?? UNITS.at(-1);
  const written = (time, scale) => +(time / scale).toPrecision(12);
  const most = Math.min(8, plot.clientWidth / 50);
  const power = 10 ** Math.floor(Math.log10(seconds / most));
  const step = power * [1, 2, 5, 10].find((times) => seconds / (power * times) <= most);
  const [unit, scale] = unitOf(seconds);
  const origin = from > 1000 * scale ? Math.floor(from / (1000 * scale)) * 1000 * scale : 0;
  const [largeUnit, largeScale] = unitOf(origin);
  const after = origin ? ` after ${written(origin, largeScale)} ${largeUnit}` : "";
  plot.querySelector(".title").textContent = `time (${unit})${after}`;
  plot.querySelectorAll(".grid, .tick").forEach((each) => each.remove());
  const height = plot.height.baseVal.value;
  for (let at = Math.ceil(from / step); at * step <= from + seconds; at++) {
    const x = `${((at * step - from) / seconds) * 100}%`;
    plot.prepend(add(plot, "line", "grid", { x1: x, x2: x, y2: height }));
    add(plot, "text", "axis tick", { x, y: height + 13 }, +((at * step - origin) / scale).toFixed(3));
  }
}

/** Bars that have the room carry their names. `first` and `length` are shares of the whole run. */
function drawBars(plot, boxes, first, length) {
  const pixels = plot.clientWidth;
  plot.querySelectorAll(".name").forEach((each) => each.remove());
  for (const [box, start, end] of boxes) {
    const [left, right] = [start, end].map((at) => Math.min(Math.max((at - first) / length, 0), 1));
    const width = (right - left) * pixels;
    place(box, left, right - left);
    box.style.display = right > left ? "" : "none";
    if (!box.matches(".bar")) continue;
    box.classList.toggle("thin", width < 1);
    box.classList.toggle("exact", width >= 1);
    box.classList.toggle("wide", width >= 5);
    const name = box.textContent.split("\n")[0];
    if (width < CHARACTER * (name.length + 1) || box.height.baseVal.value < 14) continue;
    const middle = { x: `${(left + right) * 50}%`, y: box.y.baseVal.value + box.height.baseVal.value / 2 };
    add(box.parentNode, "text", box.matches(".grey") ? "name grey" : "name", middle, name);
  }
}

/** Dragging across a timeline shows that part of it; a double click shows all of it again. */
function zoomable(plot) {
  const boxes = [...plot.querySelectorAll(".bar, .hatch")].map((box) => {
    const [start, width] = ["x", "width"].map((name) => parseFloat(box.getAttribute(name)) / 100);
    return [box, start, start + width];
  });
  const selection = add(plot, "rect", "selection");
  let [first, length, pressed] = [0, 1, null];

  function share(event) {
    const box = plot.getBoundingClientRect();
    return Math.min(Math.max((event.clientX - box.left) / box.width, 0), 1);
  }

  function show(start, width) {
    [first, length] = [start, Math.max(width, 1e-9)]; // the bars' places have ten digits
    if (!plot.clientWidth) return;
    drawAxis(plot, first * plot.dataset.span, length * plot.dataset.span);
    drawBars(plot, boxes, first, length);
  }

  show(0, 1);
  new ResizeObserver(() => show(first, length)).observe(plot.parentNode);
  const dragged = (event) => [Math.min(pressed, share(event)), Math.abs(share(event) - pressed)];
  plot.addEventListener("pointerdown", (event) => {
    pressed = share(event);
    plot.setPointerCapture(event.pointerId);
  });
  plot.addEventListener("pointermove", (event) => pressed === null || place(selection, ...dragged(event)));
  plot.addEventListener("pointerup", (event) => {
    const [start, width] = dragged(event);
    if (pressed !== null && width > 0.005) show(first + start * length, width * length);
    place(selection, 0, 0);
    pressed = null;
  });
  plot.addEventListener("dblclick", () => show(0, 1));
}

/** A table is drawn with columns for as long as they all fit. */
function fitTable(table) {
  const panel = table.parentNode;
  let width = 0;
  new ResizeObserver(() => {
    if (width === panel.offsetWidth) return;
    width = panel.offsetWidth;
    panel.classList.remove("stacked");
    panel.classList.toggle("stacked", panel.scrollWidth > panel.clientWidth);
  }).observe(panel.parentNode);
}

/** The bar wraps in a narrow pane, and must not cover what a link leads to. */
function keepClearOf(nav) {
  const measure = () => document.documentElement.style.setProperty("--nav", `${nav.offsetHeight}px`);
  new ResizeObserver(measure).observe(nav);
}

/** In an editor, a place leads to the real file, and a button answers the editor's question. */
function tellEditor(event) {
  const { line, answer } = event.target.closest("[data-line], [data-answer]")?.dataset ?? {};
  const uri = event.target.closest("[data-uri]")?.dataset.uri;
  if (!answer && !(line && uri)) return;
  event.preventDefault();
  event.stopPropagation();
  editor.postMessage(answer ? { answer: Number(answer) } : { uri, line: Number(line) });
}

/** VS Code's webviews do not apply `:target`, and a line may be in a closed listing. */
function follow(event) {
  const target = document.getElementById(event.target.closest("a[href^='#']")?.hash.slice(1));
  if (!target) return;
  event.preventDefault();
  const isLine = target.classList.contains("line");
  document.querySelector(".chosen")?.classList.remove("chosen");
  if (isLine) {
    target.classList.add("chosen");
    target.closest("details").open = true;
  }
  target.scrollIntoView({ block: isLine ? "center" : "start" });
}

function switchTheme() {
  const scheme = getComputedStyle(document.body).colorScheme;
  const isDark = scheme === "dark" || (scheme !== "light" && matchMedia("(prefers-color-scheme: dark)").matches);
  document.body.style.colorScheme = isDark ? "light" : "dark";
}

document.getElementById("theme").addEventListener("click", switchTheme);
document.addEventListener("click", follow);
if (editor) {
  document.addEventListener("click", tellEditor, { capture: true });
  document.getElementById("theme").remove(); // The editor's own theme is followed.
}
keepClearOf(document.querySelector("nav"));
document.querySelectorAll("table").forEach(fitTable);
document.querySelectorAll(".plot[data-span]").forEach(zoomable);
