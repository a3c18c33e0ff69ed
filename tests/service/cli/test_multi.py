import csv
import json
from pathlib import Path

TICKETS = Path(__file__).parents[3] / "examples/tickets.csv"
WIFI, TWICE = "My speaker will not connect to the wifi.", "I was charged twice this month."


def test_parts_are_printed_and_written_with_spans_into_the_cell(topictree):
    with TICKETS.open(encoding="utf-8") as file:
        texts = [row["text"] for row in csv.DictReader(file)]
    Path("corpus.jsonl").write_text("\n".join(json.dumps({"text": text}) for text in texts))
    assert topictree("build", "corpus.jsonl").code == 0
    printed = topictree("route", f"{WIFI} Also, {TWICE}", "--multi").out
    assert "Part 2, routed" in printed and printed.rstrip().endswith(TWICE)

    cell = f"  Hi,\r\n\r\n{WIFI}\r\n{TWICE}"
    with Path("new.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("id", "text"), (1, cell), (2, "")])
    assert topictree("route", "--file", "new.csv", "--multi", "-o", "out.csv").code == 0
    with Path("out.csv").open(encoding="utf-8-sig", newline="") as file:
        both, empty = csv.DictReader(file)
    parts = json.loads(both["route_parts"])
    assert [both["text"][slice(*part["spans"][0])] for part in parts] == [WIFI, TWICE]
    assert both["route_part_topic_ids"].split("; ") == [part["path"][-1]["id"] for part in parts]
    assert empty["route_parts"] == "[]"
    assert topictree("route", "--file", "new.csv", "--multi", "--json").lines[0]["parts"] == parts
