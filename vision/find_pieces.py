"""`sam` and `colour`, with no prompts, on public photos of dried fruit and nuts; `colour` on more.

python -m vision.find_pieces
"""

from pathlib import Path

from drysim import vision
from drysim.io.output import write_json
from tests.support.photo_sets import avocados, coffee_leaves, fruit_and_nuts, is_sweet

RESULTS = Path(__file__).parent / "results"


def main():
    results = {}
    for name in ("colour", "sam"):
        segmenter = vision.make_segmenter(name, key_every=1)
        for half in ("settling", "test"):
            scores = vision.score(fruit_and_nuts(half), segmenter, ignore=is_sweet).summary()
            # Sweets are ignored piece by piece, which figures by pixel cannot do in full.
            results[f"{name}, {half}"] = {
                k: v for k, v in scores.items() if "miou" not in k and k != "f1"
            }
            print(name, half, results[f"{name}, {half}"], flush=True)
    leaves = vision.score(coffee_leaves("val"), vision.make_segmenter())
    results["colour, coffee leaves"] = leaves.summary()
    series = [vision.measure(frames) for frames in avocados().values()]
    results["colour, avocados"] = {
        "fruits": len(series),
        "photos": sum(fruit.frames for fruit in series),
        "one_piece_throughout": sum(f.table["piece"].tolist() == [1] * f.frames for f in series),
    }
    print(results["colour, coffee leaves"], results["colour, avocados"])
    write_json(RESULTS / "find_pieces.json", results)


if __name__ == "__main__":
    main()
