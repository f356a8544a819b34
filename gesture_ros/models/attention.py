"""The Transformer blocks of D'Eusanio et al. and of 3D-Jointsformer."""

import torch
from torch import Tensor, nn

_MASK_PENALTY = 1e4


class SelfAttention(nn.Module):
    """Multi-head self-attention with DropAttention.

    In training, each column of the attention matrix is masked with probability `drop_columns`.
    """

    def __init__(self, width: int, head_count: int, drop_columns: float = 0.0) -> None:
        super().__init__()
        self.heads = head_count
        self.drop_columns = drop_columns
        self.project_in = nn.Linear(width, 3 * width)
        self.project_out = nn.Linear(width, width)

    def forward(self, tokens: Tensor) -> Tensor:
        batch_size, length, width = tokens.shape
        projections = self.project_in(tokens).reshape(batch_size, length, 3, self.heads, -1)
        query, key, value = projections.permute(2, 0, 3, 1, 4).unbind(0)
        scores = query @ key.transpose(-1, -2) * (width // self.heads) ** -0.5
        if self.training and self.drop_columns:
            # Masking before the softmax renormalises each row, as DropAttention prescribes.
            random_values = torch.rand(batch_size, self.heads, 1, length, device=tokens.device)
            scores = scores - torch.where(random_values < self.drop_columns, _MASK_PENALTY, 0.0)
        attended = scores.softmax(-1).to(value.dtype) @ value
        merged_heads = attended.transpose(1, 2).reshape(batch_size, length, width)
        output: Tensor = self.project_out(merged_heads)
        return output


class SingleResidualEncoder(nn.Module):
    """Eq. 7 of D'Eusanio et al.: Norm(x + FC(mhAtt(x)))."""

    def __init__(self, width: int, *, head_count: int, hidden_width: int, dropout: float) -> None:
        super().__init__()
        self.attention = SelfAttention(width, head_count)
        self.drop = nn.Dropout(dropout)
        self.expand = nn.Linear(width, hidden_width)
        self.reduce = nn.Linear(hidden_width, width)
        self.norm = nn.LayerNorm(width)

    def forward(self, tokens: Tensor) -> Tensor:
        attended = self.drop(self.attention(tokens))
        hidden = self.drop(self.expand(attended).relu())
        output: Tensor = self.norm(tokens + self.drop(self.reduce(hidden)))
        return output


class PreNormEncoder(nn.Module):
    """The block of 3D-Jointsformer: attention and an MLP, each after a layer normalisation."""

    def __init__(
        self, width: int, *, head_count: int, hidden_width: int, drop_columns: float
    ) -> None:
        super().__init__()
        self.attend = nn.Sequential(
            nn.LayerNorm(width), SelfAttention(width, head_count, drop_columns)
        )
        self.mix = nn.Sequential(
            nn.LayerNorm(width),
            nn.Linear(width, hidden_width),
            nn.GELU(),
            nn.Linear(hidden_width, width),
        )

    def forward(self, tokens: Tensor) -> Tensor:
        tokens = tokens + self.attend(tokens)
        output: Tensor = tokens + self.mix(tokens)
        return output


def add_positional_encoding(tokens: Tensor, width: int) -> Tensor:
    """Add the sinusoidal encoding of Vaswani et al., with sines and cosines interleaved."""
    length = tokens.shape[1]
    frequencies = 10000 ** (-torch.arange(0, width, 2, device=tokens.device) / width)
    angles = torch.arange(length, device=tokens.device)[:, None] * frequencies
    return tokens + torch.stack([angles.sin(), angles.cos()], -1).flatten(1).to(tokens.dtype)
