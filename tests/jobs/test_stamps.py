import os

from sparsekit.jobs.stamps import stamp_fault, write_stamp


def test_features_recomputed_behind_the_same_scp_are_noticed(tmp_path):
    (tmp_path / "f.ark").write_text("a [ 1 ]")
    (tmp_path / "f.scp").write_text(f"a {tmp_path}/f.ark:2\n")
    stamp, terms = tmp_path / "stages" / "units.2", [f"@{tmp_path}/f.scp"]
    write_stamp(stamp, tmp_path, terms, [])
    assert stamp_fault(stamp, tmp_path, terms) is None
    os.utime(tmp_path / "f.ark", (0, 0))
    assert "change to" in stamp_fault(stamp, tmp_path, terms)


def test_a_stage_whose_output_another_pipeline_replaced_is_not_finished(tmp_path):
    (tmp_path / "data").touch()
    for pipeline in ("codec", "speaker"):
        write_stamp(tmp_path / "stages" / f"{pipeline}.1", tmp_path, [], [str(tmp_path / "data")])
    assert "replaced" in stamp_fault(tmp_path / "stages" / "codec.1", tmp_path, [])
    assert stamp_fault(tmp_path / "stages" / "speaker.1", tmp_path, []) is None
