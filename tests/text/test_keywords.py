from faqcluster.text.keywords import keywords


def test_words_that_set_a_group_apart_come_first():
    lost = ["I lost my card", "my card is lost", "lost card, what now?"]
    fees = ["card fee", "why is there a card fee?", "what's the fee for my card"]
    assert keywords([lost, fees]) == [["lost", "card"], ["fee", "card"]]


def test_placeholders_numbers_and_one_persons_words_are_left_out():
    texts = ["refund to [email] 123456", "refund [email] 123456 zebulon zebulon", "don't refund [phone], don't"]
    assert keywords([texts]) == [["refund"]]


def test_scripts_without_spaces():
    found = keywords([["我想退款", "怎么退款", "退款多久"], ["我想改密码", "忘记密码", "密码错误"]], 1)
    assert found == [["退款"], ["密码"]]


def test_nothing_to_say():
    assert keywords([]) == []
    assert keywords([[], ["the", "of the"], ["😀"]]) == [[], [], []]
