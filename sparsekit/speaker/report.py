"""The speaker recipe's page: our error rates beside paper 2's, and DET curves as in its Figure 4."""

from collections.abc import Mapping, Sequence

from sparsekit.report.det_plot import det_figure
from sparsekit.report.detection import DetCurve
from sparsekit.report.page import Page
from sparsekit.report.results import Result, results_table

# Paper 2's EERs on 160 TIMIT speakers, in percent. Its sparsified speech is our condition cpi_mid.
PAPER_EER = {
    ("ubm", "original"): 10,
    ("atnorm", "original"): 8,
    ("svm", "original"): 4,
    ("ubm", "cpi_mid"): 8,
    ("atnorm", "cpi_mid"): 6,
    ("svm", "cpi_mid"): 3,
}


def speaker_page(
    corpus: str, summary: str, results: Sequence[Result], curves: Mapping[str, Mapping[str, DetCurve]]
) -> Page:
    """`curves` holds each condition's curves by system."""
    page = Page("Speaker recognition", corpus)
    page.paragraph(summary)
    page.heading("Error rates")
    header, rows = results_table(results)
    page.table([*header, "paper 2's eer"], [[*row, PAPER_EER.get((row[0], row[1]), "")] for row in rows])
    page.paragraph(
        "eer and id_accuracy are in percent. act_dcf and cllr judge scores as log-likelihood ratios, which only those "
        "of fused and default are. The 95% intervals resample speakers, so with no "
        "errors they are 0, which understates the doubt. Paper 2's figures are for 160 TIMIT speakers. It names "
        "ATnorm without defining it, so atnorm is a reconstruction."
    )
    page.heading("DET curves")
    for condition, by_system in curves.items():
        caption = f"Condition {condition}. A curve with very few errors lies outside the plot, to the lower left."
        page.figure(det_figure(by_system, condition), caption)
    return page
