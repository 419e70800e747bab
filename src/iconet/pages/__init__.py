"""HTML for people who do not write Python: the report, one person's sheet, and the page that `serve` shows."""

from iconet.pages._person import Advice, Outlook, Person, advice, coded_person, outlook, sheet
from iconet.pages._rendering import render
from iconet.pages._report import save_report

__all__ = ["Advice", "Outlook", "Person", "advice", "coded_person", "outlook", "render", "save_report", "sheet"]
