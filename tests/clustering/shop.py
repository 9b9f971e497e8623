"""Model-written messages to a small shop."""

GIFT_WRAP = [
    "can you gift wrap my order?",
    "do you offer gift wrapping?",
    "is gift wrapping available?",
    "i would like this gift wrapped",
    "how do i add gift wrap to my order",
    "how much does gift wrapping cost?",
]
PASSWORD = [
    "i forgot my password",
    "how do i reset my password?",
    "can't remember my password",
    "i need a new password",
    "password reset please",
    "help me change my password",
]
ONE_OFFS = [
    "who won the match last night",
    "my cat sleeps on the keyboard",
    "is the moon a planet",
    "recommend a good crime novel",
    "the bus was late again",
    "translate good morning into french",
    "what is seventeen times four",
    "it is raining in lisbon",
]
