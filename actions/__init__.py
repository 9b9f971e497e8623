"""The Rasa action, installed as `faqcluster.rasa`."""

from .faq_action import ActionFaq

__all__ = ["ActionFaq"]
