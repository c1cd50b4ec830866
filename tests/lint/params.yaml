version: 1
mcp: { ignore_arguments: [callId] }
routes:
  POST /a/{id}/{key}:
    type: mcp
    public: true
    mcp: { code: a, description: d }
    respond: { text: ok }
    params:
      id: { required: false }
#                     ^ invalid-param: always required
      key: { in: query }
#                ^ invalid-param: is a placeholder
      lost: { in: path }
#                 ^ invalid-param: has no `{lost}`
      имя: string
#     ^ argument-key: refuse every tool
      callId: string
#     ^ invalid-param: ignore_arguments
      short: strnig
#            ^ invalid-value: did you mean `string`?
      slip: { type: string, maxlength: 3 }
#                           ^ unknown-key: did you mean `maxLength`?
      deep: { type: array, items: { tpye: string } }
#                                   ^ unknown-key: did you mean `type`?
      bound: { type: integer, minimum: low }
#                                      ^ invalid-schema: not a valid JSON Schema
      regex: { type: string, pattern: "(" }
#                                     ^ invalid-schema: not a valid JSON Schema
      remote: { $ref: "https://schemas.example/a.json" }
#     ^ invalid-schema: only inside the same schema
      unfit: { type: integer, maximum: 5, default: 6 }
#                                                  ^ invalid-param: default does not fit
      who: { from: caller.name }
#                  ^ invalid-param: public route
      what: { from: user.name }
#                   ^ invalid-value: `caller.name`
      Cookie: { in: header }
#     ^ invalid-param: credentials
  POST /b:
    public: true
    respond: { text: ok }
    params:
      all: { type: array, in: whole_body }
      field: string
#     ^ invalid-param: leaves no room
      flag: { type: boolean, in: query, default: no }
