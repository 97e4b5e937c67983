---@meta
-- Fourier transforms. cuda.lua explains the form of this file.
-- luacheck: ignore 21 241

---@class cuda.Cuda
local cuda = { fft = {} }

---@class cuda.FftOptions
---@field size? integer|integer[] the signal's length along each of the axes; the input is cropped, or padded with zeros
---@field norm? "backward"|"ortho"|"forward" what divides by the length: by default the inverse; "ortho" splits it

---@class cuda.FrequencyOptions
---@field spacing? number between samples; 1 by default
---@field real? boolean gives those of `rfft`

-- ## Fourier transforms

---The transform, or its inverse, along one axis or a list of them: by default the last. Any length will do.
---```lua
---print(cuda.fft.fft(cuda.from({ 1, 0, -1, 0 })))
---```
---@param b cuda.Buffer
---@param axes? integer|integer[]|cuda.FftOptions
---@param opts? cuda.FftOptions
---@return cuda.Buffer
function cuda.fft.fft(b, axes, opts) end
---@param b cuda.Buffer
---@param axes? integer|integer[]|cuda.FftOptions
---@param opts? cuda.FftOptions
---@return cuda.Buffer
function cuda.fft.ifft(b, axes, opts) end

---The same for a real signal, whose spectrum has only its first `n // 2 + 1` bins along the last of the axes. To get
---an odd length back from `irfft`, give its `size`.
---```lua
---print(cuda.fft.irfft(cuda.fft.rfft(cuda.from({ 1, 2, 3 })), { size = 3 }))
---```
---@param b cuda.Buffer
---@param axes? integer|integer[]|cuda.FftOptions
---@param opts? cuda.FftOptions
---@return cuda.Buffer
function cuda.fft.rfft(b, axes, opts) end
---@param b cuda.Buffer
---@param axes? integer|integer[]|cuda.FftOptions
---@param opts? cuda.FftOptions
---@return cuda.Buffer
function cuda.fft.irfft(b, axes, opts) end

---The frequency of each bin of a transform of `n` samples, as f64 on the current device.
---```lua
---print(cuda.fft.frequencies(8, { spacing = 1 / 44100, real = true }))
---```
---@param n integer
---@param opts? cuda.FrequencyOptions
---@return cuda.Buffer
function cuda.fft.frequencies(n, opts) end

---Moves the frequency 0 to the middle of some axes, by default all; or back.
---```lua
---print(cuda.fft.shift(cuda.fft.frequencies(5)))
---```
---@param b cuda.Buffer
---@param axes? integer|integer[]
---@return cuda.Buffer
function cuda.fft.shift(b, axes) end
---@param b cuda.Buffer
---@param axes? integer|integer[]
---@return cuda.Buffer
function cuda.fft.unshift(b, axes) end
