-- Writes the generated pages of docs/. `make docs` runs it.
for path, contents in pairs(require("cuda.console.help.pages")()) do
  local file <close> = assert(io.open(path, "w"))
  assert(file:write(contents))
end
