"""A thread writes the spectrogram while the echo is made."""
import sys
from concurrent.futures import ThreadPoolExecutor

import cupy as cp
import numpy as np
from scipy.io import wavfile

source, target = sys.argv[1:]
WINDOW, HOP = 2048, 512


def load(name):
    rate, samples = wavfile.read(f"{source}/{name}")
    return rate, cp.asarray(samples).astype("f4") / 32768


(rate, sound), (_, hall) = load("sound.wav"), load("hall.wav")
taper = cp.sin(cp.arange(WINDOW, dtype="f4") * (cp.pi / WINDOW)) ** 2
sizes = cp.abs(cp.fft.rfft(cp.lib.stride_tricks.sliding_window_view(sound, WINDOW)[::HOP] * taper))
writing = ThreadPoolExecutor(1).submit(np.save, f"{target}/spectrogram.npy", (20 * cp.log10(sizes + 0.01)).get())

length = len(sound) + len(hall) - 1
size = 1 << length.bit_length()
echo = cp.fft.irfft(cp.fft.rfft(sound, size) * cp.fft.rfft(hall, size))[:length]
wavfile.write(f"{target}/echo.wav", rate, echo.get())
writing.result()
