-- The load of race.py, for wrk. It posts the lines of the file args[1] in turn.
-- If args[2] is a secret, each request has a new event id and GitHub's signature.
local ffi = require("ffi")
ffi.cdef [[
  const void *EVP_sha256(void);
  unsigned char *HMAC(const void *hash, const char *key, int key_size, const char *data, size_t size,
    unsigned char *sum, unsigned int *sum_size);
]]

local bodies, requests, count = {}, {}, 0
local secret, run
local sum, digits = ffi.new("unsigned char[32]"), {}

local function post(body, signature)
  return wrk.format("POST", "/", { ["Content-Type"] = "application/json", ["X-Hub-Signature-256"] = signature }, body)
end

-- sign uses the OpenSSL that wrk links.
local function sign(body)
  ffi.C.HMAC(ffi.C.EVP_sha256(), secret, #secret, body, #body, sum, nil)
  for i = 1, 32 do
    digits[i] = bit.tohex(sum[i - 1], 2)
  end
  return "sha256=" .. table.concat(digits)
end

function init(args)
  secret, run = args[2], args[3]
  for body in io.lines(args[1]) do
    bodies[#bodies + 1] = body
    requests[#requests + 1] = post(body)
  end
end

function request()
  count = count + 1
  local at = count % #bodies + 1
  if not secret then
    return requests[at]
  end
  -- An event starts with {"id":"evt_ and 24 hex digits, of which args[3] gives the first 16.
  local body = '{"id":"evt_' .. run .. bit.tohex(count, 8) .. bodies[at]:sub(36)
  return post(body, sign(body))
end

function done(summary, latency)
  local e = summary.errors
  print(string.format("RESULT %d %d %d %d %d", summary.requests, summary.duration,
    latency:percentile(99), e.status, e.connect + e.read + e.write + e.timeout))
end
