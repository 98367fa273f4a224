"""``predict`` against ``simulate`` on random settings. `--write` updates the book's page."""

import argparse
import time
import warnings
from typing import Any

import numpy as np
import pandas as pd

import relu_lit as rl
from benchmarks.measuring import table, write_page
from relu_lit import activations, labels

RESOLVED, JUDGES = 0.007, 0.1  # a simulated mean's standard error: wanted, and the most of any use
MOST_RUNS, MOST_NUMBERS = 40_000, 4e8
HARD = ["late escape", "two basins", "no noise", "d ≤ 3", "jumps", "near instability"]


@rl.Rule
def leaky(prediction: float, label: float) -> float:
    return (label - max(prediction, 0.0)) * (1.0 if prediction > 0 else 0.3)


@rl.Rule
def clipped(prediction: float, label: float) -> float:
    return min(max(label - max(prediction, 0.0), -0.5), 0.5)


@rl.Rule
def sign(prediction: float, label: float) -> float:
    return float(np.sign(label - max(prediction, 0.0)))


@rl.Rule
def window(prediction: float, label: float) -> float:
    residual = label - max(prediction, 0.0)
    return residual if abs(residual) < 0.5 else 0.0


@rl.Rule
def dead_zone(prediction: float, label: float) -> float:
    residual = label - max(prediction, 0.0)
    return residual if abs(residual) > 0.2 else 0.0


LABELS = [labels.two_sided(0.5), labels.shifted(0.5), labels.saturated(1.0), np.tanh]
NEURONS = [activations.gelu, activations.softplus, activations.sigmoid, activations.leaky(0.2)]


def setting(kind: str, rng: np.random.Generator) -> dict[str, Any]:
    """The arguments of one prediction. A hard kind changes only what makes it hard."""

    def between(low: float, high: float) -> float:
        return float(np.exp(rng.uniform(np.log(low), np.log(high))))

    def one_of(*options: Any) -> Any:
        return options[rng.integers(len(options))]

    dimensions = {"ordinary": (4, 513), "d ≤ 3": (1, 4), "late escape": (1, 9)}
    d = int(between(*dimensions.get(kind, (2, 33))))
    law = rl.Bernoulli if rng.random() < 0.25 else rl.Gaussian
    features = law(rl.power_law(d, rng.uniform(0, 3)))
    teacher = rng.standard_normal(d) * np.arange(1.0, d + 1) ** -rng.uniform(0, 1.5)
    teacher *= between(0.5, 2) / np.sqrt(features.squared_norm(teacher))
    spread, noise, stepsize = between(0.03, 1), between(0.03, 1), between(0.01, 0.5)
    w0 = rl.RandomStart(spread) if rng.random() < 0.7 else spread * rng.standard_normal(d)
    rule, model = one_of("glmtron", "sgd", leaky, clipped), {}
    if (draw := rng.random()) < 0.2:
        model = {"labels": one_of(*LABELS, labels.corrupted(3.0, 2.0))}
    elif draw < 0.35:
        rule, model = one_of("glmtron", "sgd"), {"activation": one_of(*NEURONS)}
    match kind:
        case "late escape":
            rule, model, w0 = "sgd", {}, -between(0.3, 2) * teacher + 0.01 * rng.standard_normal(d)
        case "two basins":
            rule, model = one_of("sgd", "sgd", leaky), {"labels": one_of(*LABELS[:2])}
            w0 = rl.RandomStart(spread) if rng.random() < 0.5 else 0.02 * rng.standard_normal(d)
        case "no noise":
            noise = 0.0
        case "jumps":
            rule, model = one_of(sign, window, dead_zone), {}
        case "near instability":
            stepsize = rng.uniform(0.7, 1.1) * (2 if law is rl.Bernoulli else 1)
    return {
        "problem": rl.Problem(features, teacher, noise, **model),
        "w0": w0,
        "sizes": int(between(100, 10_000 if d > 16 else 30_000)),
        "stepsizes": stepsize,
        "algorithms": rule,
        "schedule": one_of("step_decay", "step_decay", "constant", "cosine"),
        "average": one_of(True, 0.5) if rng.random() < 0.2 else False,
    }


