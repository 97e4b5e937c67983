-- Specs that need the library of a file format.
local busted = require("busted")
local has_format = require("spec.support.has_format")

-- Gives `it` if the libraries for all these extensions are there, and otherwise `pending`.
return function(extensions, it)
  for extension in extensions:gmatch("%S+") do
    if not has_format(extension) then
      return busted.pending
    end
  end
  return it
end
