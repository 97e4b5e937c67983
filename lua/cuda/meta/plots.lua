---@meta
-- Plots and pictures to look at. cuda.lua explains the form of this file.
-- luacheck: ignore 21 241

---@class cuda.Cuda
local cuda = {}

---@class cuda.PlotOptions
---@field kind? "line"|"points"|"bars" by default a line, or bars if x is a histogram's edges
---@field title? string above the plot
---@field x_label? string below it
---@field y_label? string above the axis of y
---@field log_x? boolean makes the axis logarithmic, on which 0 and less are gaps
---@field log_y? boolean likewise
---@field x_range? table its low and high ends, of which either may be nil. Times may be strings
---@field y_range? table likewise; by default, that of the values within x_range

---@class cuda.FigureOptions
---@field size? integer[] height and width, in pixels or a PDF's points; {500, 800} by default

---@class cuda.ShowOptions
---@field width? integer columns; by default, the terminal's
---@field min? number the bottom of the scale
---@field max? number its top
---@field colors? string of a heat map, as `cuda.image.colorize` takes them
---@field live? boolean redraws in place, and does nothing if the last such call was within a thirtieth of a second

---@class cuda.ColorOptions
---@field colors? string "viridis", the default, "grey", "magma", "inferno", "plasma" or "coolwarm"
---@field min? number gets the first colour; by default the least finite element
---@field max? number gets the last colour; by default the greatest finite element

-- ## Plots

---What `cuda.plot` gives. It prints as a drawing, and no longer needs its data.
---```lua
---local p <close> = cuda.plot({ 1, 4, 2 })
---print(p)
---```
---@class cuda.Plot
---@field freed boolean whether it has been freed
local Plot = {}

---Plots y against x, or with one argument against its positions. Each is a buffer or a list, of numbers, times or text.
---Up to 10 series are a table of them by name, a frame, or the columns or lanes of a buffer. An x with one more value
---is a histogram's edges. Every element counts, and NaN is a gap.
---```lua
---local x = cuda.linspace(0, 6, 100)
---print(cuda.plot(x, { sin = x:sin(), cos = x:cos() }, { title = "Waves" }))
---```
---@param x any
---@param y? any
---@param opts? cuda.PlotOptions
---@return cuda.Plot
function cuda.plot(x, y, opts) end

---Writes a png, svg or pdf file, which appears whole or not at all.
---```lua
---cuda.plot(cuda.randn(1000), cuda.randn(1000), { kind = "points" }):save("cloud.png", { size = { 400, 400 } })
---```
---@param path string
---@param opts? cuda.FigureOptions
function Plot:save(path, opts) end

---Draws in the terminal: a line, the bars of what `histogram` returns, a heat map, a picture or a plot. With three axes
---or more, a last one of 3 or 4 is colour, and of other volumes it draws the middle slice.
---```lua
---cuda.show(cuda.randn(1000):histogram(20))
---```
---@param data any
---@param edges? cuda.Buffer|cuda.ShowOptions
---@param opts? cuda.ShowOptions
function cuda.show(data, edges, opts) end

---Gives each number one of 256 colours, as `u8x3`, for a picture or a video. NaN is black.
---```lua
---print(cuda.image.colorize(cuda.from({ 0, 1, 2 }), { colors = "grey" }))
---```
---@param b cuda.Buffer
---@param opts? cuda.ColorOptions
---@return cuda.Buffer
function cuda.image.colorize(b, opts) end
