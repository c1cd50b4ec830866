# Deals and contacts of a Bitrix24 portal. Each employee acts through their own webhook.
# docs/guides/bitrix24.md explains this map.
version: 1

project:
  name: Bitrix24 CRM

mcp:
  enabled: true
  read_only: false
  builtin_tools: false
  ignore_empty: true
  max_result: 64KiB
  instructions: The deals and contacts of the company's CRM. Search before you create either.

groups:
  SALES:
    title: Sales

users:
  anna:
    groups: [NATIVE_MCP_CLIENT, SALES]
    token: "${ANNA_TOKEN}"
    secrets:
      webhook: "${ANNA_WEBHOOK:-}" # USER_ID/SECRET, from the webhook's address
  boris:
    groups: [NATIVE_MCP_CLIENT, SALES]
    token: "${BORIS_TOKEN}"
    secrets:
      webhook: "${BORIS_WEBHOOK:-}"

sources:
  portal:
    http: "${BITRIX_URL}/rest/${secret:webhook}"
    rate: 2/s
    retry: 2
    # The code in `error` tells more than the status does, so it comes first.
    errors:
      - when: result.error in ['QUERY_LIMIT_EXCEEDED', 'OPERATION_TIME_LIMIT']
        code: RATE_LIMITED
        message: The portal is over its limit ({{ result.error }})
      - when: result.error == 'NOT_FOUND'
        code: NOT_FOUND
        message: The portal has no such item
      - when: result.error == 'ACCESS_DENIED' and response.status == 400
        code: FORBIDDEN
        message: The portal does not let you use this item
      # Only an administrator can end these, so they are not tried again.
      - when: result.error is defined and (response.status in [401, 403] or result.error == 'OVERLOAD_LIMIT')
        code: FORBIDDEN
        message: The portal refuses this access ({{ result.error }}). Ask its administrator
      - when: result.error is defined and response.status == 400
        code: INVALID_ARGUMENT
        message: "{{ result.error_description | default(result.error) }}"
      # A failure may have the status 200, and its `error` may be "" or 0.
      - when: result.error is defined
        code: UPSTREAM_ERROR
        message: "{{ result.error_description | default(result.error) }}"

x-tool: &tool
  type: mcp
  groups: [SALES]

x-page: &page
  items: "{{ result.result.items }}"
  next: "{{ result.next }}"
  as: start

x-item: &item
  template: item.json.j2

x-id: &id
  type: integer
  minimum: 1
  description: The id, from a search

# The portal ignores a field that it does not know, so each one is a typed argument.
x-deal-params: &deal-params
  title:
    type: string
    minLength: 1
    description: The name of the deal
  stage:
    type: string
    description: The id of the stage, such as NEW or WON
  amount:
    type: number
    minimum: 0
    description: The amount, in the deal's currency
  contact:
    type: integer
    description: The id of the customer's contact
  comments:
    type: string
    description: A note on the deal

x-deal-fields: &deal-fields
  title: "{{ args.title }}"
  stageId: "{{ args.stage }}"
  opportunity: "{{ args.amount }}"
  contactId: "{{ args.contact }}"
  comments: "{{ args.comments }}"

x-contact-params: &contact-params
  name:
    type: string
    minLength: 1
    description: The first name
  last_name:
    type: string
    description: The last name
  post:
    type: string
    description: The job title
  comments:
    type: string
    description: A note on the contact

x-contact-fields: &contact-fields
  name: "{{ args.name }}"
  lastName: "{{ args.last_name }}"
  post: "{{ args.post }}"
  comments: "{{ args.comments }}"

