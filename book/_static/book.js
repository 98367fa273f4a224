"use strict";

// The theme's own script waits for MathJax to load, and a dark page would flash white meanwhile.
{
  const { dataset } = document.documentElement;
  dataset.mode ||= "auto";
  if (dataset.mode === "auto") dataset.theme = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
}

// Printing shows proofs and solutions. Plumbing and the tables behind figures stay folded.
function prepareForPrint() {
  const folded = [...document.querySelectorAll("article details:not([open], .fold-code, figure *)")];
  for (const details of folded) details.open = true;
  addEventListener("afterprint", () => folded.forEach((details) => (details.open = false)), { once: true });
}

addEventListener("beforeprint", prepareForPrint);

// Typesetting moves everything down the page, so return to the place that the link named.
addEventListener("load", async () => {
  const target = document.querySelector(":target");
  if (!target || performance.getEntriesByType("navigation")[0]?.type !== "navigate") return;
  await window.MathJax?.startup?.promise;
  target.scrollIntoView({ behavior: "instant" });
});
