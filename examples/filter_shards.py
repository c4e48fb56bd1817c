"""Keep the records of JSON Lines shards to which a classifier gives one label, such as a language.

python examples/filter_shards.py shards/ lid.176.ftz en -o english/

The command `fastlm predict --keep` does this job too, on all cores, and resumes after a break.
"""

import argparse
import json
from pathlib import Path

import smart_open  # comes with fastlm, and opens .gz, .bz2, .xz and .zst files by their suffix

import fastlm

BATCH_BYTES = 4_000_000

parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
parser.add_argument("shards", type=Path, help='a folder of .jsonl files, whose records have "text"')
parser.add_argument("model", help="a classifier that fastlm or fastText saved")
parser.add_argument("label", help="the label to keep")
parser.add_argument("--threshold", type=float, default=0.65, help="its minimum probability")
parser.add_argument("-o", "--output", type=Path, default="filtered", help="a new folder")
args = parser.parse_args()

classifier = fastlm.load(args.model)
if args.label not in classifier.classes_:
    parser.error(f"the model's labels are {', '.join(map(str, classifier.classes_))}")
args.output.mkdir(parents=True)

for shard in sorted(args.shards.glob("*.jsonl*")):
    kept = total = 0
    with (
        smart_open.open(shard, "rb") as source,
        smart_open.open(args.output / shard.name, "wb") as target,
    ):
        while batch := source.readlines(BATCH_BYTES):
            lines = [line for line in batch if line.strip()]
            texts = [json.loads(line).get("text") or "" for line in lines]
            labels, probabilities = classifier.predict_top(texts, threshold=args.threshold)
            for line, predicted in zip(lines, labels, strict=True):
                if args.label in predicted:
                    target.write(line)
                    kept += 1
            total += len(lines)
    print(f"{shard.name}: kept {kept:,} of {total:,}")
