// The certified bracket with its bias and variance, read from a grid that `certify` filled.
"use strict";

Explorable.mount("bracket", (live, data, alt) => {
  const { html, svg, slider, readout, chart, decades, rounded } = Explorable;
  const { sizes, firstView, colours } = data;
  const LABELS = { total: "excess risk", bias: "bias", variance: "variance" };

  // For each part, a [lower, upper] pair at every sample size.
  function bounds() {
    const part = (name, factor) => sizes.map((_, i) =>
      ["lower", "upper"].map((end) => factor * data.bounds[`${end}_${name}`][exponent.index][stepsize.index][i]));
    const [bias, variance] = [part("bias", 1), part("variance", noise.value ** 2)];
    return { bias, variance, total: bias.map((ends, i) => ends.map((value, end) => value + variance[i][end])) };
  }

  let axes;
  html("p", live, { class: "hint" }, "Move the sliders. Tap the chart to read it at another N.");
  const root = svg("svg", live, { class: "bands", role: "img", "aria-label": alt });
  const panel = html("div", live, { class: "panels" });
  const controls = html("div", panel, { class: "controls" });
  const exponent = slider(controls, "Exponent a", data.exponents, firstView.exponent, update);
  const noise = slider(controls, "Noise σ", data.noises, firstView.noise, update);
  const stepsize = slider(controls, "Stepsize γ₀", data.stepsizes, firstView.stepsize, update);
  const results = html("div", panel);
  const size = slider(results, "Read at N", sizes, firstView.n, update, (n) => n.toLocaleString("en"));
  const rows = Object.entries(LABELS).map(([part, label]) => [part, [label, colours[part]]]);
  const cells = readout(results, ["at least", "at most"], Object.fromEntries(rows));

  function layout() {
    const span = [sizes[0], sizes.at(-1)];
    axes = chart(
      root,
      (width) => Math.max(230, width / 2),
      { range: span, ticks: decades(span), label: "sample size N", log: true },
      { range: data.range, ticks: decades(data.range), label: "expected excess risk", log: true },
    );
    update();
  }

  function update() {
    const x = axes.x(size.value);
    axes.plot.replaceChildren();
    svg("line", axes.plot, { class: "cursor", x1: x, x2: x, y1: 0, y2: axes.y(data.range[0]) });
    for (const [part, band] of Object.entries(bounds())) {
      const [lower, upper] = [0, 1].map((end) => sizes.map((n, i) => [n, band[i][end]]));
      const look = { class: `series ${part}`, style: `--series: ${colours[part]}` };
      svg("polygon", axes.plot, { ...look, points: axes.points([...upper, ...[...lower].reverse()]) });
      for (const edge of [lower, upper]) svg("polyline", axes.plot, { ...look, points: axes.points(edge) });
      band[size.index].forEach((value, end) => (cells[part][end].textContent = rounded(value)));
    }
  }

  function follow(event) {
    size.index = Math.round(axes.shares(event)[0] * (sizes.length - 1));
    update();
  }
  root.onclick = follow;
  root.onpointermove = (event) => event.buttons === 1 && follow(event);

  return layout;
});
