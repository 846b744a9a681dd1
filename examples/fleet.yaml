# Each writer makes its own Ed25519 key, and gives you the public half for `public_keys`.
writers:
  - name: booking
    tenants: [northstar]
    source_types: [user, inference]
    ceiling: stated
  - name: helpdesk
    tenants: [northstar]
    purposes: [support]
  - name: crm
    tenants: ["*"]
    source_types: [system]
    scopes: [user, tenant]
    ceiling: verified
