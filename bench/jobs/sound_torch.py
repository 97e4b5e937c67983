"""A thread writes the spectrogram while the echo is made."""
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch
from scipy.io import wavfile

source, target = sys.argv[1:]
WINDOW, HOP = 2048, 512


def load(name):
    rate, samples = wavfile.read(f"{source}/{name}")
    return rate, torch.tensor(samples, device="cuda") / 32768


(rate, sound), (_, hall) = load("sound.wav"), load("hall.wav")
sizes = torch.fft.rfft(sound.unfold(0, WINDOW, HOP) * torch.hann_window(WINDOW, device="cuda")).abs()
writing = ThreadPoolExecutor(1).submit(np.save, f"{target}/spectrogram.npy", (20 * (sizes + 0.01).log10()).cpu())

length = len(sound) + len(hall) - 1
size = 1 << length.bit_length()
echo = torch.fft.irfft(torch.fft.rfft(sound, size) * torch.fft.rfft(hall, size))[:length]
wavfile.write(f"{target}/echo.wav", rate, echo.cpu().numpy())
writing.result()
