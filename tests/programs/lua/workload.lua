-- Works every part of the interpreter and its libraries. The argument scales the timed loops.
local scale = ...

local function digest(text)
  local hash = 0xcbf29ce484222325
  for i = 1, #text do hash = (hash ~ text:byte(i)) * 0x100000001b3 end
  return ("%016x"):format(hash)
end

local function outcome(...)
  local results = table.pack(pcall(...))
  for i = 1, results.n do results[i] = tostring(results[i]):gsub("0x%x%x%x%x+", "address") end
  return table.concat(results, " ")
end

-- Every operator on awkward values, in register, constant and folded forms.
local values = { 0, 1, -1, 2, 7, -7, 63, 64, 127, -128, 1 << 31, (1 << 32) - 1, math.maxinteger,
  math.mininteger, 0.0, -0.0, 0.5, -2.75, 2.0 ^ 53, 2.0 ^ 63, 1e308, 5e-324, "10", "0x1p4", "x" }
for operator in ("+ - * / // % & | ~ << >> < <= == ~= > >= .."):gmatch("%S+") do
  local results = {}
  local function note(...) results[#results + 1] = outcome(...):gsub("%-nan", "nan") end
  local general = load("local a, b = ... return a " .. operator .. " b")
  for _, b in ipairs(values) do
    local constant = load(("local a = ... return a %s %q, %q %s a"):format(operator, b, b, operator))
    note(load(("return 100 %s %q"):format(operator, b)))
    for _, a in ipairs(values) do
      note(general, a, b)
      note(constant, a)
    end
  end
  print(operator, digest(table.concat(results, "\n")))
end
for name in ("abs ceil floor sqrt tointeger type modf fmod ult max min"):gmatch("%S+") do
  local results = {}
  for i, value in ipairs(values) do results[i] = outcome(math[name], value, 3):gsub("%-nan", "nan") end
  print(name, digest(table.concat(results)))
end
math.randomseed(42)
print(math.random(1000), math.random(-5, 1 << 40), math.random(), math.random(0))
print(("%.9f %.9f %.9f %.9f"):format(math.sin(1), math.log(10, 2), math.exp(2), 3 ^ 0.3))
print(tonumber("z", 36), tonumber(" 0x.8p1 "), tonumber("1e"), tonumber("9223372036854775808"))

-- Strings.
local text = ("The quick (brown (red)) fox, 42 dogs; x=1, y=0x2f. "):rep(40, "\n")
print(digest(text:upper():reverse()), text:find("fox", 30, true), text:match("%b()"))
print(digest((text:gsub("(%w+)=(%w+)", "%2=%1"))), select(2, text:gsub("%f[%a]%l+", string.upper)))
print(text:gsub("[^%s%p]-o", { fo = "FO" }):sub(-30), text:match("()(%d+)%s*(.-);"))
print(("%5d|%-8s|%+.3e|%#x|%c|%a|%q|%10.4s|%i"):format(42, "ab", 1 / 3, 255, 65, 0.1, "a\0\n", text, -3))
for _, format in ipairs { "<i1 I2 i3 i8", ">i2 I4 i7 i16", "!8 b Xi8 j h T", "<f d n f" } do
  local packed = format:pack(-5, 600, -30000, 123456789)
  print(#packed, digest(packed), format:unpack(packed))
end
print(string.unpack("z s2 c3", string.pack("z s2 c3", "one", "two", "six")))
local wide = utf8.char(72, 228, 8364, 0x1F600) .. "\u{7FF}\x41\z  \065"
print(utf8.len(wide), utf8.offset(wide, 4), utf8.len("\xff"), utf8.codepoint(wide, 1, -1))
for at, code in utf8.codes(wide) do io.write(at, ":", code, " ") end

-- Metamethods, closing, errors and coroutines.
local meta = {}
for event in ("add sub mul div mod pow idiv band bor bxor shl shr unm bnot concat len call index lt le eq"):gmatch("%S+") do
  meta["__" .. event] = function() return event end
end
local a, b = setmetatable({}, meta), setmetatable({}, meta)
print(a + 1, 2 - a, a * b, a / 2.5, a % 3, a ^ 2, a // 2, a & 1, 1 | a, a ~ b, a << 1, a >> 1)
print(-a, ~a, a .. "x", #a, a(1), a.field, a[1], a < b, a <= 1, 2 > a, a == b)
print(outcome(function()
  local _ <close> = setmetatable({}, { __close = function(_, cause) print("closed", cause) end })
  local missing = { inner = {} }
  return missing.inner.field.deeper
end))
for _, source in ipairs { "x = = 1", "goto nowhere", "for i = 1, 2, 0 do end", "return #5", "x = 'a",
  "local x <const> = 1; x = 2", "string.rep()", "return {} < {}", "break", "x = [==[a]=]" } do
  local chunk, message = load(source)
  print(message or outcome(chunk))
end
local function descend(depth) return 1 + descend(depth + 1) end
print(outcome(descend, 1), xpcall(error, debug.traceback, "traced"))
local worker = coroutine.create(function(...)
  local sum = select("#", ...)
  while true do sum = sum + select(2, pcall(coroutine.yield, sum)) end
end)
for i = 1, 4 do print(coroutine.resume(worker, i, i)) end
print(coroutine.status(worker), coroutine.close(worker), coroutine.resume(worker))

-- Dumping, the debug interface, files and the collector.
local dumped = string.dump(digest)
print(#dumped, #string.dump(digest, true), load(dumped, "dumped", "b")("again"))
local events = 0
debug.sethook(function() events = events + 1 end, "crl", 7)
digest("hooked")
debug.sethook()
print(events, debug.getinfo(digest, "S").linedefined, debug.getlocal(digest, 1), (debug.getupvalue(descend, 1)))
local file = io.tmpfile()
file:write("12 0x10 -3.5e1\n", text)
print(file:seek("set"), file:read("n", "n", "n", "L", 9, "l"))
print(#file:read("a"), file:close(), io.type(file), os.date("!%Y-%m-%d %H:%M", 1e9))
for _, mode in ipairs { "generational", "incremental" } do
  collectgarbage(mode)
  local weak, finalized, kept = setmetatable({}, { __mode = "k" }), 0, {}
  for i = 1, 3000 do
    local object = setmetatable({ tostring(i) }, { __gc = function() finalized = finalized + 1 end })
    weak[object] = { object }
    if i % 10 == 0 then kept[#kept + 1] = object end
  end
  collectgarbage()
  collectgarbage()
  local alive = 0
  for _ in pairs(weak) do alive = alive + 1 end
  print(mode, finalized, alive)
end

-- Loops that take most of the time.
local function fibonacci(n) return n < 2 and n or fibonacci(n - 1) + fibonacci(n - 2) end
local function tree(depth) return depth == 0 and {} or { tree(depth - 1), tree(depth - 1) } end
local function nodes(node) return node[1] and 1 + nodes(node[1]) + nodes(node[2]) or 1 end
for _ = 1, scale do
  local numbers, index, inside = {}, {}, 0
  for i = 1, 4000 do
    numbers[i] = i * 7919 % 10007
    index["key" .. numbers[i]], index[i + 0.5] = i, i
  end
  table.sort(numbers, function(x, y) return x > y end)
  table.insert(numbers, 5, table.remove(numbers, 100))
  table.move(numbers, 1, 500, 250)
  for re = -2, 1, 0.05 do
    for im = -1, 1, 0.05 do
      local x, y = 0, 0
      for _ = 1, 40 do
        x, y = x * x - y * y + re, 2 * x * y + im
        if x * x + y * y > 4 then goto escaped end
      end
      inside = inside + 1
      ::escaped::
    end
  end
  print(fibonacci(22), nodes(tree(11)), inside, index.key7919, digest(table.concat(numbers, ",")))
end
