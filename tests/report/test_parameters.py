import pytest

from relu_lit.report.kinds import Flag, ListOf, Whole
from relu_lit.report.limits import LIMITS
from relu_lit.report.parameters import ParameterError, check_together, convert_in_place

DEFAULTS, START = "sizes: list[int] = [1]", "chapter = Chapter('demo', globals())"
MISSPELLED = "# Parameters\nsize = 3\n"


@pytest.fixture
def namespace(monkeypatch):
    monkeypatch.setitem(LIMITS, "demo", {"sizes": ListOf(Whole(1, 100)), "average": Flag()})
    return {"sizes": "1e2,10", "average": "false", "other": "1e2"}


def test_only_the_parameters_are_converted(namespace):
    assert convert_in_place("demo", namespace) == {"sizes": [10, 100], "average": False}
    assert namespace == {"sizes": [10, 100], "average": False, "other": "1e2"}


def test_a_refusal_names_the_cause_and_changes_nothing(namespace):
    namespace["average"] = "perhaps"
    with pytest.raises(ParameterError, match=r"^average must be true or false, got 'perhaps'$"):
        convert_in_place("demo", namespace)
    assert namespace["sizes"] == "1e2,10"


def test_a_name_misspelled_to_papermill_is_refused(namespace):
    namespace["In"] = ["", DEFAULTS, MISSPELLED, START]
    with pytest.raises(ParameterError, match=r"no parameter 'size'; did you mean sizes\?"):
        convert_in_place("demo", namespace)


@pytest.mark.parametrize(
    "history",
    [
        [START],
        [DEFAULTS, START, "risk = 1", START],
        [DEFAULTS, "# Parameters\nsizes = 3\n", START, START],
        [DEFAULTS, MISSPELLED, START, DEFAULTS, START],
        [DEFAULTS, "# Parameters\nsizes = (", START],
    ],
)
def test_a_live_session_raises_no_false_alarm(namespace, history):
    namespace["In"] = ["", *history]
    assert convert_in_place("demo", namespace)["sizes"] == [10, 100]


def test_values_in_range_can_be_impossible_together():
    values = {"d": 10**5, "runs": 100, "sizes": [10, 10**8]}
    with pytest.raises(ParameterError, match=r"need 1e\+15 random numbers"):
        check_together(values)
    check_together(values | {"largest_gaussian_size": 10**7})


def test_skipping_the_parameters_cell_is_explained(namespace):
    with pytest.raises(ParameterError, match="run the parameters cell first"):
        convert_in_place("demo", {})
