"""A script with no scopes and one slow function, for `scopeline run` to find."""

import random
from collections import Counter


def make_words(count: int) -> list[str]:
    rng = random.Random(0)
    return [f"w{rng.randrange(6000)}" for _ in range(count)]


def without_stop_words(words: list[str], stop_words: list[str]) -> list[str]:
    return [word for word in words if word not in stop_words]  # a set would be quick


def main() -> None:
    kept = without_stop_words(make_words(30_000), [f"w{number}" for number in range(3000)])
    print(f"Counted {len(Counter(kept)):,} distinct words.")


if __name__ == "__main__":
    main()
