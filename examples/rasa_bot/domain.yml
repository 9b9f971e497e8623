version: "3.1"

actions:
  - action_faq
intents:
  - faq_choice
entities:
  - faq
slots:
  faq_outcome:
    type: categorical
    values: [answer, clarify, handoff]
    mappings:
      - type: custom

responses:
  utter_contact:
    - text: Write to help@example.org, and a person will answer.
  # The rest are optional: the action uses them where they exist.
  utter_faq_clarify:
    - text: Which of these do you mean?
  utter_faq_handoff:
    - text: I don't know that one, sorry.
  utter_faq_feedback:
    - text: Did that help?
