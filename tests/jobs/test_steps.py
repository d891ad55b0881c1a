"""Stages and steps, in a recipe of shell commands that notes each row that it computes."""

import shutil
import signal
import subprocess

import pytest

from tests.helpers import ROOT, run_command, wait_until

RECIPE = f"""#!/usr/bin/env bash
set -euo pipefail
SPARSEKIT_ROOT='{ROOT}' recipe=$PWD/work train_cmd=none
. "$SPARSEKIT_ROOT/utils/recipe.sh"
systems=a # The rows
gain=1 # A setting
read_options test "$@"
start_run
plan=$exp/stages/plan
echo "rows $systems" >"$plan"

stage 1 Prepare
if begin_step prepare "@$corpus" ">$work/data/all"; then
  mkdir -p "$work/data/all"
  cp "$corpus" "$work/data/all/text"
  echo "key $work/data/all/text" >"$work/data/all/text.scp"
  echo prepare
  end_step
fi

stage 2 Train
for system in $systems; do add_row "$system" ">$exp/$system"; done
if begin_step train "gain=$gain" "@$work/data/all"; then
  for system in $due; do
    mkdir -p "$exp/$system"
    echo "$gain" | cat - "$(cut -d ' ' -f 2- "$work/data/all/text.scp")" >"$exp/$system/model"
    echo "$system"
  done
  eval "${{AND_THEN:-}}"
  end_step
fi

stage 3 Report
rows=$(rows_to_report train "gain=$gain")
begin_report test "$exp" ""
echo "$rows" >"$exp/results.tsv"
end_step
"""


@pytest.fixture
def recipe(tmp_path):
    """Gives what was computed, or with `ok=False` the last message that is no log line."""
    (tmp_path / "run.sh").write_text(RECIPE)
    (tmp_path / "corpus").write_text("words\n")

    def run(options, ok=True):
        words = [word.replace(",", " ") for word in options.split()]
        result = run_command("bash", "run.sh", *words, cwd=tmp_path, ok=ok)
        return result.stdout.split() if ok else result.stderr

    return run


def test_a_stage_goes_on_with_the_earlier_options_unless_others_are_given(recipe, tmp_path):
    assert "holds no run to go on with" in recipe("--stage 2", ok=False)
    assert recipe("--corpus corpus --gain 5 --systems a,b --stop-stage 1") == ["prepare"]
    message = recipe("--stage 3", ok=False)
    assert f'--corpus {tmp_path}/corpus --systems "a b" --gain 5' in message and "rerun with --stage 2" in message
    assert recipe("--stage 2") == ["a", "b"] and (tmp_path / "work/exp/b/model").read_text() == "5\nwords\n"
    assert "gain '5', not '6'; rerun with --stage 2" in recipe("--stage 3 --gain 6", ok=False)
    assert recipe("--stage 1") == ["prepare", "a", "b"] and (tmp_path / "work/exp/b/model").read_text()[0] == "5"
    (tmp_path / "corpus").write_text("other words\n")
    assert "corpus as it is now; rerun with --stage 1" in recipe("--stage 2", ok=False)


def test_an_added_row_is_computed_alone_and_others_stay_while_they_are_comparable(recipe, tmp_path):
    results = tmp_path / "work/exp/results.tsv"
    recipe("--corpus corpus")
    assert recipe("--corpus corpus --systems a,b") == ["b"] and recipe("--stage 3 --systems c") == ["c"]
    assert results.read_text() == "a b c\n"
    (tmp_path / "work/exp/a/model").write_text("by hand")
    assert recipe("--stage 2") == ["c"] and results.read_text() == "b c\n"
    assert recipe("--stage 2 --gain 2") == ["c"] and results.read_text() == "c\n"


@pytest.mark.parametrize("move", [shutil.move, shutil.copytree])
def test_a_moved_or_copied_folder_goes_on_with_its_own_files(recipe, tmp_path, move):
    recipe("--corpus corpus")
    move(tmp_path / "work", tmp_path / "new[1]")
    shutil.rmtree(tmp_path / "work", ignore_errors=True)
    assert recipe("--work new[1] --stage 2 --systems a,b") == ["b"]
    assert recipe("--work new[1] --stage 1") == ["prepare", "a", "b"] and not list(tmp_path.rglob(".backup"))


def test_data_may_be_edited_between_stages_and_is_backed_up_when_it_is_made_again(recipe, tmp_path):
    recipe("--corpus corpus")
    (tmp_path / "work/data/all/text").write_text("mended\n")
    assert "rerun with --stage 2" in recipe("--stage 3", ok=False)
    assert recipe("--stage 2") == ["a"] and (tmp_path / "work/exp/a/model").read_text() == "1\nmended\n"
    recipe("--stage 1")
    assert (tmp_path / "work/exp/.backup/data/all/text").read_text() == "mended\n"


@pytest.mark.parametrize("name", ["data/all/notes", "exp/a/model", "exp/results.tsv"])
def test_a_first_run_refuses_to_replace_the_user_s_file(recipe, tmp_path, name):
    (file := tmp_path / "work" / name).parent.mkdir(parents=True)
    file.write_text("mine")
    assert f"no recipe made ({name})" in recipe("--corpus corpus", ok=False) and file.read_text() == "mine"


def test_no_step_replaces_the_run_s_input(recipe):
    recipe("--corpus corpus")
    assert "would overwrite its own input" in recipe("--corpus work/exp/a/model", ok=False)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_run_leaves_no_results_and_takes_no_later_file_for_its_own(recipe, tmp_path, stop):
    recipe("--corpus corpus")
    process = subprocess.Popen(
        ["env", "AND_THEN=touch started; read -r _", "bash", "run.sh", "--stage", "2"],
        cwd=tmp_path,
        stdin=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    wait_until((tmp_path / "started").exists)
    process.send_signal(stop)
    process.communicate()
    (tmp_path / "work/exp/a/notes").write_text("mine")
    assert not (tmp_path / "work/exp/results.tsv").exists() and "has not finished" in recipe("--stage 3", ok=False)
    assert recipe("--stage 2") == ["a"] and (tmp_path / "work/exp/.backup/exp/a/notes").read_text() == "mine"
