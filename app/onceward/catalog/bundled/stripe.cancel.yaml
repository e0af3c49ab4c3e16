description: Cancel a Stripe payment that has not been captured, and release its hold.

params:
  required: [payment_intent]
  properties:
    payment_intent: {type: string, pattern: "^pi_[A-Za-z0-9_]+$"}
    reason: {enum: [abandoned, duplicate, requested_by_customer]}

summary: Cancel ${params.payment_intent} and release its hold
resource: payment_intent/${params.payment_intent}

precondition:
  request: {path: "/v1/payment_intents/${params.payment_intent}"}
  require: object.status.startsWith("requires_")
  message: The payment has the status ${object.status}, so there is nothing to cancel.
  facts:
    amount: ${money(object.amount, object.currency, vars.decimals)}
    charge: ${get(object, "latest_charge")}
    customer: ${get(object, "customer")}

request:
  path: /v1/payment_intents/${params.payment_intent}/cancel
  form: {cancellation_reason: '${get(params, "reason")}'}

result:
  id: ${object.id}

recovery:
  # A cancellation takes no metadata, so this shows that it is cancelled, but not by whom.
  lookup:
    request: {path: "/v1/payment_intents/${params.payment_intent}"}
    # If the only attempt was refused, someone else did it.
    matches: >-
      object.status == "canceled"
      && !(effect.attempts == 1 && effect.cause.code == "provider_refused") ? [object] : []
    trust_absence: true

evidence:
  kind: read_back
  request: {path: "/v1/payment_intents/${params.payment_intent}"}
  verified: object.status == "canceled"
  within: 1d
