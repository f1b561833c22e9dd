"""Steps and phases in the Hugging Face libraries and in Lightning, and their callbacks."""

import pickle

import lightning
import pytest
import torch
import transformers
from accelerate import Accelerator
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from torch.utils.data import DataLoader

import scopeline.lightning
import scopeline.transformers
from scopeline import Profiler, scope
from support.phases import calls_of, counts_of, outermost, series_of

pytestmark = pytest.mark.filterwarnings("ignore")  # the trainers have much advice

LENGTH = 6


def language_model():
    torch.manual_seed(0)
    sizes = {"n_layer": 1, "n_head": 1, "n_embd": 8, "n_positions": 32, "vocab_size": 16}
    config = transformers.GPT2Config(**sizes, bos_token_id=None, eos_token_id=None)
    return transformers.GPT2LMHeadModel(config)


def texts(count):
    ids = torch.arange(count * LENGTH).reshape(count, LENGTH) % 16
    return [{"input_ids": row, "labels": row} for row in ids]


def scalars(folder):
    (file,) = folder.rglob("events.out.tfevents.*")
    events = EventAccumulator(str(file)).Reload()
    return {
        tag.partition("scopeline/")[2]: {one.step: one.value for one in events.Scalars(tag)}
        for tag in events.Tags()["scalars"]
        if "scopeline/" in tag
    }


def check_logged(logged, step, samples):
    times = {name: values.get(step, 0) for name, values in logged.items() if name.endswith("_ms")}
    whole = times.pop("step_ms")
    assert sum(times.values()) == pytest.approx(whole, rel=0.01)
    assert all(times[f"{one}_ms"] > 0 for one in ("data", "forward", "backward", "optimizer"))
    assert logged["samples_per_second"][step] == pytest.approx(samples * 1000 / whole, rel=0.01)


def test_the_trainer(tmp_path, monkeypatch):
    monkeypatch.setenv("TENSORBOARD_LOGGING_DIR", str(tmp_path))

    def trained(*callbacks):
        arguments = transformers.TrainingArguments(
            tmp_path,
            per_device_train_batch_size=2,
            gradient_accumulation_steps=2,
            num_train_epochs=2,
            logging_steps=3,
            eval_strategy="epoch",
            eval_on_start=True,
            save_strategy="epoch",
            report_to="tensorboard" if callbacks else "none",
            disable_tqdm=True,
            use_cpu=True,
        )
        data = {"train_dataset": texts(12), "eval_dataset": texts(16)}
        trainer = transformers.Trainer(language_model(), arguments, **data, callbacks=[*callbacks])
        trainer.train()
        return trainer

    trainer = trained(callback := scopeline.transformers.Callback())
    profile, calls = callback.profile, outermost(callback.profile)
    assert counts_of(profile) == (1, trainer.state.global_step - 1, 20)
    assert series_of(profile).tokens == 20 * LENGTH
    assert (calls["(backward)"], calls["(evaluation)"], calls["(checkpoint)"]) == (12, 2, 2)
    logged = scalars(tmp_path)
    assert list(logged["step_ms"]) == [3, 6]
    assert list(logged["evaluation_ms"]) == list(logged["checkpoint_ms"]) == [6]
    check_logged(logged, 6, 4)
    assert all(map(torch.equal, trainer.model.parameters(), trained().model.parameters()))


def test_accelerate(tmp_path):
    accelerator, model = Accelerator(gradient_accumulation_steps=2, cpu=True), language_model()
    parts = model, torch.optim.AdamW(model.parameters()), DataLoader(texts(11), 3)
    model, optimizer, batches = accelerator.prepare(*parts)
    with Profiler(auto=True) as profiler:
        for _ in range(2):
            for batch in batches:
                with accelerator.accumulate(model):
                    accelerator.backward(model(**batch).loss)
                    optimizer.step()
                    optimizer.zero_grad()
        accelerator.save_state(tmp_path)
    periods = series_of(profiler.profile).periods
    assert [round(one.samples_per_second * one.total_ns / 1e9) for one in periods] == [5, 6, 5]
    assert series_of(profiler.profile).tokens == 16 * LENGTH
    calls = calls_of(profiler.profile)
    assert (calls["(data)"], calls["(checkpoint)"]) == (2 * 5, 1)
    assert not any(path.startswith(("(data)/", "(checkpoint)/")) for path in calls)


