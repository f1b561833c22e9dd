"""A real model in one kind of loop, written as its users would."""

import contextlib
import io
from collections.abc import Callable
from typing import Any

import lightning
import torch
import transformers
from torch.utils.data import DataLoader, Dataset

from planted.problems import Changes, Site

NEW_TOKENS = 4
Item = dict[str, torch.Tensor]


def language_model() -> tuple[Any, str, Item, int, int]:
    """The model, one of its blocks, an item, the batch size and the number of steps."""
    model = transformers.AutoModelForCausalLM.from_pretrained("distilbert/distilgpt2")
    ids = torch.arange(1, 17)
    return model, "transformer.h.3", {"input_ids": ids, "labels": ids}, 1, 16


def residual_network() -> tuple[Any, str, Item, int, int]:
    sizes: Any = {"depths": [2] * 4, "hidden_sizes": [64, 128, 256, 512], "layer_type": "basic"}
    model = transformers.ResNetForImageClassification(transformers.ResNetConfig(**sizes))
    item = {"pixel_values": torch.rand(3, 64, 64), "labels": torch.tensor(1)}
    return model, "resnet.encoder.stages.2.layers.1", item, 4, 24


class Items(Dataset[Item]):
    def __init__(self, item: Item, count: int, changes: Changes) -> None:
        self.item, self.count, self.changes = item, count, changes

    def __len__(self) -> int:
        return self.count

    def __getitem__(self, index: int) -> Item:
        self.changes.in_item()
        return self.item


def loader_of(site: Site, items: Items) -> DataLoader[Item]:
    return DataLoader(items, site.batch, num_workers=items.changes.workers)


def plain(site: Site, items: Items) -> None:
    optimizer = torch.optim.SGD(site.model.train().parameters(), 1e-5)
    for step, batch in enumerate(loader_of(site, items)):
        site.model(**batch).loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        items.changes.after_step(step)


def trainer(site: Site, items: Items) -> None:
    class Callback(transformers.TrainerCallback):
        def on_step_end(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
            items.changes.after_step(state.global_step - 1)

    options = transformers.TrainingArguments(
        site.folder,
        per_device_train_batch_size=site.batch,
        num_train_epochs=1,
        optim="sgd",
        save_strategy="no",
        report_to=[],
        disable_tqdm=True,
        use_cpu=True,
        dataloader_num_workers=items.changes.workers,
    )
    job = transformers.Trainer(site.model, options, train_dataset=items, callbacks=[Callback()])
    with contextlib.redirect_stdout(io.StringIO()):
        job.train()


def with_lightning(site: Site, items: Items) -> None:
    class Task(lightning.LightningModule):
        def __init__(self) -> None:
            super().__init__()
            self.model = site.model.train()

        def training_step(self, batch: Item) -> Any:
            return self.model(**batch).loss

        def on_train_batch_end(self, outputs: object, batch: object, batch_idx: int) -> None:
            items.changes.after_step(batch_idx)

        def configure_optimizers(self) -> torch.optim.Optimizer:
            return torch.optim.SGD(self.parameters(), 1e-5)

    lightning.Trainer(max_epochs=1, barebones=True).fit(Task(), loader_of(site, items))


def inference(site: Site, items: Items) -> None:
    site.model.eval()
    with torch.inference_mode():
        for step, batch in enumerate(loader_of(site, items)):
            site.model(**batch)
            items.changes.after_step(step)


def generation(site: Site, items: Items) -> None:
    site.model.eval()
    for step, batch in enumerate(loader_of(site, items)):
        site.model.generate(
            batch["input_ids"], max_new_tokens=NEW_TOKENS, min_new_tokens=NEW_TOKENS
        )
        items.changes.after_step(step)


LOOPS: dict[str, Callable[[Site, Items], None]] = {
    "plain": plain,
    "Trainer": trainer,
    "Lightning": with_lightning,
    "inference": inference,
    "generate": generation,
}
MODELS = {"distilgpt2": language_model, "ResNet-18": residual_network}
