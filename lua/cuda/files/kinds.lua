-- What files can hold. Loading, saving and chunks are written once for each.

---@class cuda.FileKind
---@field describe fun(source: cuda.Input, options: table): table the fields of `info`
---@field load fun(source: cuda.Input, options: table): any
---@field chunker fun(source: cuda.Input, options: table): cuda.Chunker
---@field write fun(file: cuda.Output, format: cuda.Format, data: any, options: table)

---@type table<string, cuda.FileKind>
return {
  buffer = require("cuda.files.single"),
  buffers = require("cuda.files.archives"),
  frame = require("cuda.files.tables"),
  video = require("cuda.files.videos"),
}
