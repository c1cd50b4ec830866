# What the official MCP conformance suite expects of a server, as a route map and nothing else.
# The suite cannot send a token, so everything is public.
version: 1
mcp: { enabled: true, builtin_tools: false, sessions: true }
x-open: &open { type: mcp, public: true }
x-name: &name { type: string, required: true, description: What the person is called }

routes:
  POST /mcp: { public: true }

  GET /text:
    <<: *open
    mcp: { code: test_simple_text, description: Answers with a text }
    respond: { text: This is a simple text response for testing. }
  GET /image:
    <<: *open
    mcp: { code: test_image_content, description: Answers with a picture }
    respond: { file: dot.png }
  GET /audio:
    <<: *open
    mcp: { code: test_audio_content, description: Answers with a sound }
    respond: { file: hush.wav }
  GET /embedded:
    <<: *open
    mcp: { code: test_embedded_resource, description: Answers with a resource }
    respond:
      content:
        - { uri: "test://embedded-resource", text: This is an embedded resource content. }
  GET /mixed:
    <<: *open
    mcp: { code: test_multiple_content_types, description: Answers with three items }
    respond:
      content:
        - "Multiple content types test:"
        - file: dot.png
        - { uri: "test://mixed-content-resource", json: { test: data, value: 123 } }
  GET /error:
    <<: *open
    mcp: { code: test_error_handling, description: Always fails }
    respond: { status: 500, text: This tool intentionally returns an error for testing }
  GET /progress:
    <<: *open
    mcp: { code: test_tool_with_progress, description: Runs two steps }
    params: { count: { type: integer, default: 1, description: Any digit but zero } }
    steps:
      - require: args.count > 0
      - require: args.count < 10
    respond: { text: Both steps are done }

  GET /resources/text:
    <<: *open
    mcp: { kind: resource, uri: "test://static-text", code: static_text, description: A fixed text }
    respond: { text: This is the content of the static text resource. }
  GET /resources/binary:
    <<: *open
    mcp: { kind: resource, uri: "test://static-binary", code: static_binary, description: A fixed picture }
    respond: { file: dot.png }
  GET /resources/template/{id}:
    <<: *open
    mcp: { kind: resource, uri: "test://template/{id}/data", code: template, description: Repeats its id }
    params: { id: { description: Any text } }
    respond: { json: { id: "{{ args.id }}", templateTest: true, data: "Data for ID: {{ args.id }}" } }

  GET /prompts/simple:
    <<: *open
    mcp: { kind: prompt, code: test_simple_prompt, description: One fixed message }
    respond: { text: This is a simple prompt for testing. }
  GET /prompts/arguments:
    <<: *open
    mcp: { kind: prompt, code: test_prompt_with_arguments, description: Repeats its arguments }
    params:
      arg1: { type: string, required: true, description: The first word }
      arg2: { type: string, required: true, description: The second word }
    respond: { text: "Prompt with arguments: arg1='{{ args.arg1 }}', arg2='{{ args.arg2 }}'" }
  GET /prompts/embedded:
    <<: *open
    mcp: { kind: prompt, code: test_prompt_with_embedded_resource, description: Holds a resource }
    params: { resourceUri: { type: string, required: true, description: The address to give it } }
    respond:
      messages:
        - { uri: "{{ args.resourceUri }}", text: Embedded resource content for testing. }
        - Please process the embedded resource above.
  GET /prompts/image:
    <<: *open
    mcp: { kind: prompt, code: test_prompt_with_image, description: Holds a picture }
    respond: { messages: [{ file: dot.png }, Please analyze the image above.] }

  GET /asks/name:
    <<: *open
    mcp:
      code: test_input_required_result_elicitation
      description: Greets the person by name
      confirm: { key: user_name, message: "What is your name?", ask: [name] }
    params: { name: *name }
    respond: { text: "Hello, {{ args.name }}!" }
  GET /asks/state:
    <<: *open
    mcp: { code: test_input_required_result_request_state, description: Asks yes or no, confirm: Please confirm }
    respond: { text: state-ok }
  GET /asks/tampered:
    <<: *open
    mcp: { code: test_input_required_result_tampered_state, description: Asks yes or no, confirm: Please confirm }
    respond: { text: state-ok }
  GET /asks/twice:
    <<: *open
    mcp:
      code: test_input_required_result_multi_round
      description: Asks two questions
      confirm:
        - { key: step1, message: "What is your name?", ask: [name] }
        - { key: step2, message: "{{ args.name }}, which colour do you like?", ask: [color] }
    params: { name: *name, color: { type: string, required: true, description: Any colour } }
    respond: { text: "{{ args.name }} likes {{ args.color }}" }
  GET /asks/prompt:
    <<: *open
    mcp:
      kind: prompt
      code: test_input_required_result_prompt
      description: Asks for its subject
      confirm: { key: user_context, message: "What should the prompt be about?", ask: [context] }
    params: { context: { type: string, required: true, description: The subject } }
    respond: { text: "Write about {{ args.context }}" }
  GET /asks/stream:
    <<: *open
    mcp: { code: test_streaming_elicitation, description: Asks yes or no, confirm: Please confirm }
    respond: { text: Confirmed }
  GET /asks/user:
    <<: *open
    mcp:
      code: test_elicitation
      description: Asks for a name and an address
      confirm: { message: "{{ args.message }}", ask: [username, email] }
    params:
      message: { type: string, required: true, description: What the person is asked }
      username: *name
      email: { type: string, required: true, description: The person's address }
    respond: { text: "{{ args.username }} has the address {{ args.email }}" }
  GET /asks/defaults:
    <<: *open
    mcp:
      code: test_elicitation_sep1034_defaults
      description: Asks for values that have defaults
      confirm: { message: Check these values, ask: [name, age, score, status, verified] }
    params:
      name: { type: string, default: John Doe, description: A name }
      age: { type: integer, default: 30, description: An age }
      score: { type: number, default: 95.5, description: A score }
      status: { enum: [active, inactive, pending], default: active, description: A status }
      verified: { type: boolean, default: true, description: Whether it is verified }
    respond: { text: "{{ args.name }}, {{ args.age }}, {{ args.score }}, {{ args.status }}, {{ args.verified }}" }
  GET /asks/choices:
    <<: *open
    mcp:
      code: test_elicitation_sep1330_enums
      description: Asks for every kind of choice
      confirm: { message: Choose, ask: [untitledSingle, titledSingle, legacyEnum, untitledMulti, titledMulti] }
    params:
      untitledSingle: { enum: [option1, option2, option3], required: true, description: One choice }
      titledSingle:
        oneOf: &titled [{ const: value1, title: First }, { const: value2, title: Second }]
        required: true
        description: One choice with titles
      legacyEnum:
        enum: [opt1, opt2]
        oneOf: [{ const: opt1, title: Option One }, { const: opt2, title: Option Two }]
        required: true
        description: One choice with titles in the older form
      untitledMulti: { type: array, items: { enum: [option1, option2, option3] }, required: true, description: Several choices }
      titledMulti: { type: array, items: { oneOf: *titled }, required: true, description: Several choices with titles }
    respond:
      json: ["{{ args.untitledSingle }}", "{{ args.titledSingle }}", "{{ args.legacyEnum }}", "{{ args.untitledMulti }}", "{{ args.titledMulti }}"]
  GET /quiet:
    <<: *open
    mcp: { code: test_logging_tool, description: Sends no log message }
    respond: { text: Done }
