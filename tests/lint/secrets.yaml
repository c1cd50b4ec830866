version: 1
users:
  ann: { token: "${A}", secrets: { crm: hunter2, key: "${K:-hunter2}", "a b": x } }
#                                       ^ literal-secret: the secret `crm` of `ann`
#                                                     ^ literal-secret: the secret `key` of `ann`
#                                                                      ^ invalid-value: a secret's name
  bob: { token: "${secret:crm}" }
#               ^ misplaced-secret: cannot be used here
  eve: { token: "${E}", secrets: { crm: "${secret:key}" } }
#                                       ^ misplaced-secret: cannot be used here
sources:
  host: { http: "https://${secret:crm}.example/v1" }
#               ^ misplaced-secret: cannot be used here
  port: { http: "https://crm.example${secret:crm}/v1" }
#               ^ misplaced-secret: cannot be used here
  login: { http: "https://me:${secret:crm}@crm.example/v1" }
#                ^ misplaced-secret: cannot be used here
  whole: { http: "${secret:crm}" }
#                ^ misplaced-secret: cannot be used here
  base: { http: "${BASE}${secret:crm}" }
#               ^ misplaced-secret: cannot be used here
  db: { postgres: "postgres://db.example/shop?password=${secret:crm}" }
#                 ^ misplaced-secret: cannot be used here
  proxied: { http: "${BASE}/${secret:crm}", proxy: "http://proxy.example/${secret:key}" }
#                                                  ^ misplaced-secret: cannot be used here
  basic: { http: "https://crm.example?key=${secret:key}", user: app, password: hunter2 }
#                                                                              ^ literal-secret: the source `basic`
  keyed: { http: "https://crm.example", user: hunter2 }
#                                             ^ literal-secret: the source `keyed`
  twice: { http: "https://crm.example", headers: { authorization: "${A}" }, user: "${U}" }
#                                                                           ^ conflicting-keys: which `headers` sets too
  optional: { http: "https://crm.example", password: "${file:key:-none}" }
#                                                    ^ invalid-variable: only a variable can have a default
  nameless: { http: "https://crm.example", password: "${file:}" }
#                                                    ^ invalid-variable: needs a path
  file: { sqlite: a.db, password: "${P}" }
#                       ^ conflicting-keys: only beside `http`
  granted: { http: "${BASE}/${secret:crm}", oauth: { token_url: "${T}", client_id: a, refresh_token: "${R}" } }
#                                                                                                    ^ conflicting-keys: cannot be split
  signed: { http: "${BASE}", user: "${U}", oauth: { token_url: "${T}", client_id: a, client_secret: "${S}" } }
#                                  ^ conflicting-keys: sends its token in `Authorization`
  issued: { http: "${BASE}", oauth: { token_url: "${T}", client_id: "${secret:crm}", client_secret: "${S}" } }
#                                                                   ^ misplaced-secret: cannot be used here
  pinned: { http: "${BASE}", pins: { account: "${secret:crm}" } }
#                                             ^ misplaced-secret: cannot be used here
routes:
  GET /a: { public: true, http: { source: basic, headers: { X-Own: "${secret:crm}" } } }
#                                                                  ^ unexpanded-variable: a caller's secret is not expanded here
  GET /b: { public: true, http: { source: basic, headers: { X-Own: "${file:key}" } } }
#                                                                  ^ unexpanded-variable: not expanded here
