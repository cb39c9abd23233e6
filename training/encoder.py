"""The sentence model in torch, with a low-rank adapter on it, and the loop that trains one."""

import argparse
import random
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file, save_file
from sentencepiece import SentencePieceProcessor
from torch import Tensor, nn
from torch.nn import functional as F

from memveil_redaction._runtime import SENTENCE_MODEL
from memveil_redaction._runtime.fetch import _PINNED
from memveil_redaction._runtime.onnx_builder import _WEIGHT_RANGE, _quantise

WEIGHTS = Path(__file__).parents[1] / "plugin/memveil/_understanding/learned/weights"
WIDTH = 384
_HEADS, _RANK, _PAD = 12, 16, 1
# In the order of the ONNX graph, by which an adapter numbers them. The keys are left as they are.
_MATRICES = (
    *("attention.self.query", "attention.self.key", "attention.self.value"),
    *("attention.output.dense", "intermediate.dense", "output.dense"),
)
_TOKENS_A_BATCH = 560


def _file(name: str) -> str:
    return hf_hub_download(SENTENCE_MODEL, name, revision=_PINNED[SENTENCE_MODEL])


def pieces() -> SentencePieceProcessor:
    return SentencePieceProcessor(model_file=_file("sentencepiece.bpe.model"))


class Adapted(nn.Module):
    """The base is rounded as it is on users' machines, so the adapter learns around that error."""

    def __init__(self, head: nn.Module, layers: int = 12) -> None:
        super().__init__()
        self.base = load_file(_file("model.safetensors"))
        self.layers = layers
        self.names = [f"encoder.layer.{layer}.{name}" for layer in range(layers) for name in _MATRICES]
        self.down, self.up, self.head = nn.ParameterDict(), nn.ParameterDict(), head
        for number, name in enumerate(self.names):
            rows, scales = _quantise(self.base[name + ".weight"].numpy().copy(), _WEIGHT_RANGE)
            self.base[name + ".weight"] = torch.from_numpy(rows * scales[:, None])
            if not name.endswith("key"):
                self.down[str(number)] = torch.randn(rows.shape[1], _RANK) / (3 * rows.shape[1]) ** 0.5
                self.up[str(number)] = torch.zeros(_RANK, rows.shape[0])

    def forward(self, batch: Sequence[Sequence[int]]) -> Tensor:
        """The last layer's state for each token."""
        ids = nn.utils.rnn.pad_sequence([torch.tensor(each) for each in batch], batch_first=True, padding_value=_PAD)
        words, places, types = (
            self.base[f"embeddings.{n}_embeddings.weight"] for n in ("word", "position", "token_type")
        )
        hidden = self._norm(words[ids] + places[: ids.shape[1]] + types[0], "embeddings")
        for layer in range(self.layers):
            first, at = layer * len(_MATRICES), f"encoder.layer.{layer}"
            split = (self._dense(hidden, first + n).unflatten(-1, (_HEADS, -1)).transpose(1, 2) for n in range(3))
            attended = F.scaled_dot_product_attention(*split, attn_mask=(ids != _PAD)[:, None, None])
            attended = self._dense(attended.transpose(1, 2).flatten(2), first + 3)
            hidden = self._norm(hidden + attended, f"{at}.attention.output")
            hidden = self._norm(hidden + self._dense(F.gelu(self._dense(hidden, first + 4)), first + 5), f"{at}.output")
        return hidden

    def _dense(self, hidden: Tensor, number: int) -> Tensor:
        name, key = self.names[number], str(number)
        result = F.linear(hidden, self.base[name + ".weight"], self.base[name + ".bias"])
        if key not in self.down:
            return result
        return result.flatten(0, 1).addmm_(hidden.flatten(0, 1) @ self.down[key], self.up[key]).view_as(result)

    def _norm(self, hidden: Tensor, at: str) -> Tensor:
        weight, bias = (self.base[f"{at}.LayerNorm.{name}"] for name in ("weight", "bias"))
        return F.layer_norm(hidden, (WIDTH,), weight, bias, 1e-12)


def train(
    out: Path, head: Callable, examples: Callable, loss: Callable, rounds: Sequence[tuple[int, float]], layers: int = 12
) -> None:
    """Each round is some epochs and a learning rate. `examples` gives one epoch's, each with its `ids`."""
    parser = argparse.ArgumentParser()
    parser.add_argument(
        "public", type=Path, help="The folder with the public requests.jsonl, chat.jsonl and names.jsonl"
    )
    parser.add_argument("--out", type=Path, default=out)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--start", type=Path, help="Weights to begin with. Only the last round is run.")
    options = parser.parse_args()
    torch.manual_seed(0)
    torch.set_num_threads(options.threads)
    model = Adapted(head(), layers)
    if options.start:
        model.load_state_dict(load_file(options.start))
    for number, (epochs, rate) in [*enumerate(rounds)][-1 if options.start else 0 :]:
        chance = random.Random(number)
        batches = [each for _ in range(epochs) for each in _batches(examples(options.public, chance, number), chance)]
        _round(model, batches, loss, rate)
    save_file({key: value.half() for key, value in model.state_dict().items()}, options.out)


def _round(model: Adapted, batches: Sequence[list], loss: Callable, rate: float) -> None:
    print(sum(map(len, batches)), "examples,", sum(len(each.ids) for batch in batches for each in batch), "tokens")
    optimiser = torch.optim.AdamW(model.parameters(), rate, weight_decay=0.02, fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(optimiser, lambda n: min((n + 1) / 60, 1.02 - n / len(batches)))
    began, losses = time.monotonic(), []
    for step, batch in enumerate(batches, 1):
        total = loss(model.head, model([each.ids for each in batch]), batch)
        (total / 20).backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimiser.step()
        schedule.step()
        optimiser.zero_grad()
        losses.append(total.item() / len(batch))
        if step % 50 == 0:
            seconds = time.monotonic() - began
            print(f"{step} of {len(batches)}: loss {sum(losses[-50:]) / 50:.3f}, {seconds:.0f} s", flush=True)


def _batches(examples: list, chance: random.Random) -> list[list]:
    """Each holds examples of about one length, so that little is spent on padding."""
    chance.shuffle(examples)
    batches: list[list] = [[]]
    for each in sorted(examples, key=lambda each: len(each.ids)):
        if (len(batches[-1]) + 1) * max(len(each.ids), 16) > _TOKENS_A_BATCH:
            batches.append([])
        batches[-1].append(each)
    chance.shuffle(batches)
    return batches
