description: Ask for an approval in a Slack channel, with buttons. Only `notify` can propose it.
asks_approval: true
# A message that is late is still of use, and so is its update.
expires_in: 7d

params:
  required: [channel]
  properties:
    text: {type: string, description: Plain text to show above the effect.}
    mention:
      type: array
      maxItems: 20
      items: {type: string, pattern: "^[UWS][A-Z0-9]+$"}
      description: The ids of the people and user groups to mention, such as U0123456789.
    message: {type: object, additionalProperties: true, description: The service writes it.}
    ts: {type: string, description: The service gives it to update a message.}

summary: '${has(params.ts) ? "Update a request" : "Ask"} for approval in ${params.channel}'

request:
  path: '/api/chat.${has(params.ts) ? "update" : "postMessage"}'
  json:
    channel: ${params.channel}
    ts: ${get(params, "ts")}
    text: ${get(params, "message.text")}
    blocks: ${get(params, "message.blocks")}
    parse: none
    # A preview would have Slack fetch whatever address an agent wrote.
    unfurl_links: false
    unfurl_media: false

responses:
  - when: get(object, "error") in ["cant_update_message", "edit_window_closed"]
    is: refused
    message: "Slack refused it: ${object.error}."

result:
  ts: ${object.ts}

# A second copy does less harm than a request that nobody sees, and an update can be repeated.
recovery:
  when_ambiguous: resend
  max_attempts: 1000

evidence:
  kind: acceptance
