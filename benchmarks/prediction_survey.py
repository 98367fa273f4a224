"""``predict`` against ``simulate`` on random settings. `--write` updates the book's page."""

import argparse
import warnings
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

import relu_lit as rl
from benchmarks.measuring import table, write_page
from relu_lit import schedules

RESOLVED = 0.015  # the standard error of a simulated mean, as a share of it
FEWEST_RUNS, MOST_RUNS, MOST_NUMBERS = 400, 100_000, 6e8


@rl.Rule
def leaky(prediction: float, label: float) -> float:
    return (label - max(prediction, 0.0)) * (1.0 if prediction > 0 else 0.3)


@rl.Rule
def clipped(prediction: float, label: float) -> float:
    return min(max(label - max(prediction, 0.0), -0.5), 0.5)


ALGORITHMS: list[Any] = ["glmtron", "sgd", leaky, clipped]
LABELS = [rl.labels.two_sided(0.5), rl.labels.shifted(0.5), rl.labels.saturated(1.0)]
LABELS += [rl.labels.corrupted(3.0, 2.0), np.tanh]  # type: ignore[list-item]
SCHEDULES: list[Any] = [rl.StepDecay(), rl.StepDecay(), rl.Constant(), schedules.cosine]


class Setting(NamedTuple):
    problem: rl.Problem
    w0: Any
    n: int
    stepsize: float
    schedule: Any

    def __str__(self) -> str:
        start = f"random {self.w0.std:.2g}" if isinstance(self.w0, rl.RandomStart) else "fixed"
        schedule = getattr(self.schedule, "__name__", type(self.schedule).__name__)
        labels = getattr(self.problem.labels, "__name__", self.problem.labels)
        return (
            f"d = {self.problem.d}, {labels}, σ = {self.problem.noise_std:.2g}, {start} start, "
            f"N = {self.n}, γ0 = {self.stepsize:.2g}, {schedule}"
        )


def settings(count: int, seed: int) -> Iterator[Setting]:
    rng = np.random.default_rng(seed)

    def between(low: float, high: float) -> float:
        return float(np.exp(rng.uniform(np.log(low), np.log(high))))

    for _ in range(count):
        d = int(between(2, 513))
        features = rl.Gaussian(rl.power_law(d, rng.uniform(0, 3)))
        teacher = rng.standard_normal(d) * np.arange(1.0, d + 1) ** -rng.uniform(0, 1.5)
        teacher *= between(0.5, 2) / np.sqrt(features.squared_norm(teacher))
        labels = LABELS[rng.integers(len(LABELS))] if rng.random() < 0.3 else rl.labels.RELU
        noise = between(0.03, 1) * (rng.random() < 0.85)
        spread = between(0.03, 1)
        w0 = rl.RandomStart(spread) if rng.random() < 0.7 else spread * rng.standard_normal(d)
        problem, schedule = (
            rl.Problem(features, teacher, noise, labels=labels),
            SCHEDULES[rng.integers(4)],
        )
        yield Setting(problem, w0, int(between(100, 8000)), between(0.01, 0.5), schedule)


def compare(setting: Setting, seed: int) -> list[dict[str, Any]]:
    """A pilot, on a seed of its own, says how many runs the comparison needs."""
    *arguments, schedule = setting
    pilot = rl.simulate(*arguments, ALGORITHMS, 100, seed + 10**6, schedule=schedule)  # type: ignore[arg-type,misc]
    wanted = float((pilot.std("run") / pilot.mean("run")).fillna(0).max() / RESOLVED) ** 2 * 2
    most = min(MOST_RUNS, MOST_NUMBERS / setting.n / (setting.problem.d + 20))
    runs = int(max(FEWEST_RUNS, min(wanted, most)))
    risk = rl.simulate(*arguments, ALGORITHMS, runs, seed, schedule=schedule).squeeze()  # type: ignore[arg-type,misc]
    predicted = rl.predict(*arguments, ALGORITHMS, schedule=schedule).squeeze()  # type: ignore[arg-type,misc]
    mean = risk.mean("run")
    columns = {
        "algorithm": risk.algorithm,
        "simulated": mean,
        "standard_error": risk.std("run") / runs**0.5 / mean,
        "ratio": predicted / mean,
        "doubtful": predicted.doubtful,
    }
    frame = pd.DataFrame({name: each.values for name, each in columns.items()})
    return frame.assign(setting=str(setting)).to_dict("records")


def report(frame: pd.DataFrame) -> str:
    frame = frame.assign(error=abs(frame.ratio - 1))
    judged = frame[(frame.standard_error < 2 * RESOLVED) & (frame.simulated > 1e-25)]
    rows = [
        [
            name,
            f"{len(part)}",
            *(f"{part.error.quantile(share):.1%}" for share in (0.5, 0.9, 1.0)),
            f"{np.mean(part.error <= 0.12):.1%}",
        ]
        for name, part in [*judged.groupby("algorithm", sort=False), ("all", judged)]
    ]
    worst = [
        [row.algorithm, row.setting, f"{row.ratio:.2f}", "yes" if row.doubtful else "no"]
        for row in judged.nlargest(6, "error").itertuples()
    ]
    off, warned = judged.error > 0.12, judged.doubtful
    header = ["Algorithm", "Cases", "Median error", "Nine in ten", "Worst", "Within 12%"]
    left_out = frame.drop(judged.index)
    return "\n\n".join(
        [
            f"{len(frame) // len(ALGORITHMS)} settings give {len(frame)} cases. In {len(left_out)} "
            f"the simulation cannot judge, as its standard error stays above {2 * RESOLVED:.0%} "
            f"or its risk is round-off; {left_out.doubtful.sum()} of those were marked doubtful. "
            f"The others have a median standard error of {judged.standard_error.median():.1%}.",
            table(header, rows),
            table(["Worst cases", "Setting", "Predicted ÷ simulated", "Warned"], worst),
            f"The warning was given in {warned.sum()} judged cases, of which "
            f"{(off & warned).sum()} "
            f"were more than 12% off. It missed {(off & ~warned).sum()} that were.",
        ]
    )


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.prediction_survey", description=__doc__)
    parser.add_argument("--settings", type=int, default=240)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--write", action="store_true")
    options = parser.parse_args()
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        cases = enumerate(settings(options.settings, options.seed))
        text = report(pd.DataFrame([row for k, case in cases for row in compare(case, k)]))
    print(text)
    if options.write:
        write_page(parser.prog, text)


if __name__ == "__main__":
    main()
