version: "3.1"

rules:
  - rule: Handle a click on one of the action's buttons
    steps:
      - intent: faq_choice
      - action: action_faq

  # Without this rule, Rasa falls back to the action again and again.
  - rule: Listen after the action
    steps:
      - action: action_faq
