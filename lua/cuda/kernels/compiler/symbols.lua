-- Symbols of compiled code: in ELF files, in PTX, and as C++ mangles them.
local symbols = {}

---@class cuda.Symbol
---@field name string
---@field kind "object"|"function"|"shared"|"other"
---@field section? string nil if it is undefined
---@field size integer
---@field offset integer of its bytes in the file, from 1
---@field value integer its address in the library, or its place among the thread-local variables
---@field other integer

---@class cuda.Section
---@field address integer
---@field size integer

local KINDS = { [1] = "object", [2] = "function", [6] = "shared" }
local SYMBOL_TABLE, NO_BITS = 2, 8

---The symbols of a 64-bit ELF file. It raises if the file is cut short.
---@param elf string
---@return cuda.Symbol[]
---@return table<string, cuda.Section> sections
function symbols.of_elf(elf)
  local table_at, _, _, _, _, entry_size, count, names_index = string.unpack("<I8I4I2I2I2I2I2I2", elf, 0x29)
  local sections, found = {}, {}
  for i = 0, count - 1 do
    local name, kind, _, address, offset, size, link =
      string.unpack("<I4I4I8I8I8I8I4", elf, table_at + i * entry_size + 1)
    assert(kind == NO_BITS or kind >= 0x70000000 or offset + size <= #elf, "a section lies past the end")
    sections[i] = { name = name, kind = kind, address = address, offset = offset, size = size, link = link }
  end
  local function string_at(section, offset)
    return (string.unpack("z", elf, sections[section].offset + offset + 1))
  end
  for _, listing in ipairs(sections) do
    for at = listing.offset + 1, listing.kind == SYMBOL_TABLE and listing.offset + listing.size or 0, 24 do
      local name, info, other, index, value, size = string.unpack("<I4BBI2I8I8", elf, at)
      local section = index > 0 and sections[index] or nil
      found[#found + 1] = {
        name = string_at(listing.link, name),
        kind = KINDS[info & 15] or "other",
        section = section and string_at(names_index, section.name),
        size = size,
        offset = section and section.offset + value - section.address + 1 or 0,
        value = value,
        other = other,
      }
    end
  end
  local by_name = {}
  for _, section in ipairs(sections) do
    by_name[string_at(names_index, section.name)] = section
  end
  return found, by_name
end

---What signature.h's macros have defined, by name: the bytes of each constant, and nothing of a function.
---@param elf string
---@return table<string, string>
function symbols.exported_by(elf)
  local exported = {}
  for _, symbol in ipairs(symbols.of_elf(elf)) do
    if symbol.name:find("^lua_cuda_") then
      exported[symbol.name] = symbol.kind == "function" and ""
        or elf:sub(symbol.offset, symbol.offset + symbol.size - 1)
    end
  end
  return exported
end

---@param ptx string
---@return string[] kernels
---@return table<string, "global"|"const"> variables
function symbols.of_ptx(ptx)
  local kernels, variables = {}, {}
  for whole_line in ptx:gmatch("[^\n]+") do
    local line = whole_line:gsub("^%s*%.visible%s+", ""):gsub("^%s*%.weak%s+", "")
    kernels[#kernels + 1] = line:match("^%s*%.entry%s+([%w_$]+)")
    local space, name = line:match("^%.(%a+)%s[^=%[]-([%w_$]+)%s*[=%[;]")
    if space == "global" or space == "const" then
      variables[name] = space
    end
  end
  return kernels, variables
end

---The name as source spells it; nil for a template's instance, or a variable inside a function.
---@param symbol string
---@return string?
function symbols.source_name(symbol)
  local nested, at = symbol:match("^_Z(N?)()")
  if not nested then
    return symbol:match("^[%a_][%w_]*$")
  end
  local parts = {}
  repeat
    local length, start = symbol:match("^L?(%d+)()", at)
    if not length then
      return nil
    end
    at = start + tonumber(length)
    local part = symbol:sub(start, at - 1)
    if not part:find("^_GLOBAL__N") and not part:find("^_INTERNAL_") then
      parts[#parts + 1] = part
    end
  until nested == "" or symbol:sub(at, at) == "E"
  return symbol:sub(at, at) ~= "I" and not symbol:find(".", 1, true) and table.concat(parts, "::") or nil
end

return symbols
