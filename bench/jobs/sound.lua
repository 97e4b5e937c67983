-- Saves a recording's spectrogram in decibels, and the recording as it would sound in a hall.
local cuda = require("cuda")

local from, to = ...
local WINDOW, HOP = 2048, 512

local saver <close> = cuda.saver()
local sound, hall = cuda.load(from .. "/sound.wav"), cuda.load(from .. "/hall.wav")
local taper = (cuda.arange(0, WINDOW - 1, "f32") * (math.pi / WINDOW)):sin() ^ 2
local sizes = cuda.fft.rfft(sound:windows(WINDOW, { step = HOP }) * taper):abs()
saver:save(to .. "/spectrogram.npy", 20 * (sizes + 0.01):log10())
saver:save(to .. "/echo.wav", sound:convolve(hall, { mode = "full" }), { rate = cuda.info(from .. "/sound.wav").rate })
