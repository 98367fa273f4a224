"""What each chapter's parameters accept. Defaults and meanings stand in the notebooks."""

from relu_lit.report.kinds import Choice, File, Flag, Kind, ListOf, Real, Text, Whole

SEED = Whole(0, 2**32 - 1)
NOISE_STD = Real(0, 100)
START_STD = Real(0, 100)
STEPSIZE = Real(1e-6, 100)
EXPONENT = Real(0, 10)
RUNS = Whole(1, 10_000)
SIZES = ListOf(Whole(1, 10**8))

LIMITS: dict[str, dict[str, Kind]] = {
    "problem": {
        "seed": SEED,
        "d": Whole(1, 4096),
        "runs": RUNS,
        "sizes": SIZES,
        "noise_std": NOISE_STD,
        "stepsize": STEPSIZE,
        "start_std": START_STD,
    },
    "landscape": {
        "seed": SEED,
        "d": Whole(1, 10_000),
        "exponent": EXPONENT,
        "points": Whole(1, 10_000),
    },
    "recursions": {
        "seed": SEED,
        "d": Whole(1, 4),
        "steps": Whole(1, 4),
        "noise_std": NOISE_STD,
        "stepsize": STEPSIZE,
        "start_std": START_STD,
    },
    "well_specified": {
        "seed": SEED,
        "d": Whole(1, 100_000),
        "runs": RUNS,
        "sizes": SIZES,
        "noise_std": NOISE_STD,
        "law": Choice(("gaussian", "bernoulli")),
        "spectrum": Choice(("power_law", "logarithmic", "geometric")),
        "exponent": EXPONENT,
        "teacher_decay": Real(0, 10),
        "spectrum_file": File(),
        "teacher_file": File(),
        "start_std": START_STD,
        "stepsize": STEPSIZE,
        "schedule": Choice(("step_decay", "constant", "cosine", "warmup_stable_decay")),
        "average": Flag(),
        "instances": Whole(1, 10_000),
    },
    "misspecified": {
        "seed": SEED,
        "d": Whole(1, 1024),
        "runs": RUNS,
        "sizes": SIZES,
        "noise_std": NOISE_STD,
        "stepsize": STEPSIZE,
        "start_std": START_STD,
        "slope": Real(-1, 1),
    },
    "sgd_comparison": {
        "seed": SEED,
        "d": Whole(1, 100_000),
        "runs": RUNS,
        "sizes": SIZES,
        "largest_gaussian_size": Whole(1, 10**8),
        "noise_std": NOISE_STD,
        "stepsizes": ListOf(STEPSIZE),
        "start_std": START_STD,
        "instances": Whole(1, 1000),
    },
    "your_data": {
        "seed": SEED,
        "data": File(),
        "target": Text(),
        "decimal": Choice(("auto", "point", "comma")),
        "standardise": Flag(),
        "runs": RUNS,
        "sizes": SIZES,
    },
}
