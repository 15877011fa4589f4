.gitignore: |
  __pycache__/
README.md: |
  # ledger

  Reads expences from plain text, one to a line, and adds them up.

      2024-03-01 food 12.50
AGENTS.md: |
  Amounts are whole cents, and never floats. Note every change in CHANGELOG.md.
CHANGELOG.md: |
  # Changelog

  ## Unreleased

  - Skip blank lines.
ledger/__init__.py: |
  """Expenses in plain text."""
ledger/money.py: |
  """Amounts of money, as whole cents."""


  def parse_amount(text):
      whole, _, cents = text.partition(".")
      return int(whole) * 100 + int(cents.ljust(2, "0"))


  def format_amount(cents):
      sign = "-" if cents < 0 else ""
      return f"{sign}{abs(cents) // 100}.{abs(cents) % 100:02}"
ledger/entries.py: |
  """Reading a ledger."""

  from dataclasses import dataclass

  from ledger.money import parse_amount


  @dataclass(frozen=True)
  class Entry:
      day: str
      category: str
      cents: int


  def read(text):
      rows = (line.split() for line in text.splitlines() if line.strip())
      return [Entry(day, category, parse_amount(amount)) for day, category, amount in rows]
ledger/report.py: |
  """Summing a ledger up."""

  from ledger.money import format_amount


  def total(entries):
      return format_amount(sum(entry.cents for entry in entries))
tests/__init__.py: ""
tests/test_money.py: |
  import unittest

  from ledger.money import format_amount, parse_amount


  class MoneyTest(unittest.TestCase):
      def test_parse(self):
          self.assertEqual(parse_amount("12.5"), 1250)

      def test_format(self):
          self.assertEqual(format_amount(-305), "-3.05")
tests/test_report.py: |
  import unittest

  from ledger import report
  from ledger.entries import read

  MARCH = read("2024-03-01 food 12.50\n\n2024-03-02 rent 800\n2024-03-04 food 3.20\n")


  class ReportTest(unittest.TestCase):
      def test_total(self):
          self.assertEqual(report.total(MARCH), "815.70")
