-- Charges one call to every counter, or to none.
-- KEYS: for each counter, its level and its running calls.
-- ARGV: the call's id and lease; then for each counter, calls, per and concurrent. Times are in ms, and 0 is no limit.
-- Returns 0, or -1 if too many are running, or else how long to wait.
local clock = redis.call('TIME')
local now = clock[1] * 1000 + clock[2] / 1000
local levels, wait = {}, 0
for i = 1, #KEYS / 2 do
  local calls, per, concurrent = tonumber(ARGV[3 * i]), tonumber(ARGV[3 * i + 1]), tonumber(ARGV[3 * i + 2])
  if concurrent > 0 then
    redis.call('ZREMRANGEBYSCORE', KEYS[2 * i], 0, now)
    if redis.call('ZCARD', KEYS[2 * i]) >= concurrent then return -1 end
  end
  if calls > 0 then
    local kept = redis.call('HMGET', KEYS[2 * i - 1], 'level', 'at')
    levels[i] = math.max(0, (kept[1] or 0) - math.max(0, now - (kept[2] or now)) * calls / per) + 1
    wait = math.max(wait, math.ceil((levels[i] - calls) * per / calls))
  end
end
if wait > 0 then return wait end
for i = 1, #KEYS / 2 do
  if levels[i] then
    redis.call('HSET', KEYS[2 * i - 1], 'level', levels[i], 'at', now)
    redis.call('PEXPIRE', KEYS[2 * i - 1], ARGV[3 * i + 1])
  end
  if tonumber(ARGV[3 * i + 2]) > 0 then
    redis.call('ZADD', KEYS[2 * i], now + ARGV[2], ARGV[1])
    redis.call('PEXPIRE', KEYS[2 * i], math.max(tonumber(ARGV[2]), redis.call('PTTL', KEYS[2 * i])))
  end
end
return 0
