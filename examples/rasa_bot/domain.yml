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

# All of these are optional.
responses:
  utter_faq_clarify:
    - text: Which of these do you mean?
  utter_faq_handoff:
    - text: I don't know that one, sorry. Our team at help@example.org will.
  utter_faq_feedback:
    - text: Did that help?
