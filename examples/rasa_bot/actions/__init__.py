from faqcluster.rasa import ActionFaq

__all__ = ["ActionFaq"]
