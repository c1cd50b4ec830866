version: 1
x-any: &any { groups: [AUTHENTICATED] }
users:
  ann: { groups: [], token: "${T}", attrs: { store: 1 }, secrets: { k: "${K}" } }
sources:
  a: { mcp: [server, --port, 8], env: { LANG: C }, per_caller: true, idle_timeout: 1m, pins: { account: x } }
  b: { mcp: "https://b.example/mcp", retry: 1 }
  text: { mcp: npx server }
#              ^ invalid-value: write a command as a list
  empty: { mcp: [] }
#          ^ invalid-value: has no program
  word: { mcp: [server, "${secret:k}"] }
#                       ^ misplaced-secret: cannot be used here
  headers: { mcp: [server], retry: 1 }
#                           ^ conflicting-keys: only beside a URL
  env: { mcp: "https://b.example", env: { LANG: C } }
#                                  ^ conflicting-keys: only beside a command
  rules: { mcp: "https://b.example", errors: [] }
#                                    ^ conflicting-keys: only beside `http`
  shared: { mcp: [server], env: { K: "${secret:k}" }, per_caller: false }
#                                                                 ^ conflicting-keys: cannot share a session
  web: { http: "https://b.example", per_caller: true }
#                                   ^ conflicting-keys: only beside `mcp`
routes:
  POST /a: { <<: *any, params: { account: string, b: { type: string, as: B } }, forward: { source: a, tool: t } }
  GET /b/{id}: { <<: *any, params: { q: string }, forward: { source: b, resource: "x://{+id}{?q}" } }
  POST /c: { <<: *any, forward: { source: web, tool: t } }
#                                         ^ unknown-source: is no MCP server
  POST /d: { <<: *any, http: { source: b } }
#                                      ^ unknown-source: is no HTTP service
  POST /e: { <<: *any, forward: { source: b } }
#                      ^ missing-key: `tool`, `resource` or `prompt`
  POST /f: { <<: *any, forward: { source: b, tool: t, prompt: p } }
#                                                     ^ conflicting-keys: cannot stand beside
  POST /g: { <<: *any, forward: { source: b, tool: "{{ args.name }}" } }
#                                                  ^ invalid-value: cannot be a template
  GET /h: { <<: *any, forward: { source: b, resource: "x://{id" } }
#                                                     ^ invalid-value: no URI or template
  GET /i: { <<: *any, forward: { source: b, resource: "x://{id}" } }
#                                                     ^ unknown-parameter: no argument `id`
  GET /j: { <<: *any, forward: { source: b, resource: "x://a", arguments: { id: 1 } } }
#                                                                           ^ invalid-param: has no `{id}`
  POST /k: { <<: *any, params: { store: { from: caller.store }, s: { type: string, as: Store } }, forward: { source: b, tool: t } }
#                                                               ^ invalid-param: would take this for `store`
  POST /l: { <<: *any, params: { store: { from: caller.store } }, forward: { source: b, tool: t, arguments: {} } }
#                                ^ unsent-argument: nothing sends `store`
  POST /m: { <<: *any, params: { x: string }, forward: { source: a, tool: t, arguments: { Account: "{{ args.x }}" } } }
#                                ^ invalid-pin: get past the pin
  GET /n: { <<: *any, cache: 1m, forward: { source: b, tool: t } }
#                            ^ invalid-value: only a reading route
  GET /o: { <<: *any, params: { id: string }, forward: { source: b, resource: "x://{id}" } }
#                                                                             ^ invalid-param: cannot be absent
