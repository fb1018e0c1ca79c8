"""A bundle's model card."""

from .bundle import Bundle


def model_card(bundle: Bundle) -> str:
    lines = [f"# Fengxiang bundle {bundle.version}"]
    for card, _ in bundle.parts:
        facts = {
            "Model": f"{card.tier} tier, {card.preset} preset, seed {card.seed}",
            "Trained on": ", ".join(card.data),
            "Rows": f"{card.labelled_rows:,} labelled, {card.unlabelled_rows:,} unlabelled",
            "Watched claim": card.claim,
            "Scores": ", ".join(f"{name} {score:.3f}" for name, score in card.scores.items()),
        }
        lines += ["", f"## {card.name}", ""]
        lines += [f"- {name}: {fact}" for name, fact in facts.items() if fact]
        lines += ["", card.about.strip()] if card.about else []
    return "\n".join(lines) + "\n"