class Regression(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.net = torch.nn.Linear(4, 1)

    def forward(self, x):
        return self.net(x)

    def training_step(self, batch):
        return self.net(batch).square().mean()

    def validation_step(self, batch):
        self(batch)

    def configure_optimizers(self):
        return torch.optim.Adam(self.parameters())


def test_lightning(tmp_path):
    callback = pickle.loads(pickle.dumps(scopeline.lightning.Callback()))
    trainer = lightning.Trainer(
        accelerator="cpu",
        default_root_dir=tmp_path,
        max_epochs=2,
        accumulate_grad_batches=2,
        gradient_clip_val=1,
        log_every_n_steps=3,
        callbacks=[callback],
        enable_progress_bar=False,
        enable_model_summary=False,
    )
    trainer.fit(Regression(), DataLoader(torch.ones(18, 4), 3), DataLoader(torch.ones(20, 4), 5))
    calls = calls_of(callback.profile)
    assert counts_of(callback.profile) == (1, trainer.global_step - 1, 30)
    assert (calls["net"], calls["(backward)"], calls["(checkpoint)"]) == (12, 12, 2)
    assert calls["(evaluation)/Regression"] == 8
    assert not any(path.startswith("(optimizer)/") for path in calls)
    logged = scalars(tmp_path)
    assert list(logged["step_ms"]) == [2, 5]
    check_logged(logged, 5, 6)


@pytest.mark.parametrize("options", [{}, {"num_beams": 2}])
def test_generate(options):
    model, prompt = language_model().eval(), torch.ones(2, 3, dtype=torch.long)
    plain = model.generate(prompt, max_new_tokens=5, **options)
    with Profiler(auto=True) as profiler, Profiler() as own:
        model(prompt)
        for _ in range(3):
            with scope("request"):
                assert torch.equal(model.generate(prompt, max_new_tokens=5, **options), plain)
    profile, calls = profiler.profile, calls_of(profiler.profile)
    assert (counts_of(profile), series_of(profile).tokens) == ((0, 3, 6), 30)
    assert profile["request/(generate)"].counts == {"tokens": 30}
    for phase, count in ("(prefill)", 3), ("(decode)", 12):
        path = f"request/(generate)/{phase}"
        assert calls[path] == calls[f"{path}/GPT2LMHeadModel"] == count
    assert [(row.path, row.counts) for row in own.profile.rows()] == [("request", {})]


def test_padding_is_not_generated():
    def allowed(row, ids):
        return [9] if row == 0 else [5]

    model, prompts = language_model().eval(), torch.tensor([[1, 2], [3, 4]])
    options = {"eos_token_id": 9, "pad_token_id": 0, "prefix_allowed_tokens_fn": allowed}
    with Profiler(auto=True) as profiler:
        model.generate(input_ids=prompts, max_new_tokens=4, **options)
    assert series_of(profiler.profile).tokens == 1 + 4


def test_generate_within_training_is_evaluation(tmp_path):
    model, ids = language_model(), torch.ones(2, 3, dtype=torch.long)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    with Profiler(auto=True) as profiler:
        for _ in range(3):
            model(ids, labels=ids).loss.backward()
            optimizer.step()
            model.generate(ids, max_new_tokens=2)
        model.save_pretrained(tmp_path)
    calls = calls_of(profiler.profile)
    assert (counts_of(profiler.profile), series_of(profiler.profile).tokens) == ((1, 2, 4), 12)
    assert (calls["(evaluation)/(generate)"], calls["(checkpoint)"]) == (3, 1)
