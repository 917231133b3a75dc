"use strict";

/** Dragging across a timeline shows that part of it; a double click shows all of it again. */
function zoomable(plot) {
  const bars = plot.querySelector(".bars");
  const selection = plot.appendChild(document.createElementNS(plot.namespaceURI, "rect"));
  selection.classList.add("selection");
  let [first, length, pressed] = [0, 1, null];

  function share(event) {
    const box = plot.getBoundingClientRect();
    return Math.min(Math.max((event.clientX - box.left) / box.width, 0), 1);
  }

  function place(element, start, width) {
    element.setAttribute("x", `${start * 100}%`);
    element.setAttribute("width", `${width * 100}%`);
  }

  function show(start, width) {
    [first, length] = [start, Math.max(width, 1e-4)]; // browsers lay out nothing wider
    place(bars, -first / length, 1 / length);
    for (const tick of plot.querySelectorAll(".tick")) {
      const at = (first + (length * parseFloat(tick.getAttribute("x"))) / 100) * plot.dataset.span;
      tick.textContent = +at.toPrecision(3 - Math.floor(Math.log10(length)));
    }
  }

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
document.querySelectorAll(".plot[data-span]").forEach(zoomable);
