std = "lua54"
max_line_length = 120
files["spec"] = { std = "+busted" }
files["spec/data"] = { max_line_length = false }
