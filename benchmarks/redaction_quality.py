"""Recall, precision and time of the redactor beside Presidio and PIIMiddleware, in one run.

    python benchmarks/redaction_quality.py DATA [--no-peer] [--misses SET] [--sets SET …]

DATA holds `score_pii.py` and `pii/*.jsonl`. Presidio needs spaCy's `en_core_web_lg` and `zh_core_web_sm`.
"""

import argparse
import json
import re
import runpy
import time
from importlib.util import find_spec
from pathlib import Path

from memveil import Redactor

CHINESE = {"weibo", "names-zh", "addresses-zh", "zh_chat_dev", "zh_chat_test"}
OTHER_LANGUAGES = {"ordinary", *(f"names-{code}" for code in ["de", "es", "fr", "ja", "ko", "ru"])}
NOT_PRIVATE = {"DATE_TIME", "NRP", "URL", "ORGANIZATION", "LOCATION"}


def marked(line):
    """A row of the scorer's, from a line with marks such as ⟦PERSON:…⟧."""
    row = {"text": "", "spans": [], "either": []}
    for plain, type_, value in re.findall(r"([^⟦]*)(?:⟦(\w+):([^⟧]*)⟧)?", line):
        start = len(row["text"]) + len(plain)
        row["text"] += plain + value
        if type_ == "EITHER":
            row["either"].append([start, start + len(value)])
        elif type_:
            row["spans"].append({"start": start, "end": start + len(value), "type": type_})
    return row


def load(data):
    sets = {p.stem: [json.loads(x) for x in p.read_text().split("\n") if x] for p in sorted(data.glob("pii/*.jsonl"))}
    for path in sorted(Path(__file__).with_name("data").glob("*chat_*.txt")):
        rows = [marked(line) for line in path.read_text().splitlines()]
        sets[path.stem] = [row for row in rows if row["spans"] or row["either"]]
        sets[f"{path.stem} harmless"] = [row for row in rows if not row["spans"] and not row["either"]]
    return sets


def ours(**options):
    redactor = Redactor(**options)
    return lambda text, _: [[span.start, span.end] for span in redactor.find(text)]


def presidio():
    import tldextract
    from presidio_analyzer import AnalyzerEngine
    from presidio_analyzer.nlp_engine import SpacyNlpEngine

    tldextract.extract = tldextract.TLDExtract(suffix_list_urls=())  # its own list, with no download
    models = [{"lang_code": "en", "model_name": "en_core_web_lg"}, {"lang_code": "zh", "model_name": "zh_core_web_sm"}]
    if not all(find_spec(model["model_name"]) for model in models):  # or Presidio would try to download them
        raise SystemExit("Install spaCy's en_core_web_lg and zh_core_web_sm, or pass --no-peer.")
    engine = AnalyzerEngine(nlp_engine=SpacyNlpEngine(models), supported_languages=["en", "zh"])

    def find(text, language):
        results = engine.analyze(text, language, score_threshold=0.3)
        return [[r.start, r.end] for r in results if r.entity_type not in NOT_PRIVATE]

    return find


def pii_middleware():
    from langchain.agents.middleware import PIIMiddleware

    detectors = [PIIMiddleware(type_).detector for type_ in ["email", "credit_card", "ip", "mac_address"]]
    return lambda text, _: [[match["start"], match["end"]] for detector in detectors for match in detector(text)]


def show_misses(rows, predictions, score):
    for row, predicted in zip(rows, predictions, strict=True):
        result, text = score([row], [predicted]), row["text"]
        if result["recall"] not in (1, None) or result["precision"] not in (1, None):
            print(
                repr(text),
                [text[s["start"] : s["end"]] for s in row["spans"]],
                "got",
                [text[a:b] for a, b in predicted],
            )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--no-peer", action="store_true")
    parser.add_argument("--misses", metavar="SET", help="list the default redactor's mistakes on one set")
    parser.add_argument("--sets", nargs="+", help="only these")
    arguments = parser.parse_args()
    score, sets = runpy.run_path(str(arguments.data / "score_pii.py"))["score"], load(arguments.data)
    sets = {name: rows for name, rows in sets.items() if name.split()[0] in (arguments.sets or [name.split()[0]])}
    if arguments.misses:
        rows, find = sets[arguments.misses], ours()
        return show_misses(rows, [find(row["text"], None) for row in rows], score)
    finders = {"memveil": ours(), "patterns alone": ours(entity_model=None), "PIIMiddleware": pii_middleware()}
    if not arguments.no_peer:
        finders["Presidio"] = presidio()
    print("| set | redactor | recall | precision | untouched | ms a text |\n|---|---|---|---|---|---|")
    for name, rows in sets.items():
        language = "zh" if name.split()[0] in CHINESE else "en"
        for finder, find in finders.items():
            if finder == "Presidio" and name in OTHER_LANGUAGES:
                continue
            find("Warm up with Maria, 张伟, 10.0.0.8 and +44 20 7946 0958 1234.", language)
            began = time.perf_counter()
            predictions = [find(row["text"], language) for row in rows]
            each = (time.perf_counter() - began) / len(rows) * 1000
            result = score(rows, predictions)
            figures = [name, finder, result["recall"], result["precision"], result["untouched"], f"{each:.2f}"]
            print("|", *(f"{figure} |" for figure in figures))
    return None


if __name__ == "__main__":
    main()