# Every method is sent as a POST, so `read_only` says which ones only read.
# An `entityTypeId` of 2 means a deal, and 3 a contact.
routes:
  GET /deals:
    <<: *tool
    read_only: true
    mcp:
      code: find_deals
      description: Find deals by part of the title, by stage or by contact
    params:
      title:
        type: string
        description: Part of the title
      stage:
        type: string
        description: The id of the stage, such as NEW or WON
      contact:
        type: integer
        description: The id of the customer's contact
    http:
      method: POST
      path: /crm.item.list
      body:
        entityTypeId: 2
        select: [id, title, stageId, opportunity, currencyId, contactId]
        filter:
          "%title": "{{ args.title }}"
          "=stageId": "{{ args.stage }}"
          "=contactId": "{{ args.contact }}"
        order:
          id: ASC
    page: *page

  GET /deals/{id}:
    <<: *tool
    read_only: true
    mcp:
      code: get_deal
      description: Read one deal, with its note
    params:
      id: *id
    http:
      method: POST
      path: /crm.item.get
      body:
        entityTypeId: 2
        id: "{{ args.id }}"
    respond: *item

  POST /deals:
    <<: *tool
    mcp:
      code: create_deal
      description: Create a deal. Calling this twice creates two deals
      destructive: false
    params:
      <<: *deal-params
      title:
        type: string
        minLength: 1
        required: true
        description: The name of the deal
    http:
      path: /crm.item.add
      body:
        entityTypeId: 2
        fields: *deal-fields
    respond: *item

  PATCH /deals/{id}:
    <<: *tool
    mcp:
      code: update_deal
      description: Change the given fields of a deal, and keep the others
    params:
      id: *id
      <<: *deal-params
    http:
      method: POST
      path: /crm.item.update
      body:
        entityTypeId: 2
        id: "{{ args.id }}"
        fields: *deal-fields
    respond: *item

  GET /contacts:
    <<: *tool
    read_only: true
    mcp:
      code: find_contacts
      description: Find contacts by part of the first or the last name
    params:
      name:
        type: string
        description: Part of the first name
      last_name:
        type: string
        description: Part of the last name
    http:
      method: POST
      path: /crm.item.list
      body:
        entityTypeId: 3
        select: [id, name, lastName, post]
        filter:
          "%name": "{{ args.name }}"
          "%lastName": "{{ args.last_name }}"
        order:
          id: ASC
    page: *page

  GET /contacts/{id}:
    <<: *tool
    read_only: true
    mcp:
      code: get_contact
      description: Read one contact. Its phones and e-mail addresses are in `fm`
    params:
      id: *id
    http:
      method: POST
      path: /crm.item.get
      body:
        entityTypeId: 3
        id: "{{ args.id }}"
    respond: *item

  POST /contacts:
    <<: *tool
    mcp:
      code: create_contact
      description: Create a contact. Calling this twice creates two contacts
      destructive: false
    params:
      <<: *contact-params
      name:
        type: string
        minLength: 1
        required: true
        description: The first name
    http:
      path: /crm.item.add
      body:
        entityTypeId: 3
        fields: *contact-fields
    respond: *item

  PATCH /contacts/{id}:
    <<: *tool
    mcp:
      code: update_contact
      description: Change the given fields of a contact, and keep the others
    params:
      id: *id
      <<: *contact-params
    http:
      method: POST
      path: /crm.item.update
      body:
        entityTypeId: 3
        id: "{{ args.id }}"
        fields: *contact-fields
    respond: *item

  POST /contacts/{id}/channels:
    <<: *tool
    mcp:
      code: add_contact_channel
      description: Add a phone number or an e-mail address to a contact
      destructive: false
    params:
      id: *id
      kind:
        enum: [PHONE, EMAIL]
        required: true
        description: What the value is
      value:
        type: string
        minLength: 1
        required: true
        description: The number or the address
    http:
      path: /crm.item.update
      body:
        entityTypeId: 3
        id: "{{ args.id }}"
        fields:
          fm:
            n0: # this key adds an entry, and an entry's id would change it
              typeId: "{{ args.kind }}"
              valueType: WORK
              value: "{{ args.value }}"
    respond: *item
