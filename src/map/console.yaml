
# The calls that the console's pages make. The caller must first pass the access rule of `GET /console`.

x-for-anyone: &for-anyone { type: service, groups: [AUTHENTICATED], read_only: true, limits: &roomy { max_response: 64MiB }, x-no-path: true }
x-for-admins: &for-admins { type: service, profile: admin, read_only: true, limits: *roomy, x-no-path: true }
x-text: &text { type: string, maxLength: 500 }
x-records: &records { user: *text, event: *text, level: *text, write_outcome: *text, since: *text, until: *text }

POST /console/api/overview: { <<: *for-anyone, x-handler: console_overview }
POST /console/api/catalogue: { <<: *for-anyone, x-handler: console_catalogue }
POST /console/api/journal: { <<: *for-anyone, params: *records, x-handler: console_journal }

x-request: &request { id: { type: string, pattern: "^[ -~]{1,100}$", required: true } }

POST /console/api/inbox: { <<: *for-anyone, x-handler: console_inbox }
POST /console/api/request: { <<: *for-anyone, params: *request, x-handler: console_request }
POST /console/api/preview: { <<: *for-anyone, params: *request, x-handler: console_preview }

POST /console/api/catalogue_of: { <<: *for-admins, params: { user: { <<: *text, required: true } }, x-handler: console_catalogue }
POST /console/api/journal_csv: { <<: *for-admins, params: *records, x-handler: console_journal_csv }
POST /console/api/activity: { <<: *for-admins, params: *records, x-handler: console_activity }
POST /console/api/sources: { <<: *for-admins, x-handler: console_sources }
POST /console/api/edits: { <<: *for-admins, x-handler: console_edits }
POST /console/api/servers: { <<: *for-admins, params: { compare: { type: boolean, default: false } }, x-handler: console_servers }
POST /console/api/rights: { <<: *for-admins, params: { search: *text }, x-handler: console_rights }
POST /console/api/tokens: { <<: *for-admins, x-handler: console_tokens }

POST /console/api/create_token:
  <<: *for-admins
  read_only: false
  params:
    user: { <<: *text, required: true }
    expires: *text
    read_only: { type: boolean, default: false }
  x-handler: console_create_token

POST /console/api/revoke_token:
  <<: *for-admins
  read_only: false
  params: &stored-id
    # The pattern keeps a token that is sent by mistake out of the journal.
    id: { type: string, pattern: "^[0-9a-f]{12}$", required: true }
  x-handler: console_revoke_token

POST /console/api/grants: { <<: *for-anyone, x-handler: console_grants }
POST /console/api/revoke_grant: { <<: *for-anyone, read_only: false, params: *stored-id, x-handler: console_revoke_grant }
