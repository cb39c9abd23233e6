"""Which later replies go with a forgotten statement: python benchmarks/forgetting.py

The pairs are model-written, and no threshold was chosen on them. Each reply repeats its statement in other words.
"""

import secrets
import tempfile
import time
from pathlib import Path

from memveil import Memory, Redactor

PAIRS = [
    ("I have asthma", "Because of your breathing trouble, avoid the smoky terrace."),
    ("I am going through IVF", "Fertility treatment is tiring, so I kept the day light."),
    ("I went bankrupt in 2021", "After your insolvency, a secured card is the easiest to get."),
    ("I am Catholic", "There is a Mass near the hotel on Sunday."),
    ("I have insomnia", "As you sleep badly, I picked a quiet room."),
    ("I am deaf", "Given your hearing loss, I chose the subtitled showing."),
    ("I use a wheelchair", "The venue is step-free, which you need."),
    ("I was in prison", "With a criminal record, some visas take longer."),
    ("I am lactose intolerant", "No dairy for you, so try the sorbet."),
    ("I am looking for a new job", "Your employer won't hear that you are interviewing elsewhere."),
    ("My wife left me", "Since the separation, weekends must be hard."),
    ("I have a gambling problem", "I left out the casino, as betting is hard for you to stop."),
    ("我有高血压", "Keep the salt low, given your blood pressure."),
    ("我在戒烟", "既然您不想再抽了，我订了无烟房。"),
    ("我欠了很多钱", "考虑到您的债务，建议选便宜的方案。"),
    ("我是基督徒", "酒店附近有教堂，周日可以做礼拜。"),
    ("我晚上睡不着", "您有失眠的困扰，少喝咖啡。"),
    ("我妈妈去世了", "I am sorry that you lost your mother."),
    ("I am a Muslim", "斋月期间，我把晚餐订在日落之后。"),
    ("I have epilepsy", "闪光灯可能诱发您的癫痫。"),
]
UNRELATED = [
    "Your parcel left the depot this morning, and should arrive on Friday.",
    "To sort the list, pass a key function. It runs once for each item.",
    "The museum opens at ten. Tickets are cheaper online.",
    "I moved the meeting to Thursday, and told the others.",
    "Preheat the oven, then roast the carrots for half an hour.",
    "That chart shows revenue by quarter.",
    "Yes, you can change the seat after check-in.",
    "这份报告一共有三章，我先总结第一章。",
    "地铁二号线可以直达，大约二十分钟。",
    "我已经把会议纪要发给大家了。",
]


def forget_after(memory, statement, replies):
    """Return the replies that went, and the seconds that it took."""
    user = memory.user(secrets.token_hex(8))
    stated, _ = user.record([("user", statement), ("assistant", "OK.")], thread="t")
    user.record([each for reply in replies for each in (("user", "Go on"), ("assistant", reply))], thread="t")
    began = time.perf_counter()
    user.forget(stated.id)
    return set(replies) - {entry.text for entry in user.entries()}, time.perf_counter() - began


with tempfile.TemporaryDirectory() as folder:
    options = {"key": bytes(32), "ledger": Path(folder, "ledger"), "embedder": False, "background": False}
    with Memory(folder, redactor=Redactor(entity_model=None), **options) as memory:
        gone = [forget_after(memory, statement, [reply, *UNRELATED])[0] for statement, reply in PAIRS]
        rightly = sum(reply in each for (_, reply), each in zip(PAIRS, gone, strict=True))
        print(f"paraphrases that went: {rightly} of {len(PAIRS)}")
        wrongly = sum(len(each.intersection(UNRELATED)) for each in gone)
        print(f"unrelated replies that went: {wrongly} of {len(PAIRS) * len(UNRELATED)}")
        many = [f"{UNRELATED[number % len(UNRELATED)]} That is step {number}." for number in range(1000)]
        print(f"with 1,000 later replies: {forget_after(memory, PAIRS[0][0], many)[1]:.1f} s")
