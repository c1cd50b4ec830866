# Every secret that this map uses contains `S3CR3T`. `ADDRESS` is a service that repeats its requests.
version: 1
mcp: { enabled: true, read_only: false }
groups:
  ADMINS: { profiles: [admin] }
users:
  ann:
    groups: [ADMINS, NATIVE_MCP_CLIENT]
    token: "${file:token}"
    password: "${SIGN_IN}"
    secrets:
      header: "${OWN_HEADER}"
      path: "${file:own-path}"
      query: "${OWN_QUERY}"
      password: "${OWN_PASSWORD}"
x-source: &source
  redirects: same_origin
  errors:
    - when: result.error is defined
      code: CONFLICT
      message: "{{ result.error }} {{ response.headers.location }}"
sources:
  shared:
    <<: *source
    http: "http://ADDRESS/v1/${PATH_KEY}?app=${QUERY_KEY}"
    headers: { X-Variable: "${VARIABLE}", X-File: "<${file:key}>" }
    user: gateway
    password: "${PASSWORD}"
    pins: { account: "${ACCOUNT}" }
  own:
    <<: *source
    http: "http://ADDRESS/rest/${secret:path}/?q=${secret:query}"
    headers: { X-Own: "${secret:header}" }
    user: ann
    password: "${secret:password}"
  client:
    <<: *source
    http: http://ADDRESS/v1
    oauth: { token_url: "http://ADDRESS/token", client_id: app, client_secret: "${CLIENT_SECRET}" }
  grant:
    <<: *source
    http: http://ADDRESS/v1
    oauth:
      token_url: http://ADDRESS/token
      client_id: app
      client_secret: "${CLIENT_SECRET}"
      refresh_token: "${REFRESH_TOKEN}"
      query_param: t
  denied:
    http: http://ADDRESS/v1
    oauth:
      token_url: http://ADDRESS/status-400
      client_id: app
      client_secret: "${CLIENT_SECRET}"
      refresh_token: "${REFRESH_TOKEN}-other"
  proxied:
    <<: *source
    http: http://ADDRESS/v1
    proxy: "http://gateway:${PROXY_PASSWORD}@ADDRESS"
  tunnelled:
    http: "https://ADDRESS/${PATH_KEY}"
    proxy: "http://gateway:${PROXY_PASSWORD}@ADDRESS"
  down:
    http: "http://CLOSED/rest/${secret:path}/?q=${secret:query}"
  database:
    postgres: "postgres://gateway:${file:key}@CLOSED/shop"
routes:
  GET /pages/{answer}:
    groups: [ADMINS]
    http: { source: own, path: "/{answer}" }
    page: { items: "{{ result }}", next: "{{ response.links.next }}" }
    respond: { json: { page: "{{ result }}", headers: "{{ response.headers }}" } }
  GET /database: { groups: [ADMINS], sql: { query: SELECT 1 } }
