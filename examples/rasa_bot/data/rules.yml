version: "3.1"

rules:
  - rule: Handle a click on one of the action's buttons
    steps:
      - intent: faq_choice
      - action: action_faq
    wait_for_user_input: false

  # Without a rule for what follows the action, Rasa falls back to it again and again.
  - rule: Listen after an answer
    steps:
      - action: action_faq
      - slot_was_set:
          - faq_outcome: answer

  - rule: Listen after a clarification
    steps:
      - action: action_faq
      - slot_was_set:
          - faq_outcome: clarify

  - rule: Act on a hand-over
    steps:
      - action: action_faq
      - slot_was_set:
          - faq_outcome: handoff
      - action: utter_contact
