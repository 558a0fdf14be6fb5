import numpy as np
import pytest

from sketchtrack.eval import evaluate, find_sequences
from sketchtrack.eval.scoring.external import BUILT_IN_SCORES, published_scores

HEADER = "protocol,tracker,sequence,success_auc,precision_20px\n"


def test_stored_boxes_count_from_one_and_missing_files_are_named(clips, tmp_path):
    (tmp_path / "first.txt").write_text((clips / "first/groundtruth_rect.txt").read_text())
    with pytest.warns(UserWarning, match="truth has no boxes for second"):
        (score,) = evaluate(clips, [], boxes={"truth": tmp_path}).scores
    assert (score.sequence, score.success_auc) == ("first", pytest.approx(20 / 21))


def test_stored_boxes_of_the_wrong_length_are_an_error(clips, tmp_path):
    np.savetxt(tmp_path / "first.txt", np.ones((23, 4)))
    with pytest.raises(ValueError, match="has 23 boxes, but one pass of first has 24"):
        evaluate(clips / "first", [], boxes={"short": tmp_path})


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (HEADER + "OPE,KCF,first,0.5,0.75\nTRE,KCF,first,0.1,0.1\nOPE,KCF,other,0.1,0.1\n", "utf-8"),
        (HEADER.replace(",", "\t") + "ope\tKCF\tFirst\t0.5\t0.75\n", "utf-16"),
        ("My table;;\r\n" + HEADER.replace(",", ";").upper() + ";;;;\r\nOPE;KCF;first;0,500;0,75\r\n", "utf-8-sig"),
    ],
)
def test_published_scores(clips, tmp_path, text, encoding):
    (tmp_path / "scores.csv").write_text(text, encoding=encoding)
    with pytest.warns(UserWarning, match="no published score of KCF for second"):
        (score,) = published_scores(tmp_path / "scores.csv", find_sequences(clips), ["OPE"])
    assert (score.tracker, score.sequence, score.success_auc, score.precision_20px) == ("KCF", "first", 0.5, 0.75)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (HEADER + "OPE,KCF,first,50,75\n", "line 2: scores lie in 0..1"),
        (HEADER + "OPE,KCF,first,0,5,0,75\n", "line 2: 7 values"),
        (HEADER + "OPE,KCF,first,0.5,high\n", "line 2: 'high' is not a number"),
        (HEADER + "OPE,KCF,first,0.5,0.5\n" * 2, "line 3: a second row"),
        ("OPE,KCF,first,0.5,0.5\n", "needs a header"),
    ],
)
def test_bad_published_scores(clips, tmp_path, text, cause):
    (tmp_path / "scores.csv").write_text(text)
    with pytest.raises(ValueError, match=cause):
        published_scores(tmp_path / "scores.csv", find_sequences(clips), ["OPE"])


@pytest.mark.filterwarnings("ignore:no published score")
def test_the_built_in_scores_are_the_published_ones(data):
    sequences = find_sequences(data / "otb")
    ours, theirs = (
        {(s.protocol, s.tracker, s.sequence, s.success_auc, s.precision_20px) for s in scores}
        for file in (BUILT_IN_SCORES["otb2013"], data / "published/otb2013_scores.tsv")
        for scores in [published_scores(file, sequences, ["OPE", "TRE", "SRE"])]
    )
    assert ours == theirs
