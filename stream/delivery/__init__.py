"""Alerts to webhooks and chat groups."""

from .courier import Courier
from .settings import DeliverySettings, Endpoint

__all__ = ["Courier", "DeliverySettings", "Endpoint"]
