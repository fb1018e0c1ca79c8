"""Short-text categories by LABTM (Wang et al. 2022, 辽宁大学学报 49(2))."""
