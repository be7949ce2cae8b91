"""Checks `nnc run planar.so` against Pillow on a JPEG in each EXIF orientation."""

import subprocess

import numpy as np
from PIL import ExifTags, Image, ImageOps

picture = Image.fromarray(np.random.default_rng(0).integers(256, size=(5, 9), dtype=np.uint8))
for orientation in range(1, 9):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    picture.save("held.jpg", exif=exif, quality=100)
    subprocess.run(["nnc", "run", "planar.so", "--input=held.jpg", "--output-dir=."], check=True)
    shown = ImageOps.exif_transpose(Image.open("held.jpg"))
    np.testing.assert_allclose(255 * np.load("output_0.npy")[0, 0], shown, atol=2)
