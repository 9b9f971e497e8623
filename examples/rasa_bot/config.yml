recipe: default.v1
assistant_id: faqcluster_shop
language: en

# This bot has no intents to learn: every message falls through to the action.
pipeline: []
policies:
  - name: RulePolicy
    core_fallback_action_name: action_faq
