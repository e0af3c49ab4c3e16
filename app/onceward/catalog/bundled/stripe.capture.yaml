description: Take all or part of the money that a Stripe payment holds. The rest is released.
reversibility: compensable

params:
  # The amount is required, because Stripe reads a missing one as everything.
  required: [payment_intent, amount, currency]
  properties:
    payment_intent: {type: string, pattern: "^pi_[A-Za-z0-9_]+$"}
    amount:
      type: integer
      minimum: 1
      description: As Stripe writes it. 2500 is 25.00 USD, but 2,500 JPY.
    currency:
      type: string
      pattern: ^[A-Za-z]{3}$
      description: Three letters, such as usd.
      not:
        pattern: ^[Uu][Gg][Xx]$
        description: UGX is not supported, because Stripe documents two scales for it

summary: Capture ${money(params.amount, params.currency, vars.decimals)} of ${params.payment_intent}
resource: payment_intent/${params.payment_intent}
charge:
  amount: ${minorUnits(params.amount, params.currency, vars.decimals)}
  unit: ${params.currency}

precondition:
  request: {path: "/v1/payment_intents/${params.payment_intent}"}
  require: >-
    object.status == "requires_capture"
    && object.currency.lowerAscii() == params.currency.lowerAscii()
  message: >-
    It needs a hold in ${params.currency.upperAscii()}, but the payment is in
    ${object.currency.upperAscii()} and has the status ${object.status}.
  facts:
    held: ${money(object.amount, object.currency, vars.decimals)}
    charge: ${get(object, "latest_charge")}
    customer: ${get(object, "customer")}

request:
  path: /v1/payment_intents/${params.payment_intent}/capture
  form: {amount_to_capture: "${params.amount}"}

result:
  id: ${object.id}

recovery:
  # A hold is captured only once, so the payment itself is the record. It does not say by whom.
  lookup:
    request: {path: "/v1/payment_intents/${params.payment_intent}"}
    # If the only attempt was refused, someone else did it.
    matches: >-
      (object.status == "processing"
      || (object.status == "succeeded" && get(object, "amount_received") in [params.amount, null]))
      && !(effect.attempts == 1 && effect.cause.code == "provider_refused") ? [object] : []
    trust_absence: true

evidence:
  kind: read_back
  request: {path: "/v1/payment_intents/${params.payment_intent}"}
  verified: object.status == "succeeded" && get(object, "amount_received") in [params.amount, null]
  failed: object.status in ["requires_payment_method", "canceled"]

compensation:
  type: stripe.refund
  params:
    payment_intent: ${params.payment_intent}
    amount: ${params.amount}
    currency: ${params.currency}