def compare(number: int, seed: int) -> dict[str, Any]:
    """Every third setting is hard. A pilot, on a seed of its own, says how many runs it needs."""
    kind = HARD[number // 3 % len(HARD)] if number % 3 == 2 else "ordinary"
    given, began = setting(kind, np.random.default_rng([seed, number])), time.process_time()
    predicted, seconds = rl.predict(**given), time.process_time() - began
    problem, n, rule = given["problem"], given["sizes"], given["algorithms"]
    pilot = rl.simulate(**given, runs=100, seed=2 * number, workers=1).values
    wanted = np.nan_to_num(pilot.std() / pilot.mean() / RESOLVED) ** 2
    width = 20 + problem.d * isinstance(problem.features, rl.Gaussian)
    most = min(MOST_RUNS, MOST_NUMBERS / (n * width))
    runs = int(max(200, min(max(wanted, 2000), most) if kind == "ordinary" else most))
    risks = rl.simulate(**given, runs=runs, seed=2 * number + 1, workers=1).values
    described = f"{getattr(rule, 'name', rule)} on {problem!r}, N = {n}, {given['schedule']}"
    return {
        "kind": kind,
        "setting": f"{described}, γ0 = {given['stepsizes']:.2g}, average = {given['average']}",
        "predicted": predicted.item(),
        "error": predicted.error.item(),
        "simulated": risks.mean(),
        "standard_error": risks.std() / runs**0.5,
        "seconds": seconds,
    }


def report(frame: pd.DataFrame) -> str:
    gap = abs(frame.predicted - frame.simulated)
    frame = frame.assign(
        judged=(frame.standard_error < JUDGES * frame.simulated) & (frame.simulated > 1e-20),
        within=gap <= frame.error + 2.58 * frame.standard_error,
        stated=frame.error / frame.predicted,
        true=gap / frame.simulated,
    )

    def row(name: str, part: pd.DataFrame) -> list[str]:
        answered = part[part.predicted.notna()]
        judged = answered[answered.judged]
        counts = len(part), len(part) - len(answered), len(answered) - len(judged)
        errors = judged.stated.median(), judged.true.median(), judged.true.max()
        return [
            *map(str, (name, *counts)),
            f"{judged.within.sum()} of {len(judged)}",
            *(f"{each:.1%}" for each in errors),
            f"{part.seconds.median():.1f}, {part.seconds.max():.0f}",
        ]

    hard = frame[frame.kind != "ordinary"]
    parts = {"**ordinary**": frame.drop(hard.index), "**hard**": hard}
    parts |= {kind: hard[hard.kind == kind] for kind in HARD} | {"**all**": frame}
    header = ["Settings", "Drawn", "NaN", "Not judged", "Within their error", "Median stated error"]
    header += ["Median true error", "Worst true error", "Seconds: median, most"]
    judged = frame[frame.judged & frame.predicted.notna()]
    listed = judged.index.isin(judged.true.nlargest(3).index) | ~judged.within
    worst = [
        [
            f"`{each.setting}`",
            f"{each.predicted:.3g} ± {each.error:.2g}",
            f"{each.simulated:.3g} ± {each.standard_error:.2g}",
            "yes" if each.within else "no",
        ]
        for each in judged[listed].itertuples()
    ]
    columns = ["Every miss, and the largest errors", "Predicted", "Simulated", "Within its error"]
    return "\n\n".join(
        [table(header, [row(*part) for part in parts.items()]), table(columns, worst)]
    )


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.prediction_survey", description=__doc__)
    parser.add_argument("--settings", type=int, default=324)
    parser.add_argument("--seed", type=int, default=2028)
    parser.add_argument("--write", action="store_true")
    options, rows = parser.parse_args(), []
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        for number in range(options.settings):
            rows.append(compare(number, options.seed))
            print(number, *rows[-1].values(), sep=" | ", flush=True)
    print(text := report(pd.DataFrame(rows)))
    if options.write:
        write_page(parser.prog, text)


if __name__ == "__main__":
    main()
