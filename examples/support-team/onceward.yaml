# A support team's rules for refunds. Amounts are in cents.

# Keeps the parameters of refused proposals in the history, so that a replay can judge them too.
keep_refused_params: true

providers:
  stripe:
    base_url: {env: STRIPE_URL}  # Leave it out to reach Stripe itself.
    auth: {bearer: {env: STRIPE_API_KEY}}
  slack:
    base_url: {env: SLACK_URL}  # Likewise.
    auth: {bearer: {env: SLACK_BOT_TOKEN}}
    clicks: {signing_secret: {env: SLACK_SIGNING_SECRET}}

types:
  stripe.refund:
    use: stripe.refund
    owner: support-oncall
    expires_in: 24h
    vars: {refuse_excess: true}
    # The task is the ticket. The agent's host sets it, so a model cannot make one up.
    unique_by: ${effect.task}/${effect.resource}
  slack.approval: {use: slack.approval}

# The facts are what Stripe says of the payment, whether the agent named its charge or its intent.
policy:
  # `recent.amount` is all that Onceward has ever refunded of the charge, this refund included.
  - name: over-100-needs-a-lead
    types: [stripe.refund]
    per: ${facts.charge}
    window: total
    when: recent.amount > 10000
    approvals: 1
    from: leads
    not_subject: true
  - name: over-1000-needs-two-people
    types: [stripe.refund]
    per: ${facts.charge}
    window: total
    when: recent.amount > 100000
    approvals: 2
    not_subject: true
  # `unique_by` cannot tell that a charge and its payment intent are one payment. The facts can.
  - name: twice-in-a-ticket-needs-a-lead
    types: [stripe.refund]
    per: ${effect.task}/${facts.charge}
    window: total
    when: recent.count > 1
    approvals: 1
    from: leads
    not_subject: true

budgets:
  - name: daily
    types: [stripe.refund]
    unit: USD
    limit: 500000
    window: day
    timezone: America/Chicago
  - name: per-customer
    types: [stripe.refund]
    unit: USD
    limit: 30000
    window: 30d
    # A guest's payment has no customer. It gets a share of its own, or all guests would have one.
    per: '${has(facts.customer) ? facts.customer : facts.charge}'

notify:
  - when: effect.state == "pending"
    type: slack.approval
    params: {channel: C0LEADS}
    rate: none
  - when: effect.state == "pending"
    after: 2h
    type: slack.approval
    params: {channel: C0MANAGERS, text: This refund has waited two hours.}
    rate: none
