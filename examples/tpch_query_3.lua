-- TPC-H's query 3: the ten orders with the most revenue that were not yet shipped on a day.
--   lua5.4 examples/data/make_tpch.lua FOLDER && lua5.4 examples/tpch_query_3.lua FOLDER
local cuda = require("cuda")

local folder = assert(..., "usage: tpch_query_3.lua FOLDER")
local customer = cuda.load(folder .. "/customer.parquet")
local orders = cuda.load(folder .. "/orders.parquet")
local lineitem = cuda.load(folder .. "/lineitem.parquet")

local t = lineitem[lineitem.l_shipdate:gt("1995-03-15")]
  :join(orders[orders.o_orderdate:lt("1995-03-15")], "l_orderkey", { right_on = "o_orderkey" })
  :join(customer[customer.c_mktsegment:eq("BUILDING")], "o_custkey", { right_on = "c_custkey" })
local totals, g = t:group_by({ "l_orderkey", "o_orderdate", "o_shippriority" })
totals.revenue = g:sum(t.l_extendedprice * (1 - t.l_discount))
print(totals:sort({ "revenue", "o_orderdate" }, { descending = { true, false } }):head(10))
