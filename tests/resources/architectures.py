"""Real architectures, small enough to train in a test, and makers of their batches."""

import torch
import transformers as tf


def tokens(length):
    return torch.arange(2 * length).view(2, length) % 50


def text(length):
    return {"input_ids": tokens(length), "labels": tokens(length)}


def images(length):
    return {
        "pixel_values": torch.ones(length // 4, 3, 32, 32),
        "labels": tokens(length // 4)[0] % 2,
    }


def gpt2():
    config = tf.GPT2Config(
        n_layer=2, n_embd=32, n_head=2, vocab_size=500, bos_token_id=0, eos_token_id=0
    )
    return tf.GPT2LMHeadModel(config), text


def t5():
    config = tf.T5Config(
        num_layers=2,
        d_model=32,
        d_ff=64,
        d_kv=8,
        num_heads=2,
        vocab_size=500,
        decoder_start_token_id=0,
    )
    return tf.T5ForConditionalGeneration(config), text


def vit():
    config = tf.ViTConfig(
        num_hidden_layers=2,
        hidden_size=32,
        intermediate_size=64,
        num_attention_heads=2,
        image_size=32,
        patch_size=8,
    )
    return tf.ViTForImageClassification(config), images


def resnet():
    config = tf.ResNetConfig(embedding_size=8, hidden_sizes=[16, 32], depths=[1, 2])
    return tf.ResNetForImageClassification(config), images


def checkpointed(make, reentrant):
    def made():
        model, batch = make()
        model.gradient_checkpointing_enable({"use_reentrant": reentrant})
        return model, batch

    return made


ARCHITECTURES = {
    "gpt2": gpt2,
    "t5": t5,
    "vit": vit,
    "resnet": resnet,
    "gpt2-checkpointed": checkpointed(gpt2, False),
    "t5-reentrant": checkpointed(t5, True),
}
