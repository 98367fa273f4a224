// Both algorithms on a two-dimensional problem, rerun whenever the reader moves something.
"use strict";

Explorable.mount("landscape", (live, data, alt) => {
  const { html, svg, slider, readout, chart, decades, rounded, signed } = Explorable;
  const { reach, teacher } = data;
  const steps = data.y.length;
  const algorithms = Object.keys(data.names);
  const GRID = 20; // the start moves in twentieths, so that it can sit exactly on an axis
  const REPLAY_MS = 4000;

  const relu = (z) => Math.max(z, 0);

  function train(algorithm) {
    const path = [start];
    data.x.forEach((x, t) => {
      const w = path[t];
      const z = x[0] * w[0] + x[1] * w[1];
      const residual = relu(z) - (data.y[t] + noise.value * data.unitNoise[t]);
      const gate = algorithm === "sgd" && z <= 0 ? 0 : 1;
      const step = stepsize.value * data.multipliers[t] * residual * gate;
      path.push([w[0] - step * x[0], w[1] - step * x[1]]);
    });
    return path;
  }

  function excessRisk(w) {
    const miss = (i, sign) => (relu(sign * w[i]) - relu(sign * teacher[i])) ** 2;
    return data.spectrum.reduce((sum, lambda, i) => sum + (lambda / 2) * (miss(i, 1) + miss(i, -1)), 0);
  }

  let start = data.start;
  let plane, curve, marks, animation;

  html("p", live, { class: "hint" }, "Drag the start w₀, tap anywhere, or select it and press the arrow keys.");
  const panels = html("div", live, { class: "panels" });
  const planeRoot = svg("svg", panels, { class: "plane", role: "group", "aria-label": alt });
  const curveRoot = svg("svg", panels, { class: "curve", role: "img", "aria-label": "Excess risk against the step" });
  const handle = html("button", panels, { class: "handle", type: "button" });
  html("span", handle, {}, "w₀");

  const panel = html("div", live, { class: "panels" });
  const controls = html("div", panel, { class: "controls" });
  const fiftieths = (from, to) => Array.from({ length: to - from + 1 }, (_, i) => (from + i) / 50);
  const twoPlaces = (value) => value.toFixed(2);
  const stepsize = slider(controls, "Stepsize γ₀", fiftieths(1, 50), data.stepsize, update, twoPlaces);
  const noise = slider(controls, "Noise σ", fiftieths(0, 50), 0, update, twoPlaces);
  const results = html("div", panel);
  const rows = Object.fromEntries(algorithms.map((a) => [a, [data.names[a], data.colours[a]]]));
  const cells = readout(results, ["ends at", "excess risk"], rows);
  html("button", results, { class: "replay", type: "button" }, "Replay the run").onclick = replay;

  const pair = (w) => `(${w.map((value) => signed(value.toFixed(2))).join(", ")})`;

  function layout() {
    const weight = (label) => ({ range: [-reach, reach], ticks: [-2, -1, 0, 1, 2], label });
    const stacked = curveRoot.getBoundingClientRect().left === planeRoot.getBoundingClientRect().left;
    plane = chart(planeRoot, (width) => width, weight("first weight"), weight("second weight"));
    curve = chart(
      curveRoot,
      (width) => (stacked ? 130 : width),
      { range: [0, steps], ticks: [0, 1, 2, 3, 4].map((i) => (i * steps) / 4), label: "step" },
      { range: data.riskRange, ticks: decades(data.riskRange, 2), label: "excess risk", log: true },
    );
    data.bands.forEach((rings, height) => {
      const d = rings.map((ring) => `M${plane.points(ring)}Z`).join("");
      svg("path", plane.plot, { class: "band", d, "fill-opacity": 0.035 * height });
    });
    marks = Object.fromEntries(algorithms.map((algorithm) => {
      const look = { class: `series ${algorithm}`, style: `--series: ${data.colours[algorithm]}` };
      return [algorithm, {
        path: svg("polyline", plane.plot, look),
        end: svg("circle", plane.plot, { ...look, r: algorithm === "sgd" ? 4 : 6 }),
        risk: svg("polyline", curve.plot, look),
      }];
    }));
    const [x, y] = [plane.x(teacher[0]), plane.y(teacher[1])];
    svg("path", plane.plot, { class: "teacher", d: `M${x - 8} ${y}h16m-8 -8v16` });
    svg("tspan", svg("text", plane.plot, { x: x + 10, y: y + 17 }, "w"), { dy: 7 }, "*");
    update();
  }

  function draw(algorithm, path) {
    const [x, y] = path.at(-1);
    marks[algorithm].path.setAttribute("points", plane.points(path));
    marks[algorithm].risk.setAttribute("points", curve.points(path.map((w, t) => [t, excessRisk(w)])));
    marks[algorithm].end.setAttribute("cx", plane.x(x));
    marks[algorithm].end.setAttribute("cy", plane.y(y));
  }

  function update() {
    cancelAnimationFrame(animation);
    Object.assign(handle.style, { left: `${plane.x(start[0])}px`, top: `${plane.y(start[1])}px` });
    handle.setAttribute("aria-label", `Start at ${pair(start)}. The arrow keys move it.`);
    for (const algorithm of algorithms) {
      const path = train(algorithm);
      draw(algorithm, path);
      cells[algorithm][0].textContent = pair(path.at(-1));
      cells[algorithm][1].textContent = rounded(excessRisk(path.at(-1)));
    }
  }

  function replay() {
    cancelAnimationFrame(animation);
    const paths = algorithms.map(train);
    const began = performance.now();
    (function frame() {
      const share = Math.min(1, (performance.now() - began) / REPLAY_MS);
      const shown = 1 + Math.round(steps * share ** 3); // slow at first, where the steps are long
      algorithms.forEach((algorithm, i) => draw(algorithm, paths[i].slice(0, shown)));
      if (share < 1) animation = requestAnimationFrame(frame);
    })();
  }

  function moveTo(w) {
    start = w.map((value) => Math.max(-reach, Math.min(reach, Math.round(value * GRID) / GRID)));
    update();
  }
  const follow = (event) => moveTo(plane.shares(event).map((share) => reach * (2 * share - 1)));

  function drag(event) {
    if (event.button !== 0) return;
    event.preventDefault();
    handle.focus({ preventScroll: true });
    handle.setPointerCapture(event.pointerId);
  }
  handle.onpointerdown = drag;
  handle.onpointermove = (event) => handle.hasPointerCapture(event.pointerId) && follow(event);
  // A finger on the plane may be scrolling the page, so it moves the start only by a tap.
  planeRoot.onclick = follow;
  planeRoot.onpointerdown = (event) => {
    if (event.pointerType !== "mouse" || event.button !== 0) return;
    follow(event);
    drag(event);
  };
  handle.onkeydown = (event) => {
    const way = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] }[event.key];
    if (!way) return;
    event.preventDefault();
    event.stopPropagation(); // the theme turns the page on these keys
    moveTo(start.map((value, i) => value + (way[i] * (event.shiftKey ? 5 : 1)) / GRID));
  };

  return layout;
});
