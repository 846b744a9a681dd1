"""Who may do what: writers, tokens and the policy in force."""
