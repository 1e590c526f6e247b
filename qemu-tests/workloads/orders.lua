local function checksum(text)
    local sum = 0
    for i = 1, #text do
        sum = (sum * 31 + text:byte(i)) % 1000003
    end
    return sum
end

local function route(id)
    local names = {}
    for i = 1, 12 do
        names[i] = "item" .. (id * 7 + i * 13) % 101
    end
    table.sort(names)
    return checksum((table.concat(names, ","):gsub("item", "part")))
end

-- LuaJIT's gsub has 8 KiB of buffer on the stack, and the kernel's copy would end at a page never written.
local _ = ("item,"):rep(4000):gsub("item", "part")

local stop, total = os.clock() + tonumber(arg[1]), 0
while os.clock() < stop do
    for id = 1, 200 do
        total = total + route(id)
    end
end
