-- Draws the spectrogram of a rising whistle over a steady tone and a warble: time to the right, pitch upwards.
local cuda = require("cuda")

local RATE, SECONDS, WINDOW, HOP = 8000, 8, 512, 100
local TURN = 2 * math.pi

local t = cuda.arange(0, RATE * SECONDS - 1, "f64") / RATE
local whistle, tone = (TURN * 225 * t * t):sin(), 0.3 * (TURN * 500 * t):sin()
local warble = 0.3 * (TURN * 3000 * t + 200 * (TURN * t):sin()):sin()
local sound = (whistle + tone + warble):astype("f32") + 0.02 * cuda.randn(#t, { seed = 1 })

local taper = (cuda.arange(0, WINDOW - 1, "f32") * (math.pi / WINDOW)):sin() ^ 2
local sizes = cuda.fft.rfft(sound:windows(WINDOW, { step = HOP }) * taper):abs()
local decibels = 20 * (sizes / sizes:max()):log10()
cuda.save(arg[1] or "spectrogram.png", (255 + 4 * decibels):astype("u8"):transpose():flip(1))

-- The whistle is the loudest, and gains 450 hertz a second.
local loudest = cuda.fft.frequencies(WINDOW, { spacing = 1 / RATE, real = true }):take(sizes:argmax(2))
local middles = (cuda.arange(0, #sizes - 1, "f64") * HOP + WINDOW / 2) / RATE
assert((loudest - 450 * middles):abs():max() < 3 * RATE / WINDOW)
print("correct")
