"""The model-written FAQs and messages of an imaginary web shop, installed as `faqcluster.example`."""
