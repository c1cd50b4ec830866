version: 1
mcp:
  enabled: true
  toolsets:
    fine: [c1, 'c*']
    typo: [c1, cc1]
#              ^ unknown-code: did you mean
    two words: [c1]
#   ^ invalid-value: URL
x-tool: &tool { type: mcp, groups: [AUTHENTICATED] }
routes:
  GET /1: { <<: *tool, mcp: { code: c1, description: d, kind: resource }, respond: { text: x } }
#                      ^ missing-key: `uri`
  GET /2: { <<: *tool, mcp: { code: c2, description: d, uri: 'z://b' }, respond: { text: x } }
#                                                       ^ conflicting-keys: a tool has no
  GET /3: { <<: *tool, mcp: { code: c3, description: d, kind: prompt, destructive: true }, respond: { text: x } }
#                                                                     ^ conflicting-keys: a prompt has no
  POST /4: { <<: *tool, mcp: { code: c4, description: d, kind: prompt }, respond: { text: x } }
#                                    ^ invalid-value: this route writes
  GET /5: { <<: *tool, mcp: { code: c5, description: d, kind: resource, uri: terms }, respond: { text: x } }
#                                                                            ^ invalid-value: no URI
  GET /6: { <<: *tool, mcp: { code: c6, description: d, kind: resource, uri: 'f://{idd}' }, params: { id: integer }, respond: { text: x } }
#                                                                            ^ unknown-parameter: did you mean `id`
  GET /7: { <<: *tool, mcp: { code: c7, description: d, kind: resource, uri: 'a://b' }, params: { id: { type: integer, required: true } }, respond: { text: x } }
#                                                                            ^ invalid-param: does not give it
  GET /8: { <<: *tool, mcp: { code: c8, description: d, kind: resource, uri: 'a://b' }, respond: { text: x } }
#                                                                            ^ route-conflict: same URIs
  GET /9: { <<: *tool, mcp: { code: c9, description: d, kind: resource, uri: 'c://{a}{b}' }, params: { a: string, b: string }, respond: { text: x } }
#                                                                            ^ invalid-value: one segment
  GET /10: { <<: *tool, mcp: { code: c10, description: d, kind: resource, uri: 'd://{#a}' }, respond: { text: x } }
#                                                                              ^ invalid-value: no URI
  GET /11: { <<: *tool, mcp: { code: c11, description: d, confirm: true }, respond: { text: x } }
#                                                                  ^ invalid-value: no question
  GET /12: { <<: *tool, mcp: { code: c12, description: d, confirm: ~ }, respond: { text: x } }
#                                                         ^ invalid-value: no question
  GET /13: { <<: *tool, mcp: { code: c13, description: d, confirm: 'Go {{ args.id' }, respond: { text: x } }
#                                                                              ^ template-syntax: does not compile
  GET /14: { <<: *tool, mcp: { code: c14, description: d, confirm: { message: Why, ask: [reson] } }, params: { reason: string }, respond: { text: x } }
#                                                                                        ^ unknown-parameter: did you mean `reason`
  GET /15: { <<: *tool, mcp: { code: c15, description: d, confirm: { message: Why, ask: [pin] } }, params: { pin: { type: string, secret: true } }, respond: { text: x } }
#                                                                                        ^ invalid-param: it is secret
  GET /16: { <<: *tool, mcp: { code: c16, description: d, confirm: { message: Why, ask: [tags] } }, params: { tags: array }, respond: { text: x } }
#                                                                                        ^ invalid-param: a form cannot show it
  GET /17: { <<: *tool, mcp: { code: c17, description: d, confirm: { message: Why, ask: [me] } }, params: { me: { from: caller.name } }, respond: { text: x } }
#                                                                                        ^ invalid-param: `from` fills it
  GET /18: { <<: *tool, mcp: { code: c18, description: d, kind: prompt, complete: { a: { route: GET /111 } } }, params: { a: string }, respond: { text: x } }
#                                                                                               ^ unknown-route: did you mean
  GET /19: { <<: *tool, mcp: { code: c19, description: d, kind: prompt, complete: { a: { route: POST /4 } } }, params: { a: string }, respond: { text: x } }
#                                                                                               ^ invalid-value: each keystroke
  GET /20: { <<: *tool, mcp: { code: c20, description: d, kind: prompt, complete: { b: { route: GET /1 } } }, params: { a: string }, respond: { text: x } }
#                                                                                   ^ unknown-parameter: `b`
  GET /21: { <<: *tool, mcp: { code: c21, description: d, kind: prompt }, respond: { content: [x] } }
#                                                                                    ^ conflicting-keys: a prompt cannot
  GET /22: { <<: *tool, mcp: { code: c22, description: d, kind: tool }, respond: { messages: [x] } }
#                                                                                  ^ conflicting-keys: a tool cannot
  GET /23: { <<: *tool, mcp: { code: c23, description: d, output: object }, respond: { content: [x] } }
#                                                                                      ^ conflicting-keys: `output`
  GET /24: { <<: *tool, mcp: { code: c24, description: d, kind: tool }, respond: { content: [{ result: true }] } }
#                                                                                              ^ missing-handler: no result
  GET /25: { <<: *tool, mcp: { code: c25, description: d, kind: tool }, respond: { content: [{ base64: AA== }] } }
#                                                                                            ^ missing-key: `content_type`
  GET /26: { <<: *tool, mcp: { code: c26, description: d, kind: tool }, respond: { content: [{ uri: 'a://b' }] } }
#                                                                                            ^ missing-key: nothing to show
  GET /27: { groups: [AUTHENTICATED], mcp: { code: c27, description: d, confirm: Sure }, respond: { text: x } }
#                                                                                ^ conflicting-keys: nobody would be asked
#                                     ^ ignored-publication: type
  GET /28: { <<: *tool, mcp: { code: c28, description: d, kind: resource, uri: 'g://a', complete: { a: { route: GET /1 } } }, params: { a: string }, respond: { text: x } }
#                                                                                                   ^ invalid-param: only the variables
