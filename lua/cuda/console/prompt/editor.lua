-- Line editing and history, which come from libedit.
local core = require("cuda.core")
local system = require("cuda.support.system")

local editor = {}

local ADVICE = "editing, history and completion need libedit: install it (libedit2 on Debian and Ubuntu)"

---@return string path empty if there is no home
local function history_path()
  local state, home = os.getenv("XDG_STATE_HOME") or "", os.getenv("HOME") or ""
  if state == "" and home == "" then
    return ""
  end
  return (state ~= "" and state or home .. "/.local/state") .. "/lua-cuda/history"
end

---@return string? problem
function editor.open()
  -- Debian numbers it apart from the other distributions.
  return core.open_libedit("libedit.so.2") and core.open_libedit("libedit.so.0") and ADVICE
end

---@return string? note for the user, if lines will be read plainly
function editor.start()
  if not core.terminal_size(io.stdin) or not core.terminal_size(io.stdout) then
    return nil
  elseif editor.open() then
    return "Line " .. ADVICE .. ".\n"
  end
  core.make_folders(system.folder_of(history_path()))
  core.start_editor(history_path())
end

---@param statement string
function editor.remember(statement)
  core.remember(statement, history_path())
end

return editor
