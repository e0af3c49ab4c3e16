providers:
  stripe:
    base_url: http://127.0.0.1:9111   # The fake. Remove this line for the real Stripe.
    auth: {bearer: {env: STRIPE_TOKEN}}   # The platform's own key, for every tenant.
    account: ${tenant.vars.stripe_account}
    headers:
      Stripe-Account: ${tenant.vars.stripe_account}
    # One secret signs the events of all connected accounts, and each event names its own.
    webhook: {scheme: stripe, secret: {env: STRIPE_CONNECT_SECRET}, account: event.account}

types:
  stripe.refund: {use: stripe.refund, owner: payments-oncall}

repeat_window: 1h

budgets:
  - name: daily-refunds
    unit: USD
    window: day
    per: ${effect.tenant}
    limit: ${tenant.vars.daily_limit}
