-- For wrk. Sends the requests in the file that the argument names, in turn: a token, a tab and a body on each line.
-- An empty body makes a GET.

local requests, turn = {}, 0

function init(arguments)
  for line in io.lines(arguments[1]) do
    local token, body = line:match("([^\t]*)\t(.*)")
    local headers = { Host = wrk.headers.Host, Authorization = "Bearer " .. token, ["Content-Type"] = "application/json" }
    headers.Accept = "application/json"
    requests[#requests + 1] = body == "" and wrk.format("GET", nil, headers) or wrk.format("POST", nil, headers, body)
  end
end

function request()
  turn = turn % #requests + 1
  return requests[turn]
end

function done(summary, latency)
  local errors = summary.errors
  local failed = errors.connect + errors.read + errors.write + errors.status + errors.timeout
  print(string.format("%d %d %d %d %d", summary.requests, summary.bytes, failed, summary.duration, latency:percentile(99)))
end
