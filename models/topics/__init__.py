"""Case topics (Peng et al., 基于案件要素的案件话题优化), and routing messages to cases."""
