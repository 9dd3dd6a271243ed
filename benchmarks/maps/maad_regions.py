"""scikit-maad's region finder over a grid of settings. Runs in that library's own environment: AUDIO OUT.json."""

import itertools
import json
import sys
from pathlib import Path

from maad import rois, sound, util
from skimage import measure

samples, rate = sound.load(sys.argv[1])
power, times, frequencies, _ = sound.spectrogram(samples, rate, nperseg=1024, noverlap=0, flims=(0, 12_000))
cleaned = {
    "median_equalizer": util.power2dB(sound.median_equalizer(power)).clip(0),
    "remove_background": sound.remove_background(util.power2dB(power, db_range=96) + 96)[0],
}
boxes_by_settings = {}
for (method, image), blur in itertools.product(cleaned.items(), (1, 2, 4, 6)):
    smooth = sound.smooth(image, std=blur)
    for high, low in itertools.product((3, 4, 6, 8, 11, 15), (0.6, 0.85)):
        mask = rois.create_mask(smooth, mode_bin="absolute", bin_h=high, bin_l=high * low)
        # `select_rois(min_roi=...)` filters on this same area, so one labelling serves every size.
        regions = measure.regionprops(measure.label(mask))
        step_s, step_hz = times[1] - times[0], frequencies[1] - frequencies[0]
        for area in (25, 100, 300, 1000):
            corners = [region.bbox for region in regions if region.area >= area]
            boxes = [(x0 * step_s, x1 * step_s, y0 * step_hz, y1 * step_hz) for y0, x0, y1, x1 in corners]
            boxes_by_settings[f"{method}, std={blur}, bin_h={high}, bin_l={high * low:.1f}, min_roi={area}"] = boxes
Path(sys.argv[2]).write_text(json.dumps(boxes_by_settings), encoding="utf-8")
