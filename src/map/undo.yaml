
# The route that `routegate undo` and the console call. The journal stores its key.

POST /data/undo:
  type: service
  profile: admin
  limits: { timeout: 1h, max_response: 1GiB }
  params:
    user: { type: string }
    since: { type: string }
    call: { type: string, maxLength: 100, description: "The id of one call, in place of `user` and `since`" }
    apply: { type: boolean, default: false }
    previewed: { type: string, description: "A preview's fingerprint. If the list now differs, nothing is applied" }
  x-handler: undo
  x-no-path: true
