# The routes of a map that has `approve`. Each request says who may see it and who may decide it.

x-common: &common { type: api, groups: [AUTHENTICATED], limits: { max_response: 64MiB } }
x-id: &id { type: string, pattern: "^[ -~]{1,100}$", description: The `request` of a pending result }

GET /requests: { <<: *common, x-handler: list_requests }
GET /requests/{id}: { <<: *common, params: { id: *id }, x-handler: request_status }
POST /requests/{id}/approve: { <<: *common, params: { id: *id }, x-handler: approve_request }

POST /requests/{id}/reject:
  <<: *common
  params:
    id: *id
    reason: { type: string, maxLength: 1000, description: What the asker is told }
  x-handler: reject_request

GET /mcp/requests/{id}:
  <<: *common
  type: mcp
  mcp:
    code: request_status
    description: >-
      Find out what became of a call that waits for approval by another person. The status is pending, running,
      done (with the call's result), failed (with its error), unknown (it may have been made), rejected (with a
      reason) or expired
  params: { id: *id }
  x-handler: request_status_tool
