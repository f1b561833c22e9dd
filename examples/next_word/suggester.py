"""Suggests the next word of a draft, with distilgpt2. docs/tutorial.md finds why it is slow."""

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from scopeline import scope

TEXT = """Dear team, thank you all for your hard work on the release. The new version went out on
Monday, and so far we have heard only good things from the people who use it. A few of them have
asked whether it could be faster on small machines, and I think that they have a point. If you have
some time this week, please take a look and let me know what you think"""
WORDS = TEXT.split()
DRAFTS = [" ".join(WORDS[:-missing]) for missing in range(5, 0, -1)]

torch.set_num_threads(1)  # the steadiest times, on a machine that has other work too
tokenizer = AutoTokenizer.from_pretrained("distilbert/distilgpt2")
model = AutoModelForCausalLM.from_pretrained("distilbert/distilgpt2")


@torch.no_grad()
def suggest(draft: str) -> str:
    with scope("tokenise"):
        tokens = tokenizer(draft, return_tensors="pt").input_ids
    with scope("predict"):
        logits = model(tokens).logits
    with scope("choose"):
        return str(tokenizer.decode(logits[0, -1].argmax()))


if __name__ == "__main__":
    for draft in DRAFTS:
        print(f"...{draft[-30:]} ->{suggest(draft)}")
