-- A level with two leaks: a log that only grows, and a texture for each wave.
local log = {}

local function remember(enemy)
  log[#log + 1] = string.rep("x", 1000) .. enemy.id
end

local function spawn_wave(count)
  local texture = load_texture(65536)
  for id = 1, count do
    remember({ id = id, texture = texture })
  end
end

for _ = 1, 20 do
  spawn_wave(50)
end
collectgarbage()
mark("level done")
