from pathlib import Path

import pytest

from relu_lit.publish import manifest
from relu_lit.publish.errors import PublishError
from relu_lit.publish.folders import drafted, write_whole


def put(out, content, names=("record.json", "figures/a.csv"), force=True):
    with drafted(out, force=force) as draft:
        for name in names:
            (draft / name).parent.mkdir(exist_ok=True)
            (draft / name).write_text(content, "utf-8")


def contents(folder):
    return {path: path.read_text("utf-8") for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("moves", range(1, 7))
def test_an_interruption_after_any_move_restores_the_earlier_result(tmp_path, monkeypatch, moves):
    put(tmp_path, "old")
    before, rename, done = contents(tmp_path), Path.rename, []

    def rename_then_interrupt(origin, target):
        done.append(rename(origin, target))
        results = [tmp_path / "record.json", tmp_path / "figures/a.csv"]
        if results[0].exists():  # a kill at this moment must not leave a record beside a mixture
            assert results[0].read_text("utf-8") == results[1].read_text("utf-8")
        assert not any(map(Path.exists, results)) or manifest.ours(tmp_path)
        if len(done) == moves:
            raise KeyboardInterrupt

    monkeypatch.setattr(Path, "rename", rename_then_interrupt)
    with pytest.raises(KeyboardInterrupt):
        put(tmp_path, "new")
    assert contents(tmp_path) == before


def test_a_result_that_appeared_meanwhile_is_kept(tmp_path):
    put(tmp_path / "out", "first")
    with pytest.raises(PublishError, match="exists"):
        put(tmp_path / "out", "second", force=False)
    assert (tmp_path / "out/record.json").read_text("utf-8") == "first"


def test_force_replaces_a_link_and_not_its_target(tmp_path):
    (tmp_path / "precious").write_text("mine", "utf-8")
    (tmp_path / "record.json").symlink_to(tmp_path / "precious")
    put(tmp_path, "new")
    assert (tmp_path / "precious").read_text("utf-8") == "mine"
    assert (tmp_path / "record.json").read_text("utf-8") == "new"


def test_force_deletes_no_folder(tmp_path):
    (tmp_path / "record.json").mkdir()
    with pytest.raises(PublishError, match="is a folder"):
        put(tmp_path, "new")


def test_a_failed_write_keeps_the_old_file(tmp_path):
    write_whole(tmp_path / "table", ["old"])
    with pytest.raises(ZeroDivisionError):
        write_whole(tmp_path / "table", (str(1 / n) for n in (1, 0)))
    assert contents(tmp_path) == {tmp_path / "table": "old"}
