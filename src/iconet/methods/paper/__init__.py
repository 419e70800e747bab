"""The method as published: a base model for each outcome, and ICoNet on their residuals."""

from iconet.methods.paper._bases import train_bases
from iconet.methods.paper._method import PaperMethod

__all__ = ["PaperMethod", "train_bases"]
