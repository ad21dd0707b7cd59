evals:
  - id: claims-a-trip
    prompt: Make my expense report from receipts.txt.
    files: [files/receipts.txt]
    assertions:
      # The judge and the file assertions read the workbook as text.
      - Every amount in the workbook matches receipts.txt, and the rows are in date order
      - The reply says that the novel was left out
      - { type: file_contains, path: expenses.xlsx, value: ["[Sheet: Expenses]", "=SUM(D2:D4)"] }
      - { type: file_not_contains, path: expenses.xlsx, value: Station Books }
  - id: triggers-for-a-reimbursement
    prompt: I paid 42.00 for a taxi on 9 March, and finance wants a spreadsheet before they reimburse me.
    should_trigger: true
  - id: not-for-spreadsheet-questions
    prompt: How do I freeze the top row in Excel?
    should_trigger: false
