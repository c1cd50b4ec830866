version: 1
x-open: &open { public: true }
sources:
  api: { http: "https://api.example/v2", headers: { X-Key: "${KEY}", Accept: text/csv } }
routes:
  GET /a: { <<: *open, http: { path: "/a/{typo}" } }
#                                    ^ unknown-parameter: no argument `typo`
  GET /b: { <<: *open, params: { id: string }, http: { path: "/b/{id}" } }
#                                                            ^ invalid-param: cannot be absent
  GET /c: { <<: *open, http: { path: "https://other.example/c" } }
#                                    ^ invalid-value: the host belongs in the source
  GET /d: { <<: *open, http: { path: "/d/{{ args.id }}" } }
#                                    ^ invalid-value: not a template
  GET /e: { <<: *open, http: { path: /e/../admin } }
#                                    ^ invalid-value: the segments
  GET /f: { <<: *open, params: { key: { in: header, as: x_key } }, http: {} }
#                                ^ invalid-param: may set the header `x_key`
  GET /g: { <<: *open, params: { X-HTTP-Method-Override: { in: header } }, http: {} }
#                                ^ invalid-param: no argument may set
  GET /h: { <<: *open, params: { t: string }, http: { headers: { Authorization: "Bearer {{ args.t }}" } } }
#                                                                               ^ invalid-value: no argument may set
  GET /i: { <<: *open, http: { headers: { Host: other.example } } }
#                                         ^ invalid-value: sets this header itself
  GET /j: { groups: AUTHENTICATED, params: { owner: { from: caller.name }, who: { as: Owner } }, http: {} }
#                                                                          ^ invalid-param: take this for `owner`
  GET /k: { <<: *open, params: { ids: { type: array, style: matrix } }, http: {} }
#                                                           ^ invalid-param: does not work where
  GET /l: { <<: *open, params: { id: { as: other } }, respond: { text: x } }
#                                          ^ invalid-param: the route has no `http`
  GET /m: { <<: *open, sql: { source: api, query: SELECT 1 } }
#                                     ^ unknown-source: is no database
  POST /n: { <<: *open, http: { form: true, body: "a={{ args.a }}" } }
#                                                 ^ wrong-type: a form's body is a section
  POST /o: { <<: *open, http: {}, respond: { status: 409 } }
#                                                    ^ invalid-value: a write that was made
  GET /fine: { groups: AUTHENTICATED, http: { headers: { Accept: text/xml, Authorization: "Bearer {{ caller.key }}" } } }
  DELETE /p/{id}: { <<: *open, http: { path: /p, query: { all: "yes" } } }
# ^ unsent-argument: nothing sends `id`
