"""Writes the redactor's generated word tables. NOTICE credits their sources.

It needs `pip install jieba faker opencc-python-reimplemented huggingface-hub`.
"""

import math
import re
import textwrap
from collections import Counter
from importlib.resources import files
from pathlib import Path

from faker.providers.person import zh_CN
from huggingface_hub import hf_hub_download

LANGUAGES = Path(__file__).parents[1] / "redaction/memveil_redaction/_languages"

# jieba's names lean to history books, so these characters of living people's names are mixed in.
MODERN = (
    "伟芳娜敏静秀英丽强磊军洋勇艳杰娟涛明超兰霞平刚桂华建国文玉萍红玲芬燕彬鹏辉宇浩凯俊帆旭宁龙林欣佳怡婷雪慧颖琳璐晶妍茜秋珊莎锦"
    "青倩婉娴瑾露瑶雁蓓仪荷丹蓉君琴蕊薇菁梦岚婕馨瑗韵思梓涵轩睿泽博诗雨萱子一诺辰航熙悦彤晨昊然嘉豪志晓小海波斌峰飞亮健鑫阳春梅云凤"
    "莉淑珍美琪雅心可依语若沐奕皓铭锐哲翔毅恒坤庆德永立新东成荣光振家宏兴忠学世天瑞祥福金爱惠翠月娥香莲素洁丽媛菲瑜曼舒雯晴蕾楠霖鸿耀"
    "景远佑宗宪冠柏承彦廷佩筱珮钰芷妤晖韬腾骏锋钢炜烨煜楷栋松森源清江河胜利卫民全贵顺向正启继连守长少书亚安乐朋威剑雷震岩璇瑄萌冰凡"
)


def write(name, about, **entries):
    text = f"# Made by scripts/make_word_tables.py. {about}\n"
    for key, words in entries.items():
        text += f'\n{key} = """\n{textwrap.fill(" ".join(words), 120, break_on_hyphens=False)}\n"""\n'
    (LANGUAGES / name).write_text(text)


def costs(weights):
    """Each character with -10 ln p."""
    total = sum(weights.values())
    return [f"{word}{round(-10 * math.log(weight / total))}" for word, weight in Counter(weights).most_common()]


def english():
    tokens = Path(hf_hub_download("dslim/distilbert-NER", "vocab.txt")).read_text().split("\n")
    common = {token for token in tokens if re.fullmatch("[a-z]{2,}", token)}
    write("en-words.toml", "In lower case, a common word is taken for no name.", common_words=sorted(common))


def chinese():
    entries = [line.split() for line in (files("jieba") / "dict.txt").read_text().splitlines()]
    surnames = {name: weight for name, weight in zh_CN.Provider.last_names.items() if len(name) == 1}
    names = [word for word, _, tag in entries if tag in ("nr", "nrfg") and len(word) == 3 and word[0] in surnames]
    given = Counter(character for name in names for character in name[1:])
    given = Counter({character: count for character, count in given.items() if count >= 3})
    given.update(dict.fromkeys(MODERN, given.total() / len(set(MODERN))))
    foreign = Counter(c for word, _, tag in entries if tag == "nrt" and len(word) >= 3 for c in word)
    pairs = (line.split() for line in (files("opencc") / "dictionary/TSCharacters.txt").read_text().splitlines())
    write(
        "zh-characters.toml",
        "A number after a character is -10 ln of its probability.",
        surname_costs=costs(surnames),
        given_name_costs=costs(given),
        transliterating=[character for character, _ in foreign.most_common(260)],
        simplified=[
            old + new
            for old, new, *_ in pairs
            if old != new and max(old, new) <= "\u9fff" and min(old, new) >= "\u4e00"
        ],
    )


if __name__ == "__main__":
    english()
    chinese()
