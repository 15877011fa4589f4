# Only these replies are scripted. The claims, edits, tests, merges and landings all really happen.
planner:
  - text: I will read the two modules that this touches.
    seconds: 0.5
    calls:
      - read_file: {path: ledger/report.py}
      - read_file: {path: ledger/money.py}
  - text: The two reports are independent. Both parsing changes are in one function, so they take turns.
    seconds: 0.7
    calls:
      - submit_plan:
          tasks:
            - id: totals
              title: Add totals by category
              instructions: Add report.by_category(entries), which maps each category to its total.
              writes: ["ledger/report.py::by_category"]
            - id: csv
              title: Export a ledger as CSV
              instructions: Add report.to_csv(entries), with a header and one row for each entry.
              writes: ["ledger/report.py::to_csv"]
            - id: refunds
              title: Accept negative amounts
              instructions: parse_amount must read "-3.05" as -305 cents. Add a test.
              writes: ["ledger/money.py::parse_amount", "tests/test_money.py::MoneyTest.test_refund"]
            - id: thousands
              title: Accept thousands separators
              instructions: parse_amount must read "1,200.50" as 120050 cents.
              writes: ["ledger/money.py::parse_amount"]
  # The reply to the second goal. Its task needs no replies, since these calls become its coder's.
  - text: The README's typo is one small task that needs no tester, so I will send the edit with the plan.
    seconds: 0.7
    calls:
      - submit_plan:
          tasks:
            - id: typo
              title: Correct a typo in the README
              instructions: Spell "expenses" correctly.
              writes: [README.md]
              skip: [test]
      - edit_file: {path: README.md, old: expences, new: expenses}
      - finish: {summary: The README now spells "expenses" correctly.}

coder:totals:
  - text: A Counter keeps the sums in cents.
    seconds: 1
    calls:
      - edit_file:
          path: ledger/report.py
          old: |
            from ledger.money import format_amount
          new: |
            from collections import Counter

            from ledger.money import format_amount
      - edit_file:
          path: ledger/report.py
          old: |
            def total(entries):
                return format_amount(sum(entry.cents for entry in entries))
          new: |
            def total(entries):
                return format_amount(sum(entry.cents for entry in entries))


            def by_category(entries):
                sums = Counter()
                for entry in entries:
                    sums[entry.category] += entry.cents
                return {category: format_amount(cents) for category, cents in sums.items()}
      - edit_file:
          path: CHANGELOG.md
          old: |
            - Skip blank lines.
          new: |
            - Skip blank lines.
            - Add totals by category.
  - seconds: 0.3
    calls:
      - finish: {summary: by_category sums each category in cents and formats the results.}
  # A review or an edit by the user reopens a task, so each agent has two more replies.
  - &unchanged
    text: My replies are scripted, so I cannot act on that. A real model would.
    calls:
      - finish: {summary: I changed nothing more.}
  - *unchanged

tester:totals:
  - text: Nothing tests the new function yet.
    seconds: 0.7
    calls:
      - edit_file:
          path: tests/test_report.py
          old: |2
                    self.assertEqual(report.total(MARCH), "815.70")
          new: |2
                    self.assertEqual(report.total(MARCH), "815.70")

                def test_by_category(self):
                    self.assertEqual(report.by_category(MARCH), {"food": "15.70", "rent": "800.00"})
  - calls:
      - finish: {summary: I added a test with a category that occurs twice.}
  - *unchanged
  - *unchanged

