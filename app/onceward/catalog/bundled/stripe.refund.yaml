description: Refund all or part of a Stripe payment. Name its charge or its payment_intent.

vars:
  # Rejects a refund above what is left of the charge. The key must be able to read charges.
  refuse_excess: false

params:
  # The amount is required, because Stripe reads a missing one as everything.
  required: [amount, currency]
  oneOf: [{required: [charge]}, {required: [payment_intent]}]
  properties:
    charge: {type: string, pattern: "^(ch|py)_[A-Za-z0-9_]+$"}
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
    # Not `fraudulent`, which also puts the customer's card and email on a block list.
    reason: {enum: [duplicate, requested_by_customer]}

summary: >-
  Refund ${money(params.amount, params.currency, vars.decimals)}
  of ${has(params.charge) ? params.charge : params.payment_intent}
resource: '${has(params.charge) ? "charge/" + params.charge : "payment_intent/" + params.payment_intent}'
charge:
  amount: ${minorUnits(params.amount, params.currency, vars.decimals)}
  unit: ${params.currency}

# A refund carries no currency. Unchecked, 5000 approved as yen would go out as 50 dollars.
precondition:
  request:
    path: '/v1/${has(params.charge) ? "charges" : "payment_intents"}/${has(params.charge) ? params.charge : params.payment_intent}'
    query:
      expand: '${vars.refuse_excess && has(params.payment_intent) ? ["latest_charge"] : null}'
  # A payment intent that nobody has tried to pay has no charge, and so nothing left.
  require: >-
    object.currency.lowerAscii() == params.currency.lowerAscii()
    && (!vars.refuse_excess || [has(params.charge) ? object : object.latest_charge].all(paid,
    paid != null && params.amount <= paid.amount_captured - paid.amount_refunded))
  message: >-
    The payment ${object.currency.lowerAscii() != params.currency.lowerAscii()
    ? "is in " + object.currency.upperAscii() + ", not " + params.currency.upperAscii()
    : "has " + money([has(params.charge) ? object : object.latest_charge].map(paid,
    paid == null ? 0 : paid.amount_captured - paid.amount_refunded)[0],
    object.currency, vars.decimals) + " left to refund"}.
  facts:
    paid: ${money(object.amount, object.currency, vars.decimals)}
    refunded: >-
      ${[get(object, has(params.charge) ? "amount_refunded" : "latest_charge.amount_refunded")]
      .map(amount, amount == null ? null : money(amount, object.currency, vars.decimals))[0]}
    charge: >-
      ${get(object, has(params.charge) ? "id"
      : vars.refuse_excess ? "latest_charge.id" : "latest_charge")}
    customer: ${get(object, "customer")}

request:
  path: /v1/refunds
  form:
    charge: ${get(params, "charge")}
    payment_intent: ${get(params, "payment_intent")}
    amount: ${params.amount}
    reason: ${get(params, "reason")}
    metadata: {onceward_ref: "${effect.ref}"}

result:
  id: ${object.id}
  amount: ${object.amount}
  currency: ${object.currency}
  amount_text: ${money(object.amount, object.currency, vars.decimals)}

recovery:
  lookup:
    request:
      path: /v1/refunds
      query:
        charge: ${get(params, "charge")}
        payment_intent: ${get(params, "payment_intent")}
        limit: 100
    # A refund that failed agrees with a record that nothing happened.
    matches: >-
      object.data.filter(each, get(each, "metadata.onceward_ref") == effect.ref
      && !(effect.outcome == "not_happened" && get(each, "status") in ["failed", "canceled"]))
    next_page: 'object.has_more ? {"starting_after": object.data[size(object.data) - 1].id} : null'
    page_size_param: limit
    # Stripe's lists, unlike its search, show a write at once. Refunds cannot be deleted.
    trust_absence: true

evidence:
  kind: read_back
  request: {path: "/v1/refunds/${result.id}"}
  verified: object.status == "succeeded" && object.amount == params.amount
  failed: object.status in ["failed", "canceled"]
  every: 5m
  # Some payment methods keep a refund pending for days.
  within: 14d
  # A bank can send a refund back for 30 days after it succeeded.
  watch: 30d
  webhook:
    ref: >-
      get(event, "data.object.object") == "refund"
      ? get(event, "data.object.metadata.onceward_ref") : null
    object: event.data.object
    verified: event.data.object.status == "succeeded" && event.data.object.amount == params.amount
    failed: event.data.object.status in ["failed", "canceled"]
