"""How to weigh the two models, and which messages to pass on, from held-out rows."""

import numpy as np

from ..calibration import blend_weights
from .encoder import Gate, logits_of
from .settings import Settings

LOSS = 0.007  # of accuracy, that the cascade may fall short of the encoder
EVEN_ROWS = 150  # the weights are trusted by half once there are so many held-out rows


def choose_gate(
    logits: np.ndarray, fast: np.ndarray, truth: np.ndarray, tokens: np.ndarray, settings: Settings
) -> tuple[Gate, dict[str, float]]:
    """Passes on `encoder_share` of the tokens, or as many more as the encoder's accuracy takes."""
    branches = [logits, logits_of(fast)]
    # A few rows can tell how sure to be, but only roughly which model to trust.
    even = blend_weights([sum(branches)], truth)  # type: ignore[list-item]
    trust = len(truth) / (len(truth) + EVEN_ROWS)
    gate = Gate(0.0, *(trust * blend_weights(branches, truth) + (1 - trust) * even).tolist())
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
        "encoder_accuracy": float(np.mean(logits.argmax(1) == truth)),
        "cascade_accuracy": float(np.mean(chosen == truth)),
        "passed_on": share,
    }


def threshold_for(share: float, sureness: np.ndarray, tokens: np.ndarray) -> float:
    """Below it lies this share of the tokens, which are what the encoder's time goes on."""
    if share >= 1:
        return 1.01
    return float(np.quantile(sureness, share, weights=tokens, method="inverted_cdf"))