coder:csv:
  - text: The csv module will see to the quoting.
    seconds: 1.2
    calls:
      - edit_file:
          path: ledger/report.py
          old: |
            from ledger.money import format_amount
          new: |
            import csv
            import io

            from ledger.money import format_amount
      - edit_file:
          path: ledger/report.py
          old: |
            def total(entries):
                return format_amount(sum(entry.cents for entry in entries))
          new: |
            def total(entries):
                return format_amount(sum(entry.cents for entry in entries))


            def to_csv(entries):
                out = io.StringIO()
                writer = csv.writer(out, lineterminator="\n")
                writer.writerow(["day", "category", "amount"])
                writer.writerows([e.day, e.category, format_amount(e.cents)] for e in entries)
                return out.getvalue()
      - edit_file:
          path: CHANGELOG.md
          old: |
            - Skip blank lines.
          new: |
            - Skip blank lines.
            - Export as CSV.
  - seconds: 0.3
    calls:
      - finish: {summary: to_csv writes a header and then one row for each entry.}
  - *unchanged
  - *unchanged

tester:csv:
  - text: I will check the header and the first row.
    seconds: 0.7
    calls:
      - edit_file:
          path: tests/test_report.py
          old: |2
                    self.assertEqual(report.total(MARCH), "815.70")
          new: |2
                    self.assertEqual(report.total(MARCH), "815.70")

                def test_to_csv(self):
                    rows = report.to_csv(MARCH).splitlines()
                    self.assertEqual(rows[:2], ["day,category,amount", "2024-03-01,food,12.50"])
  - calls:
      - finish: {summary: I added a test of the header and the first row.}
  - *unchanged
  - *unchanged

coder:refunds:
  - text: int() reads a minus sign already, so this should need only a test.
    seconds: 0.8
    calls:
      - edit_file:
          path: tests/test_money.py
          old: |2
                    self.assertEqual(parse_amount("12.5"), 1250)
          new: |2
                    self.assertEqual(parse_amount("12.5"), 1250)

                def test_refund(self):
                    self.assertEqual(parse_amount("-3.05"), -305)
      - edit_file:
          path: CHANGELOG.md
          old: |
            - Skip blank lines.
          new: |
            - Skip blank lines.
            - Accept refunds.
      - finish: {summary: Negative amounts work already.}
  - text: I was wrong. The cents are added to a negative whole, so the sign must apply to both.
    seconds: 1
    calls:
      - edit_file:
          path: ledger/money.py
          old: |2
                whole, _, cents = text.partition(".")
                return int(whole) * 100 + int(cents.ljust(2, "0"))
          new: |2
                sign = -1 if text.startswith("-") else 1
                whole, _, cents = text.removeprefix("-").partition(".")
                return sign * (int(whole) * 100 + int(cents.ljust(2, "0")))
      - finish: {summary: The sign now applies to the cents as well as to the whole part.}
  - *unchanged
  - *unchanged

tester:refunds:
  - text: The coder's test covers the case that was wrong.
    seconds: 0.5
    calls:
      - finish: {summary: The change is covered.}
  - *unchanged
  - *unchanged

coder:thousands:
  - text: The refunds task has changed this function, so I will read it as it is now.
    seconds: 0.5
    calls:
      - read_file: {path: ledger/money.py}
  - seconds: 0.5
    calls:
      - edit_file:
          path: ledger/money.py
          old: |2
                return sign * (int(whole) * 100 + int(cents.ljust(2, "0")))
          new: |2
                whole = whole.replace(",", "")
                return sign * (int(whole) * 100 + int(cents.ljust(2, "0")))
      - edit_file:
          path: CHANGELOG.md
          old: |
            - Skip blank lines.
          new: |
            - Skip blank lines.
            - Accept 1,200.50.
      - finish: {summary: Commas in the whole part are ignored.}
  - *unchanged
  - *unchanged

tester:thousands:
  - text: A separator and a sign together is the likeliest thing to break.
    seconds: 0.5
    calls:
      - edit_file:
          path: tests/test_money.py
          old: |2
                    self.assertEqual(format_amount(-305), "-3.05")
          new: |2
                    self.assertEqual(format_amount(-305), "-3.05")

                def test_separators(self):
                    self.assertEqual(parse_amount("-1,200.50"), -120050)
  - calls:
      - finish: {summary: I added a test of a separator in a refund.}
  - *unchanged
  - *unchanged
