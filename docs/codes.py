"""Draw codes.png, the README's picture: python docs/codes.py"""

import tempfile
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

from sparsekit.corpora.demo import make_demo
from sparsekit.data.recordings import read_utterances
from sparsekit.encoder.inputs import BANDS, RATE
from sparsekit.encoder.model import Encoder
from sparsekit.features.resample import join_blocks

with tempfile.TemporaryDirectory() as folder:
    data = make_demo("sentences", Path(folder), speakers=4).data
    key, blocks = next(read_utterances(data, RATE))
    samples = join_blocks(blocks)
codes = np.concatenate(list(Encoder.read("default").codes([samples], RATE)))
panels = {
    f"Mel bands of synthetic speech: {data.tables['text'][key].lower()}": np.log(BANDS.compute(samples) + 1),
    f"Codes ({np.mean(codes == 0):.0%} zeros)": codes.clip(max=2),
}
figure, axes = plt.subplots(2, figsize=(9, 4.5), sharex=True, layout="constrained", height_ratios=[1, 2])
for axis, (title, rows), colours in zip(axes, panels.items(), ("magma", "Greys"), strict=True):
    extent = (0, len(samples) / RATE, -0.5, rows.shape[1] - 0.5)
    axis.imshow(rows.T, colours, aspect="auto", origin="lower", extent=extent)
    axis.set_title(title, loc="left")
axes[-1].set_xlabel("Seconds")
figure.savefig(Path(__file__).with_suffix(".png"), dpi=100)
