# What the team expects of onceward.yaml. `onceward policy test` runs these offline.

type: stripe.refund
task: ticket-1
params: {charge: ch_1, amount: 6000, currency: usd}
facts: {charge: ch_1, customer: cus_1}

cases:
  - name: up to $100 goes by itself
    params: {charge: ch_1, amount: 10000, currency: usd}
    expect: allowed
  - name: a cent more needs a lead
    params: {charge: ch_1, amount: 10001, currency: usd}
    expect: {needs_approval: {approvals: 1, from: leads}}
  - name: the parts add up, whichever name the payment is given
    earlier: [{ago: 90d, params: {payment_intent: pi_1, amount: 6000, currency: usd}}]
    expect: {needs_approval: over-100-needs-a-lead}
  - name: a second refund in one ticket is a duplicate
    earlier: [{task: ticket-1, params: {charge: ch_1, amount: 5999, currency: usd}}]
    expect: duplicate
  - name: by the payment's other name, a second refund in one ticket needs a lead
    params: {charge: ch_1, amount: 4000, currency: usd}
    earlier: [{task: ticket-1, params: {payment_intent: pi_1, amount: 4000, currency: usd}}]
    expect: {needs_approval: twice-in-a-ticket-needs-a-lead}
  - name: no more is refunded than is left of the charge
    answer: {id: ch_1, currency: usd, amount: 8000, amount_captured: 8000, amount_refunded: 2001}
    expect: precondition_failed

  - name: a customer gets $300 in 30 days, over all their charges
    earlier:
      - ago: 29d
        params: &large {charge: ch_2, amount: 25000, currency: usd}
        facts: &other-charge {charge: ch_2, customer: cus_1}
    expect: {over_budget: per-customer}
  - name: there is room again once the earlier refund is old enough
    earlier: [{ago: 31d, params: *large, facts: *other-charge}]
    expect: allowed
  - name: guests do not use up one another's budget
    facts: {charge: ch_1, customer: null}
    earlier: [{params: *large, facts: {charge: ch_2, customer: null}}]
    expect: allowed
  - name: after a raise, a refund over $1,000 needs a lead and a second person
    params: {charge: ch_1, amount: 100001, currency: usd}
    raised: [{budget: per-customer, per: cus_1, limit: 200000}]
    expect: {needs_approval: [over-100-needs-a-lead, over-1000-needs-two-people]}
  - name: the day ends at $5,000
    earlier: [{times: 20, params: *large, facts: {charge: ch_2, customer: cus_2}}]
    expect: {over_budget: daily}
