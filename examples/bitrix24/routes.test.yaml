# `routegate test examples/bitrix24/routes.test.yaml` runs these without a portal.
tests:
  a search sends only the filters that it was given:
    as: anna
    upstream:
      POST /crm.item.list:
        json: { result: { items: [{ id: 1, title: Tea }] }, total: 1 }
    call: find_deals
    args: { title: tea, stage: "" }
    sent:
      body: { entityTypeId: 2, filter: { "%title": tea } }
    result: { rows: [{ id: 1 }], truncated: false }

  a list with more rows has a cursor:
    as: anna
    upstream:
      POST /crm.item.list:
        json: { result: { items: [{ id: 1 }] }, next: 50, total: 51 }
    call: find_contacts
    result: { truncated: true }
    contains: '"next":'

  a change names the portal's fields:
    as: anna
    upstream:
      POST /crm.item.update:
        json: { result: { item: { id: 7, stageId: WON } } }
    call: update_deal
    args: { id: 7, stage: WON }
    sent:
      body: { entityTypeId: 2, id: 7, fields: { stageId: WON } }
    result: { id: 7, stageId: WON }

  a field that the portal would ignore is refused:
    as: anna
    call: update_deal
    args: { id: 7, stageID: WON }
    expect: INVALID_ARGUMENT

  read-only mode lets a search through and blocks a change:
    read_only: true
    upstream:
      POST /crm.item.list:
        json: { result: { items: [] }, total: 0 }
    steps:
      - as: anna
        call: find_deals
      - as: anna
        call: create_deal
        args: { title: Tea }
        expect: READ_ONLY

  a missing deal is not a wrong argument:
    as: anna
    upstream:
      POST /crm.item.get:
        status: 400
        json: { error: NOT_FOUND, error_description: Item not found }
    call: get_deal
    args: { id: 7 }
    expect: NOT_FOUND

  a colleague's deal is forbidden:
    as: boris
    upstream:
      POST /crm.item.get:
        status: 400
        json: { error: ACCESS_DENIED, error_description: Access denied }
    call: get_deal
    args: { id: 7 }
    expect: FORBIDDEN

  the request limit is not an outage:
    as: anna
    upstream:
      POST /crm.item.add:
        status: 503
        json: { error: QUERY_LIMIT_EXCEEDED, error_description: Too many requests }
    call: create_deal
    args: { title: Tea }
    expect: RATE_LIMITED

  an empty error inside a 200 is a failure:
    as: anna
    upstream:
      POST /crm.item.add:
        json: { error: "", error_description: The field is locked }
    call: create_contact
    args: { name: Buyer }
    expect: UPSTREAM_ERROR
    contains: The field is locked
