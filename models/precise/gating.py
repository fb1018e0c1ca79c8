"""How to weigh the two models, and which messages to pass on."""

import numpy as np

from ..calibration import blend_weights, scale_for
from .encoder import Gate, logits_of
from .settings import Settings

LOSS = 0.007  # of accuracy, that the cascade may fall short of the encoder
# Fewer held-out rows than this cannot tell which model to trust. They come from so few labels
# that the encoder is the weaker one, and is given a quarter of the say.
FEW_ROWS, JUNIOR = 200, np.array([0.25, 0.75])


def choose_gate(
    logits: np.ndarray, fast: np.ndarray, truth: np.ndarray, tokens: np.ndarray, settings: Settings
) -> tuple[Gate, dict[str, float]]:
    """Passes on `encoder_share` of the tokens, or as many more as the encoder's accuracy takes."""
    branches = [logits, logits_of(fast)]
    if len(truth) < FEW_ROWS:
        weights = JUNIOR * blend_weights([np.dstack(branches) @ JUNIOR], truth)
    else:
        weights = blend_weights(branches, truth)
    gate = Gate(0.0, *weights.tolist())
    sureness, blended = fast.max(1), gate.blend(logits, fast)

    def expected(classes: np.ndarray) -> float:
        """The accuracy that the blend leads one to expect, which is steadier than the observed."""
        return blended[np.arange(len(classes)), classes].mean()

    share, chosen = 1.0, blended.argmax(1)
    for share in np.linspace(settings.encoder_share, 1, 30).tolist():
        gate.threshold = threshold_for(share, sureness, tokens)
        chosen = np.where(sureness < gate.threshold, blended.argmax(1), fast.argmax(1))
        if expected(chosen) >= expected(logits.argmax(1)) - LOSS:
            break
    return gate, {
        "fast_accuracy": float(np.mean(fast.argmax(1) == truth)),
        "encoder_accuracy": float(np.mean(logits.argmax(1) == truth)),
        "cascade_accuracy": float(np.mean(chosen == truth)),
        "passed_on": share,
    }


def even_gate(logits: np.ndarray, fast: np.ndarray, tokens: np.ndarray, settings: Settings) -> Gate:
    """From unlabelled rows: an equal say, and together as sure as the fast model has a right to."""
    weight = float(scale_for(logits + logits_of(fast), fast.max(1).mean()))
    return Gate(threshold_for(settings.encoder_share, fast.max(1), tokens), weight, weight)


def threshold_for(share: float, sureness: np.ndarray, tokens: np.ndarray) -> float:
    """Below it lies this share of the tokens, which are what the encoder's time goes on."""
    if share >= 1:
        return 1.01
    return float(np.quantile(sureness, share, weights=tokens, method="inverted_cdf"))
