package redis

import goredis "github.com/redis/go-redis/v9"

type script struct{ text, hash string }

func newScript(text string) script { return script{text, goredis.NewScript(text).Hash()} }

var incrScript = newScript(`
local n = redis.call('INCR', KEYS[1])
if n == 1 then redis.call('PEXPIRE', KEYS[1], ARGV[1]) end
return n`)

var swapScript = newScript(`
local old, new, ttl = unpack(ARGV)
if redis.call('GET', KEYS[1]) ~= old then return false end
if new then return redis.call('SET', KEYS[1], new, 'PX', ttl) end
return redis.call('DEL', KEYS[1])`)

// Scripts search and splice a record as text, as [encode] allows. Lua's JSON
// encoder would round its numbers and turn [] into {}.
const recordFunctions = `
local function find(entries, id_member)
  for i, entry in ipairs(entries) do
    if entry:find(id_member, 1, true) then return i end
  end
end

-- Returns a record up to its feedback, and the rest.
local function split(entry)
  local at = entry:find(',"feedback":{', 1, true) or #entry
  return entry:sub(1, at - 1), entry:sub(at)
end

-- Times in UTC sort as text once the Z is gone.
local function later(a, b) return a:sub(1, -2) > b:sub(1, -2) end
`

// The scripts that touch an index all start with these arguments. indexes is
// empty on a cluster, where a list's script cannot reach them.
const indexFunctions = `
local route, key, indexes = unpack(ARGV)

local function index(name, ttl)
  redis.call('HSET', name, route, key)
  if redis.call('PTTL', name) < tonumber(ttl) then redis.call('PEXPIRE', name, ttl) end
end

local function unindex(name)
  if redis.call('HGET', name, route) == key then redis.call('HDEL', name, route) end
end

-- An id that is not its own tag is left to the caller.
local function unindex_all(entries)
  if indexes == '' then return end
  for _, entry in ipairs(entries) do
    local _, record = pcall(cjson.decode, entry)
    local id = type(record) == 'table' and record.msg_id
    if type(id) == 'string' and not id:find('[%%{}]') then unindex(indexes .. id .. '}') end
  end
end
`

var indexScript = newScript(indexFunctions + `index(KEYS[1], ARGV[4])`)

var unindexScript = newScript(indexFunctions + `unindex(KEYS[1])`)

// appendScript returns the entries dropped, or nil if the record came too late.
var appendScript = newScript(recordFunctions + indexFunctions + `
local list, tombstone, own_index = unpack(KEYS)
local record, id_member, at, oldest, keep, ttl = unpack(ARGV, 4)
local forgotten = redis.call('GET', tombstone)
if forgotten and not later(at, forgotten) then return false end
if own_index then index(own_index, ttl) end

local entries = redis.call('LRANGE', list, 0, -1)
local same = find(entries, id_member)
if same then
  local head, feedback = split(record)
  if feedback == '}' then record = head .. select(2, split(entries[same])) end
  redis.call('LSET', list, same - 1, record)
  entries[same] = record
else
  redis.call('LPUSH', list, record)
  table.insert(entries, 1, record)
end

local dropped = {}
keep = tonumber(keep)
for i = #entries, 1, -1 do
  local time = entries[i]:match('"at":"([^"]+Z)"')
  if keep > 0 and i > keep or time and later(oldest, time) then
    redis.call('LREM', list, -1, entries[i])
    table.insert(dropped, entries[i])
  end
end
redis.call('PEXPIRE', list, ttl)
unindex_all(dropped)
return dropped`)

// feedbackScript returns the corrected entry, or nil if there is none.
var feedbackScript = newScript(recordFunctions + `
local id_member, feedback = unpack(ARGV)
local entries = redis.call('LRANGE', KEYS[1], 0, -1)
local i = find(entries, id_member)
if not i then return false end
local entry = split(entries[i]) .. feedback
redis.call('LSET', KEYS[1], i - 1, entry)
return entry`)

// forgetScript returns the entries removed. A tombstone never moves back in time.
var forgetScript = newScript(recordFunctions + indexFunctions + `
local list, tombstone = unpack(KEYS)
local now, ttl = unpack(ARGV, 4)
local entries = redis.call('LRANGE', list, 0, -1)
redis.call('DEL', list)
local forgotten = redis.call('GET', tombstone)
if not forgotten or later(now, forgotten) then redis.call('SET', tombstone, now, 'PX', ttl) end
unindex_all(entries)
return entries`)
