version: 1
x-client: &client { token_url: "https://id.example/token", client_id: me, client_secret: "${SECRET}" }
sources:
  fine: { http: "${URL}", oauth: { <<: *client, scopes: [a, b], params: { audience: crm } } }
  public: { http: "${URL}", oauth: { token_url: "${ID}", client_id: me, refresh_token: "${REFRESH}" } }
  in_query: { http: "${URL}", oauth: { <<: *client, query_param: auth }, headers: { Authorization: "${KEY}" } }
  twice: { http: "${URL}", oauth: *client, headers: { Authorization: "${KEY}" } }
#                                                                    ^ conflicting-keys: sends its token in `Authorization`
  database: { sqlite: a.db, oauth: *client }
#                           ^ conflicting-keys: only beside `http`
  nowhere: { http: "${URL}", oauth: { client_id: me, client_secret: "${SECRET}" } }
#                            ^ missing-key: needs `token_url`
  bare: { http: "${URL}", oauth: { <<: *client, token_url: id.example } }
#                                                          ^ invalid-value: not a URL
  no_grant: { http: "${URL}", oauth: { token_url: "${ID}", client_id: me } }
#                             ^ missing-key: `client_secret`, `refresh_token` or both
  no_secret: { http: "${URL}", oauth: { client_auth: body, token_url: "${ID}", client_id: me, refresh_token: "${R}" } }
#                                       ^ conflicting-keys: only beside `client_secret`
  written: { http: "${URL}", oauth: { <<: *client, refresh_token: hunter2 } }
#                                                                 ^ literal-secret: the source `written`
  put: { http: "${URL}", oauth: { <<: *client, method: PUT } }
#                                                      ^ invalid-value: unknown token request method
  own: { http: "${URL}", oauth: { <<: *client, params: { grant_type: password } } }
#                                                        ^ invalid-value: sets this field itself
  scope: { http: "${URL}", oauth: { <<: *client, scopes: ["${SCOPE}"] } }
#                                                         ^ invalid-value: the name of a scope
  name: { http: "${URL}", oauth: { <<: *client, query_param: "a=b" } }
#                                                            ^ invalid-value: the name of a parameter
