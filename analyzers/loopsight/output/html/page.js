"use strict";

/** Plotly needs plain colours, so a CSS variable is resolved as the theme has it now. */
function colour(variable) {
  const probe = document.body.appendChild(document.createElement("i"));
  probe.style.color = `var(${variable})`;
  const resolved = getComputedStyle(probe).color;
  probe.remove();
  return resolved;
}

function themed(json) {
  const known = new Map();
  const resolve = (name) => known.get(name) ?? known.set(name, colour(name)).get(name);
  return JSON.parse(json, (key, value) => {
    if (!key.endsWith("color")) return value;
    return Array.isArray(value) ? value.map(resolve) : resolve(value);
  });
}

async function drawCharts() {
  const options = { displaylogo: false, modeBarButtons: [["resetScale2d", "toImage"]] };
  for (const chart of document.querySelectorAll(".chart")) {
    const { data, layout } = themed(chart.nextElementSibling.textContent);
    await Plotly.react(chart, data, layout, { ...options, responsive: !layout.width });
  }
  document.documentElement.dataset.drawnOn = colour("--panel");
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
  const isDark = scheme === "dark" || (scheme !== "light" && systemIsDark.matches);
  document.body.style.colorScheme = isDark ? "light" : "dark";
}

const systemIsDark = matchMedia("(prefers-color-scheme: dark)");
systemIsDark.addEventListener("change", drawCharts);
new MutationObserver(drawCharts).observe(document.body, { attributeFilter: ["class", "style"] });
document.getElementById("theme").addEventListener("click", switchTheme);
document.addEventListener("click", follow);
drawCharts();
