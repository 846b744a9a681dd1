# Whatever this file leaves out keeps its default: `memvet policy show` prints them all.
purposes:
  flight_search: {owner: Digital sales, lawful_basis: contract, retention_days: 180}
  support: {owner: Customer care, lawful_basis: contract, retention_days: 90}
  fraud_review: {owner: Risk, lawful_basis: legitimate interest, retention_days: 30, roles: [analyst]}

# Keep "Pays with [card]" rather than nothing.
identifiers: mask

limit_keys: [refund_limit]
checks:
  known_status: {key: loyalty, one_of: [{status: silver}, {status: gold}]}

category_overrides:
  location:
    lifetimes: {stated_days: 7}

budgets:
  writers:
    helpdesk: {run: 200}

tenants:
  clinic:
    special_roles: [clinician]
    outcomes: {special.no_consent: rejected}
