"""The project as a whole: its layers, its help, its docs, and recipes outside the checkout."""

import ast
import os
import re
import sys

import pytest

from sparsekit.cli._main import binaries, main
from tests.helpers import ROOT, read_results, run_command

# From the bottom up. A package imports only earlier ones, so there can be no cycle.
LAYERS = ["errors", "choices", "io", "report", "compiled", "linear", "sparse", "gmm", "features", "hmm", "codec"]
LAYERS += ["encoder", "voices", "data", "corpora", "align", "speaker", "units", "jobs", "cli"]
DEPTH = {package: depth for depth, package in enumerate(LAYERS)}
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def imports_of(file):
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{file} has a relative import"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_imports_point_down_the_layers():
    edges = {
        (file.relative_to(ROOT).parts[1], name.split(".")[1], file.name)
        for file in ROOT.glob("sparsekit/*/**/*.py")
        for name in imports_of(file)
        if name.startswith("sparsekit.") and name != "sparsekit.__version__"
    }
    assert len(edges) > 100 and [edge for edge in edges if DEPTH[edge[1]] > DEPTH[edge[0]]] == []


@pytest.mark.parametrize(("library", "most"), [("kaldiio", 1), ("torch", 0), ("pickle", 0)])
def test_a_delicate_library_is_kept_to_its_module(library, most):
    users = [
        file for file in ROOT.glob("sparsekit/**/*.py") if library in {name.split(".")[0] for name in imports_of(file)}
    ]
    assert len(users) <= most


def test_features_and_labels_need_no_pytorch():
    code = "import sys, numpy, sparsekit; sparsekit.EncoderCodes().transform([numpy.ones(999)]); print(*sys.modules)"
    assert "torch" not in run_command(sys.executable, "-c", code).stdout.split()


def test_the_overview_lists_the_recipes_own_steps_apart(capsys):
    main(["--help"])
    public, internal = capsys.readouterr().out.split("Internal steps")
    assert "plan-run" in internal and "train-unit-model" in public and "plan-run" not in public


def test_light_binaries_load_no_heavy_library():
    code = """import sys, numpy, sparsekit.cli.copy_feats, sparsekit.cli.compute_mfcc_feats
sparsekit.Mfcc().compute(numpy.ones(999))
print(*sys.modules)"""
    run_command(sys.executable, "-c", code)  # which may have to compile
    assert not {"numba", "scipy", "sklearn", "matplotlib"} & set(run_command(sys.executable, "-c", code).stdout.split())


@pytest.mark.parametrize("name", binaries())
def test_help_has_an_example_whose_options_exist(name, capsys):
    with pytest.raises(SystemExit):
        main([name, "--help"])
    text = capsys.readouterr().out
    example = re.search(rf"e\.g\.:.*?sparsekit {name} (.*)", text)[1]
    assert all(text.count(option) > 1 for option in re.findall(r"(?<!\S)--[a-z-]+(?==)", example))


def test_the_docs_list_every_binary():
    assert set(re.findall(r"`([a-z0-9-]+)`", (ROOT / "docs" / "binaries.md").read_text("utf-8"))) >= set(binaries())


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page_s_links_lead_somewhere(page):
    text = page.read_text("utf-8")
    assert [link for link in re.findall(r"\]\((?!http)([^)#]+)", text) if not (page.parent / link).exists()] == []


@pytest.mark.slow
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page_s_examples_run(page, tmp_path):
    text = page.read_text("utf-8")
    (tmp_path / "egs").symlink_to(ROOT / "egs")
    for language, code in re.findall(r"^```(bash|python)\n(.*?)^```", text, re.MULTILINE | re.DOTALL):
        run_command(
            *(["bash", "-euo", "pipefail"] if language == "bash" else [sys.executable]), "-c", code, cwd=tmp_path
        )


def test_the_readme_s_percentages_are_those_of_the_pages_that_it_links_to():
    rows_and_paragraphs = re.split(r"\n\n|\n(?=\|)", (ROOT / "README.md").read_text("utf-8"))
    quoted = [(figure, part) for part in rows_and_paragraphs for figure in re.findall(r"(\d+\.\d)%", part)]
    assert quoted
    for figure, part in quoted:
        sources = " ".join((ROOT / link).read_text("utf-8") for link in re.findall(r"\]\(([^)#]+)", part))
        assert any(abs(float(each) - float(figure)) < 0.051 for each in re.findall(r"\d+\.\d+", sources)), figure


def test_the_notice_names_each_file_of_weights():
    weights = [file.relative_to(ROOT).as_posix() for file in ROOT.glob("sparsekit/**/*.npz")]
    assert weights and all(name in (ROOT / "NOTICE").read_text("utf-8") for name in weights)


@pytest.mark.parametrize("name", ["an4", "custom", "eset", "hindi_cv", "pretrain", "timit"])
def test_every_recipe_can_be_written_out(sparsekit, tmp_path, name):
    sparsekit("recipe", name, "my recipe")
    scripts = sorted(script.name for script in (tmp_path / "my recipe").glob("run*.sh"))
    assert scripts == sorted(script.name for script in (ROOT / "egs" / name).glob("run*.sh"))
    for script in scripts:
        assert "--stop-stage" in run_command(tmp_path / "my recipe" / script, "--help").stdout
    assert "not empty" in sparsekit("recipe", name, "my recipe", ok=False).stderr


def test_a_written_recipe_runs_by_itself_in_its_own_folder(sparsekit, demo, tmp_path):
    sparsekit("recipe", "eset", "mine")
    options = ("--corpus", demo("letters", 6), "--systems", "mfcc")
    run_command("./run.sh", *options, cwd=tmp_path / "mine", env=os.environ | {"PATH": os.defpath})
    assert read_results(tmp_path / "mine")["mfcc", "clean", "accuracy"]["count"] == "54"
