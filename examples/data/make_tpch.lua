-- Writes random tables with the columns of TPC-H that its query 3 reads. A scale of 1 has 6 million line items.
--   lua5.4 examples/data/make_tpch.lua FOLDER [SCALE]
local cuda = require("cuda")

local folder, scale = assert(..., "usage: make_tpch.lua FOLDER [SCALE]"), tonumber((select(2, ...)) or 0.1)
local customers, orders, items = math.ceil(15e4 * scale), math.ceil(15e5 * scale), math.ceil(6e6 * scale)
local DAY, START_OF_1992 = 86400, 694224000
local SEGMENTS = { "AUTOMOBILE", "BUILDING", "FURNITURE", "HOUSEHOLD", "MACHINERY" }

local function draw(count, least, most)
  return cuda.randint(count, least, most, { dtype = "i64" })
end

local function save(name, columns)
  cuda.save(("%s/%s.parquet"):format(folder, name), cuda.frame(columns))
end

cuda.seed(3)
local dates, order_of = draw(orders, 0, 2405):astype("f64") * DAY + START_OF_1992, draw(items, 1, orders):sort()
save("customer", {
  { "c_custkey", cuda.arange(1, customers, "i64") },
  { "c_mktsegment", draw(customers, 1, #SEGMENTS), labels = SEGMENTS },
})
save("orders", {
  { "o_orderkey", cuda.arange(1, orders, "i64") * 4 },
  { "o_custkey", draw(orders, 1, customers) },
  { "o_orderdate", dates, time = true },
  { "o_shippriority", cuda.zeros(orders, "i32") },
})
save("lineitem", {
  { "l_orderkey", order_of * 4 },
  { "l_extendedprice", draw(items, 90000, 10000000) / 100 },
  { "l_discount", draw(items, 0, 10) / 100 },
  { "l_shipdate", dates[order_of] + draw(items, 1, 121) * DAY, time = true },
})
