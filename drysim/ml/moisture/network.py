"""The peel paper's KAN-BiLSTM, and the recurrent networks that it is compared with.

References
----------
.. [1] "Prediction Method of Tangerine Peel Drying Moisture Ratio Based on KAN-BiLSTM and Multimodal
   Feature Fusion".
"""

from typing import Annotated, Literal

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional

from drysim.ml.moisture.kan import KanLayer
from drysim.ml.networks import NetworkOptions, zeroed

_FIRST_WIDTH = 64
_SUMMARY = 32
"""The paper states this width after the second BiLSTM. The others are assumed."""
_CELLS = {"rnn": nn.RNN, "gru": nn.GRU}


class Architecture(NetworkOptions):
    body: Literal["kan-bilstm", "bilstm", "lstm", "gru", "rnn"] = "kan-bilstm"
    window: Annotated[int, Field(ge=1, le=200)] = 4
    """The latest frames that a prediction reads."""
    units: Annotated[int, Field(ge=1, le=1024)] = 32
    order: Annotated[int, Field(ge=1, le=7)] = 3
    heads: Annotated[int, Field(ge=1, le=64)] = 4
    head_size: Annotated[int, Field(ge=1, le=256)] = 8


class _Attention(nn.Module):
    """Of the latest frame to the whole window: the only row of self-attention that is used."""

    def __init__(self, heads: int, head_size: int) -> None:
        super().__init__()
        self.shape = heads, head_size
        self.query = nn.Linear(_SUMMARY, heads * head_size)
        self.keys_and_values = nn.Linear(_SUMMARY, 2 * heads * head_size)
        self.joined = nn.Linear(heads * head_size, _SUMMARY)

    def forward(self, states: Tensor) -> Tensor:
        query = self.query(states[:, -1:]).unflatten(-1, self.shape)
        keys, values = self.keys_and_values(states).unflatten(-1, (2, *self.shape)).unbind(2)
        weights = ((query * keys).sum(-1, keepdim=True) / self.shape[1] ** 0.5).softmax(1)
        return states[:, -1] + self.joined((weights * values).sum(1).flatten(1))


class MoistureNetwork(nn.Module):
    """From a window of frames, and `asked` numbers about each query, to one number for each query.
    It starts at zero."""

    def __init__(self, inputs: int, asked: int, shape: Architecture) -> None:
        super().__init__()
        with_kan, both_ways = shape.body == "kan-bilstm", shape.body.endswith("bilstm")
        cell, ways = _CELLS.get(shape.body, nn.LSTM), 1 + both_ways
        self.kan = KanLayer(inputs, shape.units, shape.order) if with_kan else nn.Identity()
        recurrent = {"batch_first": True, "bidirectional": both_ways}
        self.first = cell(shape.units if with_kan else inputs, _FIRST_WIDTH, **recurrent)
        self.between = nn.Linear(ways * _FIRST_WIDTH, _FIRST_WIDTH)
        self.second = cell(_FIRST_WIDTH, _SUMMARY // ways, **recurrent)
        self.attention = _Attention(shape.heads, shape.head_size) if with_kan else None
        self.hidden = nn.Linear(_SUMMARY + asked, 2 * _SUMMARY)
        self.output = zeroed(nn.Linear(2 * _SUMMARY, 1))

    def forward(self, window: Tensor, asked: Tensor) -> Tensor:
        """`window` is by sample, frame and input; `asked` by sample, query and number."""
        states = self.second(functional.silu(self.between(self.first(self.kan(window))[0])))[0]
        summary = self.attention(states) if self.attention else states[:, -1]
        both = torch.cat([summary[:, None].expand(-1, asked.shape[1], -1), asked], dim=-1)
        return self.output(functional.silu(self.hidden(both)))[..., 0]
